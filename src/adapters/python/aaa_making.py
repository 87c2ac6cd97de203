"""Makes a library's metric from a name and from arguments that came as JSON."""

from __future__ import annotations

import difflib
import functools
import inspect
import math
import numbers
import os
import runpy
import shlex
import sys
import typing
from collections.abc import Callable
from types import ModuleType
from typing import Any

from aaa_calls import Problem

REQUIREMENTS = {
    "deepeval": ["deepeval==4.3.1"],
    "ragas": ["ragas==0.4.3", "langchain-community<0.4", "langchain-core<1", "langchain-openai<1"],
}


def missing_library(library: str, error: ImportError) -> Problem:
    command = shlex.join([sys.executable, "-m", "pip", "install", *REQUIREMENTS[library]])
    return Problem("missing_package", f"Python cannot import {library} ({error}). Run: {command}")


@functools.cache
def names_in(file: str) -> dict[str, Any]:
    sys.path.append(os.path.dirname(file))
    return runpy.run_path(file)


def find(spec: dict[str, Any], module: ModuleType) -> Callable:
    name, file = spec["name"], spec.get("file")
    names = names_in(file) if file else {each: getattr(module, each) for each in module.__all__}
    if callable(names.get(name)):
        return names[name]
    near = difflib.get_close_matches(name, names, n=1)
    advice = f"Did you mean {near[0]}?" if near else "Check its spelling."
    raise Problem("invalid_metric", f'{file or module.__name__} has no metric "{name}". {advice}')


def parameters_of(function: Callable) -> dict[str, inspect.Parameter]:
    """Those that have names. A class that takes **kwargs is taken to hand them to its base."""
    found: dict[str, inspect.Parameter] = {}
    for each in [base.__init__ for base in function.__mro__[:-1]] if inspect.isclass(function) else [function]:
        parameters = inspect.signature(each).parameters.values()
        named = [one for one in parameters if one.kind not in (one.VAR_KEYWORD, one.VAR_POSITIONAL)]
        found = {**{one.name: one for one in named if one.name != "self"}, **found}
        if not any(one.kind is one.VAR_KEYWORD for one in parameters):
            break
    return found


def converted(value: Any, parameter: inspect.Parameter, owner: str) -> Any:
    """Turns text into the enum, and a mapping into the model, that the parameter is declared as."""
    from pydantic import PydanticUserError, TypeAdapter, ValidationError

    if parameter.annotation is parameter.empty or isinstance(parameter.annotation, (str, typing.ForwardRef)):
        return value
    try:
        return TypeAdapter(parameter.annotation).validate_python(value)
    except PydanticUserError:
        return value
    except ValidationError as error:
        raise Problem("invalid_metric", f"{owner}: args.{parameter.name}: {error.errors()[0]['msg']}.") from error


def make_metric(factory: Callable, spec: dict[str, Any], judge_name: str, judge: Any) -> tuple[Any, bool]:
    """The metric, and whether it took the judge. One that can take a judge always gets ours."""
    name, parameters = spec["name"], parameters_of(factory)
    allowed = [each for each in parameters if each != judge_name]
    arguments = {}
    for key, value in spec["args"].items():
        if key not in allowed:
            raise Problem(
                "invalid_metric", f'{name} takes no "{key}" in args. It takes: {", ".join(allowed) or "none"}.'
            )
        arguments[key] = converted(value, parameters[key], name)
    if judge_name in parameters:
        arguments[judge_name] = judge
    try:
        return factory(**arguments), judge_name in parameters
    except (TypeError, ValueError) as error:
        raise Problem("invalid_metric", f"{name} could not be made: {error}") from error


def unsupported(name: str, what: str) -> Problem:
    return Problem("unsupported_metric", f"{name} needs {what}, which aaa-eval cannot give it. Choose another metric.")


def plain_score(value: Any) -> float | str | None:
    """As JSON can hold it. NaN is no score, and what is no number stays visible as text."""
    if not isinstance(value, numbers.Real):
        return None if value is None else str(value)
    return float(value) if math.isfinite(value) else None
