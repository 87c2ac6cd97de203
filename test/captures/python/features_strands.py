from common import INSTRUCTIONS, get_weather
from features_common import API, MODEL, PNG, THINKING, instrument, play
from strands import Agent, tool
from strands.models import BedrockModel
from strands.models.openai import OpenAIModel

flush = instrument()


def model_for(scenario):
    streamed = scenario == "thinking-stream"
    if API == "chat":
        return OpenAIModel(model_id=MODEL, stream=streamed)
    fields = {"thinking": THINKING} if scenario.startswith("thinking") else {}
    return BedrockModel(model_id=MODEL, streaming=streamed, additional_request_fields=fields)


async def run(scenario, question):
    system = [{"text": INSTRUCTIONS}, {"cachePoint": {"type": "default"}}] if scenario == "cache-write" else INSTRUCTIONS
    agent = Agent(model_for(scenario), name="travel", system_prompt=system, tools=[tool(get_weather)], callback_handler=None)
    picture = {"image": {"format": "png", "source": {"bytes": PNG}}}
    return str(await agent.invoke_async([{"text": question}, picture] if scenario == "image" else question)).strip()


play(run, flush)
