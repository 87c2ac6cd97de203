"""The tool runner of Anthropic's client, which traces itself."""

import json
from functools import wraps

from anthropic import Anthropic, beta_tool
from common import HISTORY, INSTRUCTIONS, add, get_weather, play, search_docs, start_telemetry

start_telemetry()
client = Anthropic()


def tool_of(function):
    """The runner takes only text or content blocks as a result."""

    @wraps(function)
    def as_text(**args):
        result = function(**args)
        return result if isinstance(result, str) else json.dumps(result)

    return beta_tool(as_text)


def ask(functions, messages, stream=False):
    request = {"model": "claude-sonnet-4-5", "max_tokens": 100, "system": INSTRUCTIONS, "messages": messages}
    runner = client.beta.messages.tool_runner(**request, tools=list(map(tool_of, functions)), stream=stream)
    return runner.until_done().content[0].text


def ask_researcher(question: str) -> str:
    """Ask the researcher."""
    return ask([search_docs], [{"role": "user", "content": question}])


def run(scenario, question):
    ask([get_weather, add, ask_researcher], [*HISTORY, {"role": "user", "content": question}], scenario == "stream")


play(run)
