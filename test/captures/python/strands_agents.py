import common
from common import AFTER_A_CALL, CONTENT_TOOLS, HISTORY, INSTRUCTIONS, MODE, MODEL, SLOW_TOOLS, add, get_weather, play, search_docs, spans, start_telemetry
from strands import Agent, hooks, tool
from strands.models.openai import OpenAIModel

if MODE == "openinference":
    from openinference.instrumentation.strands_agents import StrandsAgentsToOpenInferenceProcessor

    start_telemetry(converter=StrandsAgentsToOpenInferenceProcessor())
elif MODE == "monocle":
    from monocle_apptrace import setup_monocle_telemetry

    setup_monocle_telemetry(workflow_name="travel", span_processors=[spans])
elif MODE == "mlflow":
    import mlflow

    mlflow.strands.autolog()
else:
    start_telemetry()


def agent(name, tools):
    model = OpenAIModel(model_id=MODEL)
    return Agent(model, name=name, system_prompt=INSTRUCTIONS, tools=list(map(tool, tools)), callback_handler=None)


async def ask_researcher(question: str) -> str:
    """Ask the researcher."""
    return str(await agent("researcher", [search_docs]).invoke_async(question))


EARLIER_CALL = [
    ("user", {"text": "Add 2 and 3."}),
    ("assistant", {"toolUse": {"toolUseId": "call_earlier", "name": "add", "input": {"a": 2, "b": 3}}}),
    ("user", {"toolResult": {"toolUseId": "call_earlier", "status": "success", "content": [{"text": "5"}]}}),
    ("assistant", {"text": "It is 5."}),
]


def ask_first(event):
    if event.interrupt("approval", reason=event.tool_use["name"]) != "yes":
        event.cancel_tool = "The user refused."


def end_on_ticket(event):
    text = event.message["content"][0]["toolResult"]["content"][0]["text"]
    event.end_turn = text.startswith("Ticket") and text


async def run(scenario, question):
    more = {"approval": [common.cancel_trip], "approval-denied": [common.cancel_trip], "direct-return": [common.print_ticket]}
    travel = agent("travel", [get_weather, add, ask_researcher, *SLOW_TOOLS, *CONTENT_TOOLS, *more.get(scenario, [])])
    if scenario.startswith("approval"):
        travel.hooks.add_callback(hooks.BeforeToolCallEvent, ask_first)
    if scenario == "direct-return":
        travel.hooks.add_callback(hooks.AfterToolsEvent, end_on_ticket)
    if scenario == "fallback":
        # Leaves the retry to Strands.
        travel.model.client_args["max_retries"] = 0
    travel.messages += [{"role": each["role"], "content": [{"text": each["content"]}]} for each in HISTORY]
    if scenario in AFTER_A_CALL:
        travel.messages += [{"role": role, "content": [block]} for role, block in EARLIER_CALL]
    if scenario.startswith("stream"):
        async for _ in travel.stream_async(question):
            pass
    else:
        options = {"step-limit": {"limits": {"turns": 2}}, "structured": {"structured_output_model": common.report_schema()}}
        result = await travel.invoke_async(question, **options.get(scenario, {}))
        if scenario == "approval-denied":
            result = await travel.invoke_async([{"interruptResponse": {"interruptId": result.interrupts[0].id, "response": "no"}}])
        return result.stop_reason, str(result)


play(run)
