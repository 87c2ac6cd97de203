"""Sees each span and log record of OpenTelemetry as it is made, whichever provider it goes to.

It sets no provider, so the user's code can set its own at any time, and that exports as it always does.
"""

from __future__ import annotations

import contextlib
import contextvars
import functools
import importlib
import importlib.util
import os
import time
from collections.abc import Callable, Iterator
from typing import Any

from aaa_data import as_data
from opentelemetry import trace

try:
    from opentelemetry.sdk import trace as sdk
except ImportError:
    sdk = None

CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
CONTENT_SETTINGS = {
    "ENABLE_SENSITIVE_DATA": "true",
    "HAYSTACK_CONTENT_TRACING_ENABLED": "true",
    "SEMANTICKERNEL_EXPERIMENTAL_GENAI_ENABLE_OTEL_DIAGNOSTICS_SENSITIVE": "true",
}
# A logger may hand its record to another, and it must be noted once.
emitting = contextvars.ContextVar("emitting", default=False)


def capture_content() -> None:
    """A setting that the user has made stands."""
    settings = {**CONTENT_SETTINGS, CAPTURE: "true"}
    # The instrumentations that are built on this package take a mode, and the earlier ones take "true".
    if CAPTURE not in os.environ and importlib.util.find_spec("opentelemetry.util.genai"):
        settings.update({CAPTURE: "SPAN_ONLY", "OTEL_SEMCONV_STABILITY_OPT_IN": "gen_ai_latest_experimental"})
    # A conversation that is flattened into attributes soon passes the usual 128.
    if "OTEL_ATTRIBUTE_COUNT_LIMIT" not in os.environ:
        settings["OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT"] = "100000"
    for name, value in settings.items():
        os.environ.setdefault(name, value)


def listen_to_spans(on_span: Callable[[Any], None]) -> None:
    if sdk:
        start_span = sdk.Tracer.start_span
        provider = functools.cache(lambda: sdk.TracerProvider(sdk.sampling.ALWAYS_ON, shutdown_on_exit=False))
        own_tracer = functools.cache(lambda scope: provider().get_tracer(scope))

        @functools.wraps(start_span)
        def start_noted(tracer: Any, *args: Any, **kwargs: Any) -> Any:
            span = start_span(tracer, *args, **kwargs)
            # A span that the user's sampler drops is still part of the run. It is made again, for no exporter.
            if not span.is_recording():
                own = own_tracer(tracer.instrumentation_info.name)
                span = start_span(own, *args, **kwargs) if isinstance(own, sdk.Tracer) else span
            if span.is_recording():
                on_span(span)
            return span

        sdk.Tracer.start_span = start_noted
    else:
        from aaa_tracer import Tracer

        own_tracer = functools.partial(Tracer, on_span=on_span)

    # Until a provider is set, the API hands out proxies whose spans record nothing.
    providers_tracer = trace.ProxyTracer._tracer.fget

    def tracer_behind(proxy: Any) -> Any:
        tracer = providers_tracer(proxy)
        return own_tracer(proxy._instrumenting_module_name) if isinstance(tracer, trace.NoOpTracer) else tracer

    trace.ProxyTracer._tracer = property(tracer_behind)


def listen_to_logs(on_log: Callable[[dict[str, Any]], None]) -> None:
    def noting(emit: Any) -> Any:
        @functools.wraps(emit)
        def emit_noted(logger: Any, *args: Any, **kwargs: Any) -> Any:
            if not emitting.get():
                on_log(log_data(args[0] if args else kwargs.get("record") or kwargs.get("event"), kwargs))
            token = emitting.set(True)
            try:
                return emit(logger, *args, **kwargs)
            finally:
                emitting.reset(token)

        return emit_noted

    # These have moved between releases.
    places = [("logs._internal", "ProxyLogger"), ("_logs._internal", "ProxyLogger"), ("_events", "ProxyEventLogger")]
    loggers = set()
    for module, name in [*places, ("sdk.logs", "Logger"), ("sdk._logs", "Logger")]:
        with contextlib.suppress(ImportError, AttributeError):
            loggers.add(getattr(importlib.import_module(f"opentelemetry.{module}"), name))
    for logger in loggers:
        logger.emit = noting(logger.emit)
        logger.enabled = lambda *_args, **_kwargs: True


@contextlib.contextmanager
def under(parent: dict[str, Any]) -> Iterator[None]:
    """Makes the case's span, which is in the other process, the current one."""
    sampled, state = trace.TraceFlags(trace.TraceFlags.SAMPLED), trace.TraceState([tuple(parent["state"])])
    ids = trace.SpanContext(int(parent["traceId"], 16), int(parent["spanId"], 16), True, sampled, state)
    with trace.use_span(trace.NonRecordingSpan(ids), record_exception=False, set_status_on_exception=False):
        yield


def log_data(record: Any, fields: dict[str, Any]) -> dict[str, Any]:
    record = getattr(record, "log_record", record)
    field = fields.get if record is None else lambda name: getattr(record, name, None)
    attributes = as_data(field("attributes") or {})
    span_id = field("span_id") or trace.get_current_span(field("context")).get_span_context().span_id
    return {
        "spanId": f"{span_id:016x}",
        "name": field("event_name") or attributes.get("event.name", ""),
        "timeNs": str(field("timestamp") or time.time_ns()),
        "attributes": attributes,
        "body": as_data(field("body")),
    }


def span_data(span: Any) -> dict[str, Any]:
    ids = span.get_span_context()
    return {
        "traceId": f"{ids.trace_id:032x}",
        "spanId": f"{ids.span_id:016x}",
        "parentSpanId": span.parent and f"{span.parent.span_id:016x}",
        "name": span.name,
        # OTLP counts from one above the API.
        "kind": span.kind.value + 1,
        "startNs": str(span.start_time),
        "endNs": str(span.end_time or 0),
        "status": {"code": span.status.status_code.value, "message": span.status.description or ""},
        "attributes": as_data(span.attributes.copy()),
        "droppedAttributes": span.dropped_attributes,
        "events": [
            {"name": event.name, "timeNs": str(event.timestamp), "attributes": as_data(event.attributes or {})}
            for event in span.events
        ],
        "resource": _resource_data(span.resource),
        "scope": span.instrumentation_scope.name,
    }


_resources: dict[int, tuple[Any, dict[str, Any]]] = {}


def _resource_data(resource: Any) -> dict[str, Any]:
    if id(resource) not in _resources:
        _resources[id(resource)] = resource, as_data(resource.attributes) if resource else {}
    return _resources[id(resource)][1]
