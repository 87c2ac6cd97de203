import agents
from agents import Agent, ModelSettings, Runner, function_tool
from common import INSTRUCTIONS, add, get_weather
from features_common import LIBRARY, MODEL, REASONING, RESPONSES_TOOLS, instrument, play, responses_input, run_sql

# The default processor uploads traces to OpenAI.
agents.set_trace_processors([])
INSTRUMENTORS = {
    "openinference": "openinference.instrumentation.openai_agents:OpenAIAgentsInstrumentor",
    "openllmetry": "opentelemetry.instrumentation.openai_agents:OpenAIAgentsInstrumentor",
    # The first leaves model calls to the second.
    "otel": "opentelemetry.instrumentation.genai.openai_agents:OpenAIAgentsInstrumentor"
    " opentelemetry.instrumentation.genai.openai:OpenAIInstrumentor",
}
if LIBRARY == "logfire":
    import logfire

    logfire.configure(send_to_logfire=False, console=False, metrics=False)
    logfire.instrument_openai_agents()
    flush = logfire.force_flush
else:
    flush = instrument(INSTRUMENTORS)
if LIBRARY == "mlflow":
    import mlflow

    mlflow.openai.autolog()
TOOLS = {
    "hosted-search": [agents.WebSearchTool()],
    "hosted-code": [agents.CodeInterpreterTool(RESPONSES_TOOLS["hosted-code"])],
    "hosted-mcp": [agents.HostedMCPTool(RESPONSES_TOOLS["hosted-mcp"])],
    "custom-tool": [agents.CustomTool("run_sql", run_sql.__doc__, lambda context, query: run_sql(query))],
}


async def run(scenario, question):
    tools = TOOLS.get(scenario, [function_tool(get_weather), function_tool(add)])
    settings = ModelSettings(reasoning=REASONING if scenario.startswith("thinking") else None)
    agent = Agent(name="travel", model=MODEL, instructions=INSTRUCTIONS, tools=tools, model_settings=settings)
    items = responses_input(scenario, question)
    if scenario == "thinking-stream":
        result = Runner.run_streamed(agent, items)
        async for _ in result.stream_events():
            pass
    else:
        result = await Runner.run(agent, items, auto_previous_response_id=scenario == "previous-response")
    return result.final_output


play(run, flush)
