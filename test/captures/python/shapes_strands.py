from common import MODEL, start_telemetry
from mcp import StdioServerParameters, stdio_client
from shapes_common import MCP_SERVER, ROLES, play_shapes
from strands import Agent, tool
from strands.models.openai import OpenAIModel
from strands.multiagent import GraphBuilder, Swarm
from strands.tools.mcp import MCPClient

start_telemetry()


def agent(name, **options):
    instructions, tools, schema = ROLES[name]
    options = {"tools": list(map(tool, tools)), "structured_output_model": schema, **options}
    return Agent(OpenAIModel(model_id=MODEL), name=name, system_prompt=instructions, callback_handler=None, **options)


async def chat(travel, question):
    return str(await travel.invoke_async(question)).strip()


def graph_of(*names):
    graph = GraphBuilder()
    for name in names:
        graph.add_node(agent(name), name)
    graph.set_max_node_executions(10)
    return graph


async def answer_of(members, question, name):
    return str((await members.invoke_async(question)).results[name].result).strip()


async def fan_out(question):
    graph = graph_of("forecaster", "calculator", "editor")
    graph.add_edge("forecaster", "editor")
    graph.add_edge("calculator", "editor")
    return await answer_of(graph.build(), question, "editor")


async def reviewer(question):
    graph = graph_of("writer", "critic")
    graph.add_edge("writer", "critic")
    graph.add_edge("critic", "writer", condition=lambda state: not state.results["critic"].result.structured_output.valid)
    graph.set_entry_point("writer")
    graph.reset_on_revisit(True)
    return await answer_of(graph.build(), question, "writer")


async def follow_up(questions):
    travel = agent("travel", trace_attributes={"session.id": "session-1"})
    return [await chat(travel, question) for question in questions]


async def mcp(question):
    with MCPClient(lambda: stdio_client(StdioServerParameters(**MCP_SERVER))) as client:
        return await chat(agent("travel", tools=client.list_tools_sync()), question)


async def team(question):
    return await answer_of(Swarm([agent("forecaster"), agent("calculator")]), question, "calculator")


async def cut(question):
    return await chat(agent("travel"), question)


play_shapes(globals())
