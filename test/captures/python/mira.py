from common import INSTRUCTIONS, MODEL, add, get_weather, play, search_docs, start_telemetry
from mirascope import llm, ops
from opentelemetry import trace

start_telemetry()
ops.configure(tracer_provider=trace.get_tracer_provider())
ops.instrument_llm()
model = llm.Model(f"openai/{MODEL}:completions")


def answer(question, tools, stream=False):
    messages = [llm.messages.system(INSTRUCTIONS), llm.messages.user(question)]
    response = (model.stream if stream else model.call)(messages, tools=[llm.tool(ops.trace(each)) for each in tools])
    while True:
        if stream:
            response.finish()
        if not response.tool_calls:
            return response.text()
        response = response.resume(response.execute_tools())


def ask_researcher(question: str) -> str:
    """Ask the researcher."""
    return answer(question, [search_docs])


@ops.trace
def travel(question: str, stream: bool) -> str:
    return answer(question, [get_weather, add, ask_researcher], stream)


play(lambda scenario, question: travel(question, scenario == "stream"))
