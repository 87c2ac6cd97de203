from common import MODEL, start_telemetry
from fastmcp.client.transports import StdioTransport
from pydantic_ai import Agent
from pydantic_ai.capabilities import ProcessHistory
from pydantic_ai.mcp import MCPToolset
from pydantic_ai.models.openai import OpenAIChatModel
from shapes_common import MCP_SERVER, ROLES, play_shapes

start_telemetry()
Agent.instrument_all()


def agent(name, **options):
    instructions, tools, schema = ROLES[name]
    return Agent(OpenAIChatModel(MODEL), name=name, instructions=instructions, output_type=schema or str, **{"tools": tools, **options})


async def ask(name, prompt, **options):
    return (await agent(name, **options).run(prompt)).output


async def follow_up(questions):
    travel = agent("travel")
    first = await travel.run(questions[0])
    return [first.output, (await travel.run(questions[1], message_history=first.all_messages())).output]


async def compaction(question):
    async def summarize_old(messages):
        if len(messages) < 5:
            return messages
        summary = await agent("summarizer").run("Summarize the above.", message_history=messages[:-2])
        return summary.new_messages() + messages[-2:]

    return await ask("travel", question, capabilities=[ProcessHistory(summarize_old)])


async def mcp(question):
    return await ask("travel", question, tools=[], toolsets=[MCPToolset(StdioTransport(**MCP_SERVER), init_timeout=60)])


async def cut(question):
    return await ask("travel", question)


play_shapes(globals())
