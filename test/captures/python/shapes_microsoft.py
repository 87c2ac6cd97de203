from agent_framework import Agent, MCPStdioTool, SummarizationStrategy
from agent_framework.observability import enable_instrumentation
from agent_framework.openai import OpenAIChatCompletionClient
from agent_framework.orchestrations import ConcurrentBuilder, GroupChatBuilder, SequentialBuilder
from common import MODEL, start_telemetry
from shapes_common import MCP_SERVER, ROLES, play_shapes

start_telemetry()
enable_instrumentation(enable_sensitive_data=True)
client = OpenAIChatCompletionClient(model=MODEL)


def agent(name, **options):
    instructions, tools, _ = ROLES[name]
    return Agent(client=client, name=name, description=instructions, instructions=instructions, **{"tools": list(tools), **options})


async def answer_of(builder, question):
    return str((await builder.build().run(question)).get_outputs()[-1])


async def pipeline(question):
    return await answer_of(SequentialBuilder(participants=[agent("forecaster"), agent("editor")]), question)


async def fan_out(question):
    async def merge(results):
        return (await agent("editor").run("\n".join(each.agent_response.text for each in results))).text

    return await answer_of(ConcurrentBuilder(participants=[agent("forecaster"), agent("calculator")]).with_aggregator(merge), question)


async def follow_up(questions):
    travel = agent("travel")
    session = travel.create_session(session_id="session-1")
    return [(await travel.run(question, session=session)).text for question in questions]


async def compaction(question):
    summarize = SummarizationStrategy(client=client, target_count=2, threshold=2)
    return (await agent("travel", compaction_strategy=summarize).run(question)).text


async def mcp(question):
    async with MCPStdioTool(name="travel", **MCP_SERVER) as server:
        return (await agent("travel", tools=[server]).run(question)).text


async def team(question):
    members = [agent("forecaster"), agent("calculator")]
    return await answer_of(GroupChatBuilder(participants=members, orchestrator_agent=agent("supervisor")), question)


play_shapes(globals())
