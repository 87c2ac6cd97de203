from agents import Agent, GuardrailFunctionOutput, Runner, function_tool, output_guardrail, set_default_openai_api, set_trace_processors
from common import (
    AFTER_A_CALL,
    CONTENT_TOOLS,
    HISTORY,
    INSTRUCTIONS,
    MODE,
    MODEL,
    SLOW_TOOLS,
    URL,
    add,
    cancel_trip,
    get_weather,
    play,
    print_ticket,
    report_schema,
    search_docs,
    spans,
    start_agentops,
    start_laminar,
    start_openlit,
    start_telemetry,
)

# The default processor uploads traces to OpenAI.
set_trace_processors([])
if MODE == "logfire":
    import logfire

    logfire.configure(send_to_logfire=False, console=False, metrics=False)
    logfire.instrument_openai_agents()
    flush = logfire.force_flush
elif MODE == "mlflow":
    import mlflow

    mlflow.openai.autolog()
    flush = spans.force_flush
elif MODE == "monocle":
    from monocle_apptrace import setup_monocle_telemetry

    setup_monocle_telemetry(workflow_name="travel", span_processors=[spans])
    flush = spans.force_flush
elif MODE == "laminar":
    flush = start_laminar()
elif MODE == "agentops":
    flush = start_agentops()
else:
    start_telemetry()
    flush = spans.force_flush
if MODE.endswith("chat"):
    from openinference.instrumentation.openai import OpenAIInstrumentor

    set_default_openai_api("chat_completions")
    OpenAIInstrumentor().instrument()
if MODE.startswith("openinference"):
    from openinference.instrumentation.openai_agents import OpenAIAgentsInstrumentor

    OpenAIAgentsInstrumentor().instrument()
if MODE == "openllmetry":
    from opentelemetry.instrumentation.openai_agents import OpenAIAgentsInstrumentor

    OpenAIAgentsInstrumentor().instrument()
if MODE == "openlit":
    start_openlit()
if MODE == "weave":
    from weave.integrations.patch import patch_openai_agents_otel

    # This is the integration that weave.init() turns on, once it has signed in.
    patch_openai_agents_otel()
if MODE == "langsmith":
    from langsmith import Client
    from langsmith.integrations.openai_agents_sdk import OpenAIAgentsTracingProcessor

    client = Client(api_url=URL, api_key="none")
    set_trace_processors([OpenAIAgentsTracingProcessor(client)])
    flush = client.flush
if MODE == "traceai":
    from traceai_openai_agents import OpenAIAgentsInstrumentor

    OpenAIAgentsInstrumentor().instrument()
if MODE == "aws":
    from amazon.opentelemetry.distro.instrumentation.openai_agents import OpenAIAgentsInstrumentor

    OpenAIAgentsInstrumentor().instrument()
if MODE == "otel":
    from opentelemetry.instrumentation.genai.openai import OpenAIInstrumentor
    from opentelemetry.instrumentation.genai.openai_agents import OpenAIAgentsInstrumentor

    OpenAIAgentsInstrumentor().instrument()
    OpenAIInstrumentor().instrument()

researcher = Agent(name="researcher", model=MODEL, tools=[function_tool(search_docs)])
tools = [function_tool(get_weather), function_tool(add), researcher.as_tool("ask_researcher", "Ask the researcher.")]
tools += map(function_tool, SLOW_TOOLS)
# A strict schema has no place for an open dict.
tools += [function_tool(each, strict_mode=False) for each in CONTENT_TOOLS]
agent = Agent(name="travel", model=MODEL, instructions=INSTRUCTIONS, tools=tools, handoffs=[researcher])
EARLIER_CALL = [
    {"role": "user", "content": "Add 2 and 3."},
    {"type": "function_call", "call_id": "call_earlier", "name": "add", "arguments": '{"a":2,"b":3}'},
    {"type": "function_call_output", "call_id": "call_earlier", "output": "5"},
    {"role": "assistant", "content": "It is 5."},
]


@output_guardrail
def no_addresses(context, agent, output):
    return GuardrailFunctionOutput(output_info=None, tripwire_triggered="@" in output)


def agent_for(name):
    if name.startswith("approval"):
        return agent.clone(tools=[*tools, function_tool(cancel_trip, needs_approval=True)])
    if name == "structured":
        return agent.clone(output_type=report_schema())
    if name == "direct-return":
        return agent.clone(tools=[*tools, function_tool(print_ticket)], tool_use_behavior={"stop_at_tool_names": ["print_ticket"]})
    return agent.clone(output_guardrails=[no_addresses]) if name == "guardrail" else agent


async def run(scenario, question):
    messages = [*HISTORY, *(EARLIER_CALL if scenario in AFTER_A_CALL else []), {"role": "user", "content": question}]
    if scenario.startswith("stream"):
        async for _ in Runner.run_streamed(agent, messages).stream_events():
            pass
    else:
        travel = agent_for(scenario)
        result = await Runner.run(travel, messages, max_turns=2 if scenario == "step-limit" else 10)
        if scenario == "approval-denied":
            state = result.to_state()
            state.reject(result.interruptions[0])
            result = await Runner.run(travel, state)
        return result.final_output, len(result.interruptions)


play(run, flush)
