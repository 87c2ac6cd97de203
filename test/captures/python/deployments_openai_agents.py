from agents import Agent, Runner, function_tool, set_trace_processors
from agents.mcp import MCPServerStreamableHttp
from common import INSTRUCTIONS, MODEL, start_telemetry
from deployments_common import SERVICE, deploy
from openinference.instrumentation.openai_agents import OpenAIAgentsInstrumentor

# The default processor uploads traces to OpenAI.
set_trace_processors([])
start_telemetry()
OpenAIAgentsInstrumentor().instrument()


def agent(tools, **options):
    return Agent(name=SERVICE, model=MODEL, instructions=INSTRUCTIONS, tools=list(map(function_tool, tools)), **options)


def item_of(message):
    if message["role"] == "tool":
        return {"type": "function_call_output", "call_id": message["tool_call_id"], "output": message["content"]}
    for call in message.get("tool_calls", []):
        return {"type": "function_call", "call_id": call["id"], **call["function"]}
    return message


async def ask(question, tools, history=(), **options):
    items = [*map(item_of, history), {"role": "user", "content": question}]
    return (await Runner.run(agent(tools, **options), items, max_turns=40)).final_output


async def stream(question, tools):
    async for event in Runner.run_streamed(agent(tools), question).stream_events():
        if event.type == "raw_response_event" and event.data.type == "response.output_text.delta":
            yield event.data.delta


async def over_mcp(question, url):
    async with MCPServerStreamableHttp({"url": url}, name="weather", client_session_timeout_seconds=60) as server:
        return await ask(question, [], mcp_servers=[server])


deploy(ask, stream, over_mcp=over_mcp, stacks="openllmetry")
