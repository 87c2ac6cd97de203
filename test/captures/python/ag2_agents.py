from ag2 import Agent
from ag2.config import OpenAIConfig
from ag2.middleware.builtin import TelemetryMiddleware
from common import INSTRUCTIONS, MODEL, add, get_weather, play, search_docs, start_telemetry

start_telemetry()


def agent(name, tools, streaming=False):
    config = OpenAIConfig(MODEL, streaming=streaming)
    return Agent(name, INSTRUCTIONS, config=config, tools=tools, middleware=[TelemetryMiddleware(agent_name=name)])


async def run(scenario, question):
    researcher = agent("researcher", [search_docs]).as_tool(description="Ask the researcher.")
    await agent("travel", [get_weather, add, researcher], scenario == "stream").ask(question)


play(run)
