from common import MODE, MODEL, start_telemetry
from google.adk import Agent, Event, Workflow
from google.adk.apps.app import App, EventsCompactionConfig
from google.adk.models.lite_llm import LiteLlm
from google.adk.runners import InMemoryRunner
from google.adk.tools.mcp_tool import McpToolset, StdioConnectionParams
from google.adk.workflow import JoinNode
from google.genai.types import Content, Part
from mcp import StdioServerParameters
from shapes_common import MCP_SERVER, ROLES, play_shapes

start_telemetry()
if MODE == "openinference":
    from openinference.instrumentation.google_adk import GoogleADKInstrumentor

    GoogleADKInstrumentor().instrument()


def agent(name, **options):
    instructions, tools, schema = ROLES[name]
    options = {"tools": list(tools), **options}
    return Agent(name=name, model=LiteLlm(f"openai/{MODEL}"), instruction=instructions, output_schema=schema, **options)


async def chat(root, *questions, **options):
    """The last text of each turn."""
    answers = []
    async with InMemoryRunner(app=App(name="travel", root_agent=root, **options)) as runner:
        await runner.session_service.create_session(app_name="travel", user_id="user-1", session_id="session-1")
        for question in questions:
            message = Content(role="user", parts=[Part(text=question)])
            events = [each async for each in runner.run_async(user_id="user-1", session_id="session-1", new_message=message)]
            answers.append([each.content.parts[0].text for each in events if each.content][-1])
    return answers


async def workflow(question, *edges):
    return await chat(Workflow(name="travel", edges=list(edges)), question)


async def router(question):
    def route(node_input: dict):
        return Event(route=node_input["label"], output=question)

    specialists = {name: agent(name) for name in ("forecaster", "calculator")}
    return await workflow(question, ("START", agent("classifier"), route), (route, specialists))


async def pipeline(question):
    return await workflow(question, ("START", agent("forecaster"), agent("editor")))


async def fan_out(question):
    return await workflow(question, ("START", (agent("forecaster"), agent("calculator")), JoinNode(name="join"), agent("editor")))


async def reviewer(question):
    def decide(node_input: dict):
        return Event(route="accept" if node_input["valid"] else "revise", output=node_input["feedback"])

    def publish(draft: str):
        return Event(message=draft)

    writer = agent("writer", output_key="draft")
    return await workflow(question, ("START", writer, agent("critic"), decide), (decide, {"revise": writer, "accept": publish}))


async def follow_up(questions):
    return await chat(agent("travel"), *questions)


async def compaction(question):
    # The second reply is the first to report this many prompt tokens.
    config = EventsCompactionConfig(token_threshold=150, event_retention_size=2)
    return await chat(agent("travel"), question, events_compaction_config=config)


async def mcp(question):
    server = StdioConnectionParams(server_params=StdioServerParameters(**MCP_SERVER), timeout=60)
    return await chat(agent("travel", tools=[McpToolset(connection_params=server)]), question)


async def team(question):
    return await chat(agent("supervisor", sub_agents=[agent("forecaster"), agent("calculator")]), question)


async def cut(question):
    return await chat(agent("travel"), question)


play_shapes(globals())
