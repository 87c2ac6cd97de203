"""A tracer for an environment that has OpenTelemetry's API, as frameworks require, and not its SDK."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any

from opentelemetry import trace


class Span(trace.NonRecordingSpan):
    """It has the fields by which a span of the SDK is read."""

    resource = None
    dropped_attributes = 0

    def __init__(self, scope: str, name: str, context: Any, kind: Any, attributes: Any, start_time: int | None) -> None:
        parent = trace.get_current_span(context).get_span_context()
        trace_id, span_id = parent.trace_id or _random_id(16), _random_id(8)
        super().__init__(trace.SpanContext(trace_id, span_id, False, trace.TraceFlags(1), parent.trace_state))
        self.parent = parent if parent.is_valid else None
        self.name, self.kind, self.attributes = name, kind, dict(attributes or {})
        self.start_time, self.end_time = start_time or time.time_ns(), None
        self.status, self.events, self.instrumentation_scope = trace.Status(), [], SimpleNamespace(name=scope)

    def is_recording(self) -> bool:
        return self.end_time is None

    def end(self, end_time: int | None = None) -> None:
        self.end_time = self.end_time or end_time or time.time_ns()

    def update_name(self, name: str) -> None:
        self.name = name

    def set_attribute(self, key: str, value: Any) -> None:
        self.attributes[key] = value

    def set_attributes(self, attributes: Any) -> None:
        self.attributes.update(attributes)

    def set_status(self, status: Any, description: str | None = None) -> None:
        self.status = status if isinstance(status, trace.Status) else trace.Status(status, description)

    def add_event(self, name: str, attributes: Any = None, timestamp: int | None = None) -> None:
        self.events.append(SimpleNamespace(name=name, attributes=attributes, timestamp=timestamp or time.time_ns()))

    def record_exception(self, exception: BaseException, *_args: Any, **_kwargs: Any) -> None:
        self.add_event("exception", {"exception.type": type(exception).__name__, "exception.message": str(exception)})


def _random_id(size: int) -> int:
    return int.from_bytes(os.urandom(size), "big")


class Tracer(trace.NoOpTracer):
    def __init__(self, scope: str, on_span: Callable[[Span], None]) -> None:
        self._scope, self._on_span = scope, on_span

    def start_span(
        self,
        name: str,
        context: Any = None,
        kind: Any = trace.SpanKind.INTERNAL,
        attributes: Any = None,
        links: Any = None,
        start_time: int | None = None,
        *_args: Any,
        **_kwargs: Any,
    ) -> Span:
        span = Span(self._scope, name, context, kind, attributes, start_time)
        self._on_span(span)
        return span

    @contextlib.contextmanager
    def start_as_current_span(self, *args: Any, end_on_exit: bool = True, **kwargs: Any) -> Iterator[Span]:
        on_error = {key: kwargs[key] for key in ("record_exception", "set_status_on_exception") if key in kwargs}
        with trace.use_span(self.start_span(*args, **kwargs), end_on_exit, **on_error) as span:
            yield span
