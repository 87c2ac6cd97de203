from agents import Agent, GuardrailFunctionOutput, Runner, SQLiteSession, function_tool, input_guardrail, set_trace_processors, trace
from agents.mcp import MCPServerStdio
from common import MODE, MODEL, spans, start_telemetry
from shapes_common import MCP_SERVER, ROLES, play_shapes

# The default processor uploads traces to OpenAI.
set_trace_processors([])
if MODE == "logfire":
    import logfire

    logfire.configure(send_to_logfire=False, console=False, metrics=False)
    logfire.instrument_openai_agents()
    flush = logfire.force_flush
else:
    if MODE == "openllmetry":
        from opentelemetry.instrumentation.openai_agents import OpenAIAgentsInstrumentor
    else:
        from openinference.instrumentation.openai_agents import OpenAIAgentsInstrumentor

    start_telemetry()
    OpenAIAgentsInstrumentor().instrument()
    flush = spans.force_flush
# The SDK's examples put the runs of one request under one trace.
as_one_workflow = trace


def agent(name, **options):
    instructions, tools, schema = ROLES[name]
    options = {"tools": list(map(function_tool, tools)), **options}
    return Agent(name=name, model=MODEL, instructions=instructions, output_type=schema, **options)


async def ask(name, prompt, session=None, **options):
    return (await Runner.run(agent(name, **options), prompt, session=session)).final_output


async def input_guard(question):
    @input_guardrail
    async def screen(context, agent, input):
        screening = await ask("guard", input)
        return GuardrailFunctionOutput(output_info=screening, tripwire_triggered=not screening.safe)

    return await ask("travel", question, input_guardrails=[screen])


async def follow_up(questions):
    session = SQLiteSession("session-1")
    return [await ask("travel", question, session) for question in questions]


async def mcp(question):
    async with MCPServerStdio(MCP_SERVER, name="travel", client_session_timeout_seconds=60) as server:
        return await ask("travel", question, tools=[], mcp_servers=[server])


async def team(question):
    calculator = agent("calculator")
    return await ask("supervisor", question, handoffs=[agent("forecaster", handoffs=[calculator]), calculator])


async def cut(question):
    return await ask("travel", question)


play_shapes(globals(), flush)
