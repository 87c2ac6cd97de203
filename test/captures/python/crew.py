import asyncio

from common import CONTENT_TOOLS, MODE, MODEL, add, get_weather, play, search_docs, spans, start_agentops, start_openlit, start_telemetry
from crewai import Agent, Crew, Task
from crewai.tools import tool

if MODE == "openllmetry":
    from opentelemetry.instrumentation.crewai import CrewAIInstrumentor
    from opentelemetry.instrumentation.openai import OpenAIInstrumentor
elif MODE == "aws":
    from amazon.opentelemetry.distro.instrumentation.crewai import CrewAIInstrumentor
elif MODE not in ("openlit", "mlflow", "agentops"):
    from openinference.instrumentation.crewai import CrewAIInstrumentor
    from openinference.instrumentation.openai import OpenAIInstrumentor

flush = spans.force_flush
if MODE not in ("mlflow", "agentops"):
    start_telemetry()
if MODE == "openlit":
    start_openlit()
elif MODE == "agentops":
    flush = start_agentops()
elif MODE == "aws":
    CrewAIInstrumentor().instrument()
elif MODE == "mlflow":
    import mlflow

    mlflow.crewai.autolog()
else:
    CrewAIInstrumentor().instrument()
    OpenAIInstrumentor().instrument()


def kick_off(role, tools, question, **limits):
    agent = Agent(role=role, goal="Help.", backstory="Helpful.", llm=MODEL, tools=list(map(tool, tools)), **limits)
    task = Task(description="{question}", expected_output="One sentence.", agent=agent)
    return Crew(name=role, agents=[agent], tasks=[task]).kickoff({"question": question}).raw


def ask_researcher(question: str) -> str:
    """Ask the researcher."""
    return kick_off("researcher", [search_docs], question)


async def run(scenario, question):
    limits = {"max_iter": 2} if scenario == "step-limit" else {}
    return await asyncio.to_thread(kick_off, "travel", [get_weather, add, ask_researcher, *CONTENT_TOOLS], question, **limits)


play(run, flush)
