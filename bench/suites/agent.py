"""The agent of job.mjs, in Python. `traced` makes its spans, and `call_api` is what promptfoo calls, without any."""

import contextlib
import json
import os
import re
import resource
from collections.abc import Callable
from typing import Any

# A tool may kill its Python processes, so each writes down what it has used after every case.
USAGE = os.open(os.path.join(os.environ["PYTHON_USAGE_DIR"], f"{os.getpid()}.python"), os.O_WRONLY | os.O_CREAT)


def agent(question: str, step: Callable[..., Any]) -> dict[str, Any]:
    with step("chat", {}):
        a, b = map(int, re.findall(r"\d+", question))
    with step("execute_tool", {"gen_ai.tool.name": "add", "gen_ai.tool.call.arguments": json.dumps({"a": a, "b": b})}):
        total = a + b
    with step("chat", {}):
        answer = f"That makes {total}."
    used = resource.getrusage(resource.RUSAGE_SELF)
    os.pwrite(USAGE, f"{used.ru_utime + used.ru_stime:12.3f} {used.ru_maxrss / 1024:12.1f}".encode(), 0)
    return {"answer": answer, "tools": ["add"], "steps": 3}


def traced(task: str) -> str:
    from opentelemetry import trace

    tracer = trace.get_tracer("bench")

    def step(operation: str, attributes: dict[str, str]) -> Any:
        return tracer.start_as_current_span(operation, attributes={"gen_ai.operation.name": operation, **attributes})

    return agent(task, step)["answer"]


def call_api(prompt: str, _options: Any, _context: Any) -> dict[str, Any]:
    result = agent(prompt, lambda *_: contextlib.nullcontext())
    return {"output": result.pop("answer"), "metadata": result}
