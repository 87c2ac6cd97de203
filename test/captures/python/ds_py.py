import dspy
from common import INSTRUCTIONS, MODEL, URL, add, get_weather, play, search_docs, start_telemetry
from openinference.instrumentation.dspy import DSPyInstrumentor
from openinference.instrumentation.litellm import LiteLLMInstrumentor

start_telemetry()
DSPyInstrumentor().instrument()
# Phoenix's guide adds this one for the token counts.
LiteLLMInstrumentor().instrument()
# By default DSPy asks for tool calls in a text format of its own, which the scripted model does not speak.
adapter = dspy.ChatAdapter(use_native_function_calling=True)
dspy.configure(lm=dspy.LM(f"openai/{MODEL}", api_base=f"{URL}/v1", cache=False), adapter=adapter)


def ask(tools, question):
    return dspy.ReActV2(dspy.Signature("question -> answer", INSTRUCTIONS), tools)(question=question).answer


def ask_researcher(question: str) -> str:
    """Ask the researcher."""
    return ask([search_docs], question)


play(lambda _, question: ask([get_weather, add, ask_researcher], question))
