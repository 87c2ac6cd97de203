"""Turns the values of a user's code into what JSON can hold."""

from __future__ import annotations

import dataclasses
import enum
import math
import numbers
import os
from collections.abc import Mapping
from typing import Any


def as_data(value: Any, only_set: bool = False) -> Any:
    """With `only_set`, a pydantic model gives just the fields that it was given."""
    if isinstance(value, enum.Enum):
        return as_data(value.value)
    if value is None or isinstance(value, (str, int)):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {str(as_data(key)): as_data(item, only_set) for key, item in value.items()}
    if isinstance(value, (list, tuple, set, frozenset)):
        return [as_data(item, only_set) for item in value]
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if not isinstance(value, type):
        if hasattr(value, "model_dump"):
            return as_data(value.model_dump(by_alias=True, exclude_unset=only_set), only_set)
        if dataclasses.is_dataclass(value):
            return {field.name: as_data(getattr(value, field.name), only_set) for field in dataclasses.fields(value)}
        for method in ("tolist", "isoformat"):  # NumPy's values, and dates.
            if hasattr(value, method):
                return as_data(getattr(value, method)())
    if isinstance(value, (numbers.Number, os.PathLike)) or type(value).__name__ == "UUID":
        return str(value)
    # Its own text could hold the prompt, where a check would find what it looks for.
    return f"<{type(value).__name__}>"
