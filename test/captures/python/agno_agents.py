from agno.agent import Agent
from agno.models.message import Message
from agno.models.openai import OpenAIChat
from common import CONTENT_TOOLS, INSTRUCTIONS, MODE, MODEL, SITUATIONS, SLOW_TOOLS, add, earlier_call, get_weather, play, search_docs, spans, start_agentops, start_openlit, start_telemetry

if MODE == "openllmetry":
    from opentelemetry.instrumentation.agno import AgnoInstrumentor
    from opentelemetry.instrumentation.openai import OpenAIInstrumentor

    OpenAIInstrumentor().instrument()
elif MODE == "otel":
    from opentelemetry.instrumentation.genai.agno import AgnoInstrumentor
elif MODE not in ("openlit", "mlflow", "agentops"):
    from openinference.instrumentation.agno import AgnoInstrumentor

flush = start_agentops() if MODE == "agentops" else spans.force_flush
if MODE not in ("mlflow", "agentops"):
    start_telemetry()
if MODE == "openlit":
    start_openlit()
elif MODE == "mlflow":
    import mlflow

    mlflow.agno.autolog()
elif MODE != "agentops":
    AgnoInstrumentor().instrument()


def agent(name, tools):
    return Agent(name=name, model=OpenAIChat(id=MODEL), instructions=INSTRUCTIONS, tools=tools, telemetry=False)


def ask_researcher(question: str) -> str:
    """Ask the researcher."""
    return agent("researcher", [search_docs]).run(question).content


def run(scenario, question):
    travel = agent("travel", [get_weather, add, ask_researcher])
    if scenario == "stream":
        list(travel.run(question, stream=True))
    else:
        travel.run(question)


async def run_situation(name, question):
    travel = agent("travel", [get_weather, add, *SLOW_TOOLS, *CONTENT_TOOLS])
    travel.tool_call_limit = 1 if name == "step-limit" else None
    travel.additional_input = [Message(**each) for each in earlier_call(name)] or None
    result = await travel.arun(question)
    return result.status, result.content


play(run_situation if SITUATIONS else run, flush)
