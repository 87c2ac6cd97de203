import common
from common import CONTENT_TOOLS, INSTRUCTIONS, MODE, MODEL, SLOW_TOOLS, URL, add, play, search_docs, spans, start_langfuse, start_openlit, start_telemetry
import pydantic_ai
from pydantic_ai import Agent, ModelRetry, Tool
from pydantic_ai.messages import ModelRequest, ModelResponse, TextPart, ToolCallPart, ToolReturnPart, UserPromptPart
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.usage import UsageLimits

flush = start_langfuse() if MODE == "langfuse" else spans.force_flush
if MODE == "openinference":
    from openinference.instrumentation.pydantic_ai import OpenInferenceSpanProcessor

    start_telemetry(converter=OpenInferenceSpanProcessor())
elif MODE not in ("mlflow", "langfuse", "netra", "respan"):
    start_telemetry()
if MODE == "mlflow":
    import mlflow

    mlflow.pydantic_ai.autolog()
elif MODE == "openlit":
    start_openlit()
elif MODE == "netra":
    from netra import Netra

    Netra.init(app_name="travel", headers="x-api-key=none", trace_content=True)
elif MODE == "respan":
    from respan import Respan
    from respan_instrumentation_pydantic_ai import PydanticAIInstrumentor

    flush = Respan(api_key="none", base_url=URL, instrumentations=[PydanticAIInstrumentor()]).flush
else:
    Agent.instrument_all()


def get_weather(city: str) -> dict:
    """Current weather in a city."""
    try:
        return common.get_weather(city)
    except ValueError as error:
        raise ModelRetry(str(error)) from None


async def ask_researcher(question: str) -> str:
    """Ask the researcher."""
    return (await researcher.run(question)).output


model = OpenAIChatModel(MODEL)
researcher = Agent(model, name="researcher", tools=[search_docs])
agent = Agent(model, name="travel", instructions=INSTRUCTIONS, tools=[get_weather, add, ask_researcher, *SLOW_TOOLS, *CONTENT_TOOLS])
EARLIER_CALL = [
    ModelRequest([UserPromptPart("Add 2 and 3.")]),
    ModelResponse([ToolCallPart("add", {"a": 2, "b": 3}, "call_earlier")]),
    ModelRequest([ToolReturnPart("add", 5, "call_earlier")]),
    ModelResponse([TextPart("It is 5.")]),
]
OPTIONS = {"earlier-call": {"message_history": EARLIER_CALL}, "step-limit": {"usage_limits": UsageLimits(request_limit=2)}}
OPTIONS["same-question"] = OPTIONS["earlier-call"]


def agent_for(name):
    options = {"model": model, "tools": [get_weather, add]}
    if name.startswith("approval"):
        options["tools"].append(Tool(common.cancel_trip, requires_approval=True))
        options["output_type"] = [str, pydantic_ai.DeferredToolRequests]
    elif name == "structured":
        options["output_type"] = common.report_schema()
    elif name == "direct-return":
        options["output_type"] = [str, pydantic_ai.ToolOutput(common.print_ticket, name="print_ticket")]
    elif name == "fallback":
        first = OpenAIChatModel("gpt-4o")
        first.client.max_retries = 0
        options["model"] = FallbackModel(first, model)
    elif name != "guardrail":
        return agent
    travel = Agent(name="travel", instructions=INSTRUCTIONS, **options)
    if name == "guardrail":
        travel.output_validator(common.redact)
    return travel


async def run(scenario, question):
    if scenario.startswith("stream"):
        async with agent.run_stream(question) as result:
            await result.get_output()
    else:
        travel = agent_for(scenario)
        result = await travel.run(question, **OPTIONS.get(scenario, {}))
        if scenario == "approval-denied":
            refusal = pydantic_ai.DeferredToolResults(approvals={result.output.approvals[0].tool_call_id: False})
            result = await travel.run(message_history=result.all_messages(), deferred_tool_results=refusal)
        return result.output


play(run, flush)
