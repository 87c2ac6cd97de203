"""What an agent can import while aaa-eval runs it. It exists only then, so import it with a fallback."""

from __future__ import annotations

import functools
import inspect
import os
import re
from collections.abc import Callable
from typing import Any

from aaa_data import as_data

__all__ = ["replayable"]

# The types of the parameters that a framework fills in, which no model sends and so no recording has.
INJECTED = re.compile(r"\b(RunContext\w*|Tool(Context|Runtime)|RunnableConfig|Injected\w+|\w*CallbackManager\w*)\b")

# Set by the worker. A process that the agent starts has none, or one that belongs to its parent.
_ask: tuple[int, Callable[[dict[str, Any]], dict[str, Any]]] | None = None


def replayable(tool: Any = None, *, name: str | None = None, error: type[Exception] = RuntimeError) -> Any:
    """Answers a tool's calls from the case's recording while a suite replays, and otherwise leaves the tool as it is.

    `name` is the tool's name where it differs from the function's. A recorded failure is raised as `error`.
    """
    if tool is None:
        return functools.partial(replayable, name=name, error=error)
    if not inspect.isroutine(tool):
        raise TypeError("@replayable takes a function. Put it directly above the def, below any other decorator.")
    if os.environ.get("AAA_REPLAYING") != "1":
        return tool
    signature, tool_name = inspect.signature(tool), name or tool.__name__

    @functools.wraps(tool)
    def answer(*args: Any, **kwargs: Any) -> Any:
        if _ask is None or _ask[0] != os.getpid():
            raise RuntimeError(f"{tool_name} was called in another process, where no recording can answer it.")
        reply = _ask[1]({"name": tool_name, **_arguments(signature, args, kwargs)})
        if "error" in reply:
            raise error(reply["error"])
        return reply.get("result")

    @functools.wraps(tool)
    async def answer_async(*args: Any, **kwargs: Any) -> Any:
        return answer(*args, **kwargs)

    return answer_async if inspect.iscoroutinefunction(tool) else answer


def _arguments(signature: inspect.Signature, args: tuple, kwargs: dict[str, Any]) -> dict[str, Any]:
    given, defaults = signature.bind(*args, **kwargs).arguments, {}
    for key, parameter in signature.parameters.items():
        if key in ("self", "cls") or INJECTED.search(f"{parameter.annotation} {type(given.get(key)).__name__}"):
            given.pop(key, None)
        elif parameter.kind is parameter.VAR_KEYWORD:
            given.update(given.pop(key, {}))
        elif parameter.default is not parameter.empty:
            defaults[key] = parameter.default
    return {"args": as_data(given, only_set=True), "defaults": as_data(defaults)}
