import os

from beeai_framework.adapters.openai import OpenAIChatModel
from beeai_framework.agents.requirement import RequirementAgent
from beeai_framework.backend import ChatModelParameters
from beeai_framework.tools import tool
from common import INSTRUCTIONS, MODEL, add, get_weather, play, search_docs, start_telemetry
from openinference.instrumentation.beeai import BeeAIInstrumentor

start_telemetry()
BeeAIInstrumentor().instrument()


def agent(name, tools, stream=False):
    parameters = ChatModelParameters(stream=stream)
    model = OpenAIChatModel(MODEL, base_url=os.environ["OPENAI_BASE_URL"], parameters=parameters)
    model.allow_parallel_tool_calls = True
    return RequirementAgent(llm=model, name=name, instructions=INSTRUCTIONS, tools=list(map(tool, tools)))


async def ask_researcher(question: str) -> str:
    """Ask the researcher."""
    return (await agent("researcher", [search_docs]).run(question)).last_message.text


async def run(scenario, question):
    await agent("travel", [get_weather, add, ask_researcher], scenario == "stream").run(question)


play(run)
