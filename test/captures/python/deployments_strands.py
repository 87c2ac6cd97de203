import json

from common import INSTRUCTIONS, MODEL, search_docs, start_telemetry
from deployments_common import SERVICE, delegating, deploy
from mcp.client.streamable_http import streamable_http_client
from strands import Agent, tool
from strands.agent.a2a_agent import A2AAgent
from strands.models.openai import OpenAIModel
from strands.multiagent.a2a import A2AServer
from strands.tools.mcp import MCPClient

start_telemetry()


def agent(tools, **options):
    tools = [tool(each) if callable(each) else each for each in tools]
    about = {"name": SERVICE, "description": INSTRUCTIONS, "system_prompt": INSTRUCTIONS}
    return Agent(OpenAIModel(model_id=MODEL), tools=tools, callback_handler=None, **about, **options)


def message_of(message):
    block = {"text": message.get("content")}
    if message["role"] == "tool":
        block = {"toolResult": {"toolUseId": message["tool_call_id"], "status": "success", "content": [block]}}
    for call in message.get("tool_calls", []):
        function = call["function"]
        block = {"toolUse": {"toolUseId": call["id"], "name": function["name"], "input": json.loads(function["arguments"])}}
    return {"role": "assistant" if message["role"] == "assistant" else "user", "content": [block]}


async def ask(question, tools, history=()):
    return str(await agent(tools, messages=list(map(message_of, history))).invoke_async(question)).strip()


async def stream(question, tools):
    async for event in agent(tools).stream_async(question):
        yield event.get("data")


async def over_mcp(question, url):
    with MCPClient(lambda: streamable_http_client(url)) as client:
        return await ask(question, client.list_tools_sync())


def a2a_tool(url):
    async def send(question):
        return str(await A2AAgent(url, name="researcher").invoke_async(question)).strip()

    return delegating(send)


def a2a_app(port):
    return A2AServer(agent_factory=lambda _: agent([search_docs]), port=port).to_fastapi_app()


deploy(ask, stream, over_mcp=over_mcp, a2a_tool=a2a_tool, a2a_app=a2a_app, stacks="openllmetry")
