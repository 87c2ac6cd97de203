from common import INSTRUCTIONS, URL, add, get_weather
from features_common import API, LIBRARY, MCP_URL, MODEL, PNG, THINKING, instrument, play
from pydantic_ai import Agent, BinaryContent, native_tools
from pydantic_ai.capabilities import NativeTool

if LIBRARY == "openinference":
    from openinference.instrumentation.pydantic_ai import OpenInferenceSpanProcessor

    flush = instrument(converter=OpenInferenceSpanProcessor())
else:
    flush = instrument()
Agent.instrument_all()
HOSTED = {
    "hosted-search": native_tools.WebSearchTool(),
    "hosted-code": native_tools.CodeExecutionTool(),
    "hosted-mcp": native_tools.MCPServerTool(id="bookings", url=MCP_URL),
}
# Each model reads only the settings that have its prefix.
SETTINGS = {
    "thinking": {
        "openai_reasoning_summary": "auto",
        "anthropic_thinking": THINKING,
        "google_thinking_config": {"include_thoughts": True},
    },
    "cache-write": {"anthropic_cache_instructions": True},
    "previous-response": {"openai_previous_response_id": "auto"},
}
if API == "gemini":
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import GoogleProvider

    model = GoogleModel(MODEL, provider=GoogleProvider(api_key="none", base_url=URL))
else:
    model = f"{'openai-responses' if API == 'responses' else API}:{MODEL}"


async def run(scenario, question):
    tools = {"capabilities": [NativeTool(HOSTED[scenario])]} if scenario in HOSTED else {"tools": [get_weather, add]}
    settings = SETTINGS.get(scenario.removesuffix("-stream"))
    agent = Agent(model, name="travel", instructions=INSTRUCTIONS, model_settings=settings, **tools)
    if scenario == "thinking-stream":
        async with agent.run_stream(question) as result:
            return await result.get_output()
    prompt = [question, BinaryContent(PNG, media_type="image/png")] if scenario == "image" else question
    return (await agent.run(prompt)).output


play(run, flush)
