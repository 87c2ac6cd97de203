from common import DOCUMENTS, HISTORY, MODEL, start_telemetry
from llama_index.core import Settings
from llama_index.core.agent.workflow import AgentWorkflow, FunctionAgent
from llama_index.core.chat_engine import CondensePlusContextChatEngine
from llama_index.core.llms import ChatMessage
from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import NodeWithScore, TextNode
from llama_index.llms.openai import OpenAI
from openinference.instrumentation.llama_index import LlamaIndexInstrumentor
from shapes_common import ROLES, play_shapes

start_telemetry()
LlamaIndexInstrumentor().instrument()
Settings.llm = OpenAI(MODEL)
# To count tokens it would download a vocabulary.
Settings.tokenizer = str.split
OpenAI._tokenizer = None


class HelpPages(BaseRetriever):
    def _retrieve(self, query_bundle):
        return [NodeWithScore(node=TextNode(text=text), score=0.5) for text in DOCUMENTS]


def agent(name):
    instructions, tools, _ = ROLES[name]
    return FunctionAgent(name=name, description=instructions, system_prompt=instructions, tools=tools, streaming=False)


async def rag(question):
    # The question is rewritten only when there is a history.
    engine = CondensePlusContextChatEngine.from_defaults(HelpPages(), chat_history=[ChatMessage(**each) for each in HISTORY])
    return str(await engine.achat(question))


async def team(question):
    return str(await AgentWorkflow([agent("forecaster"), agent("calculator")], root_agent="forecaster").run(user_msg=question))


play_shapes(globals())
