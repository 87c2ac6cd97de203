import json
import os

from common import INSTRUCTIONS, MODEL, add, get_weather, play, search_docs, start_telemetry
from opentelemetry.instrumentation.genai.qwen_agent import QwenAgentInstrumentor
from qwen_agent.agents import FnCallAgent
from qwen_agent.tools.base import BaseTool

start_telemetry()
QwenAgentInstrumentor().instrument()
LLM = {"model": MODEL, "model_server": os.environ["OPENAI_BASE_URL"], "generate_cfg": {"use_raw_api": True}}


def tool_of(function):
    class Tool(BaseTool):
        name = description = function.__name__

        def call(self, params, **_):
            return function(**json.loads(params))

    return Tool()


def ask(name, functions, question):
    agent = FnCallAgent(list(map(tool_of, functions)), LLM, INSTRUCTIONS, name=name)
    *_, messages = agent.run([{"role": "user", "content": question}])
    return messages[-1]["content"]


def ask_researcher(question):
    return ask("researcher", [search_docs], question)


play(lambda scenario, question: ask("travel", [get_weather, add, ask_researcher], question))
