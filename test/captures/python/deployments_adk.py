import json

from common import INSTRUCTIONS, MODEL, search_docs, start_telemetry
from deployments_common import SERVICE, deploy
from google.adk import Agent, Event
from google.adk.a2a.utils.agent_to_a2a import to_a2a
from google.adk.agents import RunConfig
from google.adk.agents.remote_a2a_agent import AGENT_CARD_WELL_KNOWN_PATH, RemoteA2aAgent
from google.adk.agents.run_config import StreamingMode
from google.adk.models.lite_llm import LiteLlm
from google.adk.runners import InMemoryRunner
from google.adk.tools.agent_tool import AgentTool
from google.adk.tools.mcp_tool import McpToolset, StreamableHTTPConnectionParams
from google.genai.types import Content, Part

start_telemetry()


def agent(tools):
    return Agent(name=SERVICE, model=LiteLlm(f"openai/{MODEL}"), instruction=INSTRUCTIONS, tools=tools)


def event_of(message):
    part = {"text": message.get("content")}
    if message["role"] == "tool":
        result = {"result": message["content"]}
        part = {"function_response": {"id": message["tool_call_id"], "name": "cancel_trip", "response": result}}
    for call in message.get("tool_calls", []):
        function = call["function"]
        part = {"function_call": {"id": call["id"], "name": function["name"], "args": json.loads(function["arguments"])}}
    content = Content(role="model" if message["role"] == "assistant" else "user", parts=[Part(**part)])
    return Event(author="user" if message["role"] == "user" else SERVICE, invocation_id="earlier", content=content)


async def events(question, tools, history=(), config=None):
    async with InMemoryRunner(agent(tools), app_name=SERVICE) as runner:
        session = await runner.session_service.create_session(app_name=SERVICE, user_id="user-1")
        for earlier in history:
            await runner.session_service.append_event(session, event_of(earlier))
        message = Content(role="user", parts=[Part(text=question)])
        async for event in runner.run_async(user_id="user-1", session_id=session.id, new_message=message, run_config=config):
            yield event


async def ask(question, tools, history=()):
    return [event.content.parts[0].text async for event in events(question, tools, history) if event.content][-1]


async def stream(question, tools):
    async for event in events(question, tools, config=RunConfig(streaming_mode=StreamingMode.SSE)):
        if event.partial:
            yield event.content.parts[0].text


deploy(
    ask,
    stream,
    over_mcp=lambda question, url: ask(question, [McpToolset(connection_params=StreamableHTTPConnectionParams(url=url))]),
    a2a_tool=lambda url: AgentTool(RemoteA2aAgent(name="researcher", agent_card=url + AGENT_CARD_WELL_KNOWN_PATH)),
    a2a_app=lambda port: to_a2a(agent([search_docs]), host="127.0.0.1", port=port),
    stacks="openinference",
)
