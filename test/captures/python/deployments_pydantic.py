from common import INSTRUCTIONS, MODEL, start_telemetry
from deployments_common import SERVICE, deploy
from pydantic_ai import Agent
from pydantic_ai.mcp import MCPToolset
from pydantic_ai.models.openai import OpenAIChatModel

start_telemetry()
Agent.instrument_all()


def agent(tools, **options):
    return Agent(OpenAIChatModel(MODEL), name=SERVICE, instructions=INSTRUCTIONS, tools=tools, **options)


async def ask(question, tools, _history=(), **options):
    return (await agent(tools, **options).run(question)).output


async def stream(question, tools):
    async with agent(tools).run_stream(question) as result:
        async for piece in result.stream_text(delta=True):
            yield piece


deploy(ask, stream, over_mcp=lambda question, url: ask(question, [], toolsets=[MCPToolset(url)]), stacks="openinference")
