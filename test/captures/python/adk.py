import os

import common
from common import AFTER_A_CALL, CONTENT_TOOLS, INSTRUCTIONS, MODE, MODEL, SLOW_TOOLS, URL, add, get_weather, play, search_docs, spans, start_agentops, start_telemetry
from google.adk.agents import LlmAgent, RunConfig
from google.adk.agents.run_config import StreamingMode
from google.adk.events import Event
from google.adk.models.lite_llm import LiteLlm
from google.adk.runners import InMemoryRunner
from google.adk.tools import FunctionTool
from google.adk.tools.agent_tool import AgentTool
from google.genai.types import Content, Part

if MODE == "agentops":
    flush = start_agentops()
elif MODE == "monocle":
    from monocle_apptrace import setup_monocle_telemetry

    setup_monocle_telemetry(workflow_name="travel", span_processors=[spans])
    flush = spans.force_flush
else:
    start_telemetry()
    flush = spans.force_flush
if MODE == "openinference":
    from openinference.instrumentation.google_adk import GoogleADKInstrumentor

    GoogleADKInstrumentor().instrument()
if MODE == "loongsuite":
    from opentelemetry.instrumentation.google_adk import GoogleAdkInstrumentor

    GoogleAdkInstrumentor().instrument()
if MODE == "langsmith":
    from langsmith.integrations.google_adk import configure_google_adk
    from langsmith.run_trees import get_cached_client

    os.environ["LANGSMITH_ENDPOINT"] = URL
    configure_google_adk()
    flush = get_cached_client().flush

model = LiteLlm(f"openai/{MODEL}")
# Without this callback, which early versions lack, a tool that raises ends the run.
recovery = {"on_tool_error_callback": lambda tool, args, tool_context, error: {"error": str(error)}}
recovery = {name: callback for name, callback in recovery.items() if name in LlmAgent.model_fields}


def researcher():
    return LlmAgent(name="researcher", model=model, tools=[search_docs])


tools = [get_weather, add, AgentTool(researcher()), *SLOW_TOOLS, *CONTENT_TOOLS]
agent = LlmAgent(name="travel", model=model, instruction=INSTRUCTIONS, tools=tools, sub_agents=[researcher()], **recovery)
EARLIER_CALL = [
    ("user", "user", {"text": "Add 2 and 3."}),
    ("travel", "model", {"function_call": {"id": "call_earlier", "name": "add", "args": {"a": 2, "b": 3}}}),
    ("travel", "user", {"function_response": {"id": "call_earlier", "name": "add", "response": {"result": 5}}}),
    ("travel", "model", {"text": "It is 5."}),
]


def print_ticket(city: str, tool_context) -> str:
    """Print a ticket."""
    tool_context.actions.skip_summarization = True
    return common.print_ticket(city)


def redact(callback_context, llm_response):
    if "@" in (llm_response.content.parts[0].text or ""):
        text = common.redact(llm_response.content.parts[0].text)
        return llm_response.model_copy(update={"content": Content(role="model", parts=[Part(text=text)])})


def agent_for(name):
    options = {"model": model, "tools": [get_weather, add]}
    if name.startswith("approval"):
        options["tools"].append(FunctionTool(common.cancel_trip, require_confirmation=True))
    elif name == "structured":
        options["output_schema"] = common.report_schema()
    elif name == "direct-return":
        options["tools"].append(print_ticket)
    elif name == "fallback":
        options["model"] = LiteLlm("openai/gpt-4o", max_retries=0, fallbacks=[f"openai/{MODEL}"])
    elif name == "guardrail":
        options["after_model_callback"] = redact
    else:
        return agent
    return LlmAgent(name="travel", instruction=INSTRUCTIONS, **options)


async def run(scenario, question):
    runner = InMemoryRunner(agent_for(scenario), app_name="travel")
    session_id = scenario if scenario.startswith("concurrent") else "session-1"
    session = await runner.session_service.create_session(app_name="travel", user_id="user-1", session_id=session_id)
    for author, role, part in EARLIER_CALL if scenario in AFTER_A_CALL else []:
        event = Event(invocation_id="earlier", author=author, content=Content(role=role, parts=[Part(**part)]))
        await runner.session_service.append_event(session, event)
    config = RunConfig(streaming_mode=StreamingMode.SSE if scenario.startswith("stream") else StreamingMode.NONE)
    if scenario == "step-limit":
        config.max_llm_calls = 2

    async def send(part):
        message = Content(role="user", parts=[part])
        return [each async for each in runner.run_async(user_id="user-1", session_id=session_id, new_message=message, run_config=config)]

    events = await send(Part(text=question))
    if scenario == "approval-denied":
        [asked] = [call for each in events for call in each.get_function_calls() if call.name == "adk_request_confirmation"]
        events = await send(Part(function_response={"id": asked.id, "name": asked.name, "response": {"confirmed": False}}))
    return [(each.error_code, each.content and each.content.model_dump(exclude_none=True)) for each in events[-2:]]


play(run, flush)
