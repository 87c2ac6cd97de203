import asyncio

from common import CONTENT_TOOLS, DOCUMENTS, HISTORY, INSTRUCTIONS, MODE, MODEL, SLOW_TOOLS, add, earlier_call, get_weather, play, start_telemetry
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.llms import ChatMessage
from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import NodeWithScore, TextNode
from llama_index.llms.openai import OpenAI

if MODE not in ("own", "mlflow"):
    start_telemetry()
if MODE == "otel":
    from opentelemetry.instrumentation.genai.llama_index import LlamaIndexInstrumentor
    from opentelemetry.instrumentation.genai.openai import OpenAIInstrumentor

    OpenAIInstrumentor().instrument()
elif MODE.startswith("openllmetry"):
    from opentelemetry.instrumentation.llamaindex import LlamaIndexInstrumentor
elif MODE == "splunk":
    from opentelemetry.instrumentation.llamaindex import LlamaindexInstrumentor as LlamaIndexInstrumentor
elif MODE not in ("own", "mlflow"):
    from openinference.instrumentation.llama_index import LlamaIndexInstrumentor
if MODE == "own":
    from llama_index.observability.otel import LlamaIndexOpenTelemetry
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter

    LlamaIndexOpenTelemetry(span_exporter=OTLPSpanExporter(), span_processor="simple").start_registering()
elif MODE == "mlflow":
    import mlflow

    mlflow.llama_index.autolog()
else:
    LlamaIndexInstrumentor().instrument()
if MODE == "openllmetry openai":
    from opentelemetry.instrumentation.openai import OpenAIInstrumentor

    OpenAIInstrumentor().instrument()


class HelpPages(BaseRetriever):
    def _retrieve(self, query_bundle):
        return [NodeWithScore(node=TextNode(text=text), score=0.5) for text in DOCUMENTS]


def search_docs(query: str) -> str:
    """Search the help pages."""
    return " ".join(node.text for node in HelpPages().retrieve(query))


def agent(name, tools, streaming=False):
    usage = {"stream_options": {"include_usage": True}} if streaming else {}
    llm = OpenAI(MODEL, additional_kwargs=usage)
    return FunctionAgent(name=name, llm=llm, tools=tools, system_prompt=INSTRUCTIONS, streaming=streaming)


async def ask_researcher(question: str) -> str:
    """Ask the researcher."""
    return str(await agent("researcher", [search_docs]).run(user_msg=question))


def message(role, content, **rest):
    return ChatMessage(role=role, content=content, additional_kwargs=rest)


async def run(scenario, question):
    travel = agent("travel", [get_weather, add, ask_researcher, *SLOW_TOOLS, *CONTENT_TOOLS], scenario == "stream")
    limit = {"max_iterations": 2} if scenario == "step-limit" else {}
    handler = travel.run(user_msg=question, chat_history=[message(**each) for each in HISTORY + earlier_call(scenario)], **limit)
    try:
        return str(await asyncio.shield(handler) if scenario == "cancelled" else await handler)
    except asyncio.CancelledError:
        await handler.cancel_run()
        raise


play(run)
