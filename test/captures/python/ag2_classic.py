"""AG2 before 1.0, where one agent asks for tools and a second, standing for the user, runs them."""

from autogen import ConversableAgent, LLMConfig, register_function
from common import INSTRUCTIONS, MODEL, add, get_weather, play, search_docs, start_telemetry
from openinference.instrumentation.ag2 import AG2Instrumentor
from openinference.instrumentation.openai import OpenAIInstrumentor

start_telemetry()
AG2Instrumentor().instrument()
OpenAIInstrumentor().instrument()


def chat(name, tools, question):
    agent = ConversableAgent(name, INSTRUCTIONS, llm_config=LLMConfig({"model": MODEL}), human_input_mode="NEVER")
    user = ConversableAgent("user", human_input_mode="NEVER", is_termination_msg=lambda said: not said.get("tool_calls"))
    for tool in tools:
        register_function(tool, caller=agent, executor=user, description=tool.__name__)
    return user.initiate_chat(agent, message=question, silent=True).summary


def ask_researcher(question: str) -> str:
    return chat("researcher", [search_docs], question)


play(lambda _, question: chat("travel", [get_weather, add, ask_researcher], question))
