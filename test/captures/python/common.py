"""The tools, the exporters and the loop over scenarios that every application shares."""

import asyncio
import inspect
import os
import sys
from urllib.request import urlopen

from opentelemetry import _logs, trace
from opentelemetry.exporter.otlp.proto.http._log_exporter import OTLPLogExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk._logs import LoggerProvider
from opentelemetry.sdk._logs.export import BatchLogRecordProcessor
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

MODE = sys.argv[1]
URL = os.environ["CAPTURE_URL"]
MODEL = "gpt-4o-mini"
INSTRUCTIONS = "You are a travel assistant."
HISTORY = [{"role": "user", "content": "Hello."}, {"role": "assistant", "content": "How can I help?"}]
DOCUMENTS = ["Refunds take five days.", "Refunds go to the original card."]
SITUATIONS = "SITUATIONS" in os.environ
AFTER_A_CALL = ("earlier-call", "same-question")

spans = BatchSpanProcessor(OTLPSpanExporter())
logs = LoggerProvider()


def start_telemetry(export=True, converter=None):
    provider = TracerProvider()
    if converter:
        provider.add_span_processor(converter)
    if export:
        provider.add_span_processor(spans)
    trace.set_tracer_provider(provider)
    logs.add_log_record_processor(BatchLogRecordProcessor(OTLPLogExporter()))
    _logs.set_logger_provider(logs)


def start_openlit():
    import openlit

    # Without a price list of its own it downloads one.
    with open("prices.json", "w") as prices:
        prices.write("{}")
    openlit.init(pricing_json="prices.json", disable_metrics=True)


def start_laminar():
    """Returns a function that flushes."""
    from lmnr import Laminar

    Laminar.initialize(project_api_key="none", base_url=URL, http_port=int(URL.split(":")[-1]), force_http=True)
    return Laminar.flush


def start_langfuse():
    """Returns a function that flushes."""
    from langfuse import Langfuse

    return Langfuse(public_key="pk", secret_key="none", base_url=URL).flush


def start_agentops():
    """Returns a function that flushes."""
    import site
    from pathlib import Path

    import agentops
    from agentops.sdk import core
    from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter

    # It skips a library outside the interpreter's own folders, which is where uv puts them.
    site.PREFIXES.append(str(Path(agentops.__file__).parents[4]))
    # No setting keeps its metrics from going to AgentOps.
    core.OTLPMetricExporter = lambda **_: OTLPMetricExporter()
    agentops.init(endpoint=URL, app_url=URL, exporter_endpoint=f"{URL}/v1/traces", auto_start_session=False)
    return trace.get_tracer_provider().force_flush


def get_weather(city: str) -> dict:
    """Current weather in a city.

    Args:
        city: Its name.
    """
    if city != "Oslo":
        raise ValueError(f"Unknown city: {city}")
    return {"temperature": 4}


def add(a: int, b: int) -> int:
    """Add two numbers.

    Args:
        a: The first.
        b: The second.
    """
    return a + b


def search_docs(query: str) -> str:
    """Search the help pages.

    Args:
        query: What to look for.
    """
    return " ".join(DOCUMENTS)


booking = asyncio.Event()


async def book_trip(city: str) -> str:
    """Book a trip.

    Args:
        city: Where to.
    """
    booking.set()
    await asyncio.sleep(20)
    return "Booked."


def cancel_trip(city: str) -> str:
    """Cancel a trip.

    Args:
        city: Where to.
    """
    print("cancel_trip ran", flush=True)
    return "Cancelled."


def print_ticket(city: str) -> str:
    """Print a ticket.

    Args:
        city: Where to.
    """
    return f"Ticket 42 to {city}."


def redact(text):
    return text.replace("kari@example.com", "[REDACTED_EMAIL]")


def report_schema():
    from pydantic import create_model

    return create_model("Report", city=(str, ...), temperature=(int, ...))


SLOW_TOOLS = [book_trip] if SITUATIONS else []


def ran(name, result):
    """Shows that a call reached its tool, which a cache or a schema can prevent."""
    print(f"{name} ran", flush=True)
    return result


def translate(text: str) -> str:
    """Translate into English.

    Args:
        text: In any language.
    """
    return ran("translate", f"{text}\n→ Is Oslo cold? Hello.")


def explain_status(code: int) -> str:
    """Explain an HTTP status.

    Args:
        code: Its number.
    """
    return ran("explain_status", f"Error {code} means that the page was not found.")


def clear_searches() -> None:
    """Forget the user's recent searches."""
    ran("clear_searches", None)


def get_transcript(input: dict) -> list:
    """Fetch a conversation with support.

    Args:
        input: The ticket and the page.
    """
    said = [("user", "Where is my bag?"), ("assistant", "It arrives on Friday."), ("user", "Thank you.")]
    return ran("get_transcript", [{"role": role, "content": content} for role, content in said])


rolls = [3, 5, 2]


def roll_die(sides: int) -> int:
    """Roll a die.

    Args:
        sides: How many it has.
    """
    return ran("roll_die", rolls.pop(0))


CONTENT_TOOLS = [translate, explain_status, clear_searches, get_transcript, roll_die] if "CONTENTS" in os.environ else []


def earlier_call(scenario):
    """The turn before this one in OpenAI's chat format, where the scenario has one."""
    asked = {"id": "call_earlier", "type": "function", "function": {"name": "add", "arguments": '{"a":2,"b":3}'}}
    turn = [
        {"role": "user", "content": "Add 2 and 3."},
        {"role": "assistant", "content": None, "tool_calls": [asked]},
        {"role": "tool", "content": "5", "tool_call_id": "call_earlier"},
        {"role": "assistant", "content": "It is 5."},
    ]
    return turn if scenario in AFTER_A_CALL else []


async def situation(run, name, question):
    """Prints what the application gets back, to check the truth against."""
    if name == "concurrent":
        with trace.get_tracer("web").start_as_current_span("POST /batch"):
            await asyncio.gather(*(situation(run, f"concurrent-{n}", each) for n, each in enumerate(question.split("\n"))))
        return
    task = asyncio.create_task(run(name, question))
    if name == "cancelled":
        await booking.wait()
        await asyncio.sleep(0.1)
        task.cancel()
    [result] = await asyncio.gather(task, return_exceptions=True)
    print(f"{name}: {result!r}", flush=True)


def play(run, flush=lambda: None):
    """Calls run(scenario, question) for each scenario. Only `fail` and situations may raise."""

    async def each():
        for scenario in os.environ["SCENARIOS"].split():
            question = urlopen(f"{URL}/begin/{scenario}").read().decode()
            try:
                result = situation(run, scenario, question) if SITUATIONS else run(scenario, question)
                if inspect.isawaitable(result):
                    await result
            except Exception:
                if scenario != "fail":
                    raise
            # Some libraries end their spans from a task or thread of their own.
            await asyncio.sleep(0.3)
            flush()
            spans.force_flush()
            logs.force_flush()

    asyncio.run(each())
