from common import INSTRUCTIONS, get_weather
from features_common import MODEL, PNG, instrument, play
from google.adk.agents import LlmAgent, RunConfig
from google.adk.agents.run_config import StreamingMode
from google.adk.code_executors import BuiltInCodeExecutor
from google.adk.planners import BuiltInPlanner
from google.adk.runners import InMemoryRunner
from google.adk.tools import google_search
from google.genai.types import Content, Part, ThinkingConfig

flush = instrument({"openinference": "openinference.instrumentation.google_adk:GoogleADKInstrumentor"})
OPTIONS = {
    "hosted-search": {"tools": [google_search]},
    "hosted-code": {"code_executor": BuiltInCodeExecutor()},
    "thinking": {"tools": [get_weather], "planner": BuiltInPlanner(thinking_config=ThinkingConfig(include_thoughts=True))},
    "image": {"tools": [get_weather]},
}


async def run(scenario, question):
    agent = LlmAgent(name="travel", model=MODEL, instruction=INSTRUCTIONS, **OPTIONS[scenario.removesuffix("-stream")])
    runner = InMemoryRunner(agent, app_name="travel")
    ids = {"user_id": "user-1", "session_id": "session-1"}
    await runner.session_service.create_session(app_name="travel", **ids)
    message = Content(role="user", parts=[Part(text=question)])
    if scenario == "image":
        message.parts.append(Part.from_bytes(data=PNG, mime_type="image/png"))
    config = RunConfig(streaming_mode=StreamingMode.SSE if scenario == "thinking-stream" else StreamingMode.NONE)
    events = [event async for event in runner.run_async(**ids, new_message=message, run_config=config)]
    return "".join(part.text or "" for part in events[-1].content.parts if not part.thought)


play(run, flush)
