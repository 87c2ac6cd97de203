"""The service around an agent: its server, a user, a job, and the other processes that it calls."""

import asyncio
import json
import os
import secrets
import socket
import sqlite3
import sys
from contextlib import asynccontextmanager, contextmanager
from functools import wraps
from importlib.util import find_spec
from pathlib import Path
from subprocess import PIPE
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import common
import httpx
import uvicorn
from common import add, book_trip, cancel_trip, get_weather, search_docs
from fastapi import Body, FastAPI
from fastapi.responses import PlainTextResponse, StreamingResponse
from opentelemetry import trace
from opentelemetry.instrumentation.asgi import OpenTelemetryMiddleware
from opentelemetry.instrumentation.fastapi import FastAPIInstrumentor
from opentelemetry.instrumentation.httpx import HTTPX2ClientInstrumentor, HTTPXClientInstrumentor
from opentelemetry.instrumentation.sqlite3 import SQLite3Instrumentor

SERVICE = os.environ["OTEL_SERVICE_NAME"]
HISTORY = json.loads(os.environ["EARLIER_MESSAGES"])
TOOLS = [get_weather, add, cancel_trip]
STREAMED = ["sse", "disconnect"]
FROM_A_BROWSER = ["web", *STREAMED]
WITH_CLIENT_SPANS = [*FROM_A_BROWSER, "remote-agent", "remote-silent", "mcp-http", "retry"]


@wraps(get_weather)
def stored_weather(city):
    cursor = sqlite3.connect(":memory:").cursor()
    cursor.execute("SELECT 4 AS temperature WHERE ? = 'Oslo'", [city])
    return {"temperature": cursor.fetchone()[0]}


def delegating(ask):
    async def ask_researcher(question: str) -> str:
        """Ask the researcher.

        Args:
            question: What to find out.
        """
        return await ask(question)

    return ask_researcher


def stack(maker):
    if maker == "openinference":
        from openinference.instrumentation.openai import OpenAIInstrumentor
    else:
        from opentelemetry.instrumentation.openai import OpenAIInstrumentor
    OpenAIInstrumentor().instrument()


@contextmanager
def client_spans(wanted=True):
    # Later versions of OpenAI's client are built on httpx2.
    kinds = [SQLite3Instrumentor, HTTPXClientInstrumentor, *([HTTPX2ClientInstrumentor] if find_spec("httpx2") else [])]
    instrumentors = [kind() for kind in kinds if wanted]
    for each in instrumentors:
        each.instrument()
    yield
    for each in instrumentors:
        each.uninstrument()


@asynccontextmanager
async def serving(app_at):
    """Serves app_at(port) with the server's instrumentation, and yields its address."""
    listener = socket.create_server(("127.0.0.1", 0))
    port = listener.getsockname()[1]
    app = app_at(port)
    if isinstance(app, FastAPI):
        FastAPIInstrumentor.instrument_app(app)
    else:
        app = OpenTelemetryMiddleware(app)
    server = uvicorn.Server(uvicorn.Config(app, log_level="error", timeout_graceful_shutdown=5))
    running = asyncio.create_task(server.serve([listener]))
    while not (server.started or running.done()):
        await asyncio.sleep(0.05)
    yield f"http://127.0.0.1:{port}"
    server.should_exit = True
    await running


def serve_for_parent(app_at, flush=lambda: None):
    """The other side of `other_process`."""

    async def until_told():
        with client_spans():
            async with serving(app_at) as url:
                print(url, flush=True)
                await asyncio.to_thread(sys.stdin.read)

    asyncio.run(until_told())
    flush()
    common.spans.force_flush()


@asynccontextmanager
async def other_process(scenario):
    """Yields the address of the service that the scenario calls, if any. Closing its input makes it export and end."""
    if scenario == "mcp-http":
        script, env = Path(__file__).with_name("deployments_mcp_server.py"), {"OTEL_SERVICE_NAME": "weather-tools"}
    elif scenario.startswith("remote"):
        silent = str(scenario == "remote-silent").lower()
        script, env = sys.argv[0], {"OTEL_SERVICE_NAME": "researcher", "OTEL_SDK_DISABLED": silent}
    else:
        yield None
        return
    command = [sys.executable, "-B", script, common.MODE]
    child = await asyncio.create_subprocess_exec(*command, env={**os.environ, **env}, stdin=PIPE, stdout=PIPE)
    try:
        yield await anext(line.decode().strip() async for line in child.stdout if line.startswith(b"http://"))
    finally:
        child.stdin.close()
        await child.wait()


def chat_app(answer, stream=None):
    app = FastAPI()

    @app.post("/chat", response_class=PlainTextResponse)
    async def chat(message: str = Body(embed=True)):
        try:
            return await answer(message)
        except TimeoutError:
            return PlainTextResponse("The agent took too long.", 504)

    @app.post("/chat/stream")
    async def chat_stream(message: str = Body(embed=True)):
        events = (f"data: {json.dumps(piece)}\n\n" async for piece in stream(message) if piece)
        return StreamingResponse(events, media_type="text/event-stream")

    return app


def as_user(url, scenario, question):
    """Uses urllib, which is not instrumented."""
    headers = {"content-type": "application/json"}
    if scenario in FROM_A_BROWSER:
        headers["traceparent"] = f"00-{secrets.token_hex(16)}-{secrets.token_hex(8)}-01"
    path = "/chat/stream" if scenario in STREAMED else "/chat"
    try:
        with urlopen(Request(url + path, json.dumps({"message": question}).encode(), headers)) as response:
            if scenario not in STREAMED:
                return response.read().decode()
            pieces = (json.loads(line[6:]) for line in response if line.startswith(b"data: "))
            return next(pieces) if scenario == "disconnect" else "".join(pieces)
    except HTTPError as error:
        return error.code


def deploy(ask, stream, flush=lambda: None, *, over_mcp=None, a2a_tool=None, a2a_app=None, stacks=None):
    """`ask(question, tools, history)` returns the answer, and `stream(question, tools)` yields it in pieces."""
    if SERVICE == "researcher":
        return serve_for_parent(a2a_app or (lambda _: chat_app(lambda text: ask(text, [search_docs]))), flush)

    def http_tool(url):
        async def post(question):
            async with httpx.AsyncClient(timeout=60) as client:
                return (await client.post(f"{url}/chat", json={"message": question})).text

        return delegating(post)

    async def answer(scenario, question, other):
        if scenario == "mcp-http":
            return await over_mcp(question, f"{other}/mcp")
        if other:
            return await ask(question, [(a2a_tool or http_tool)(other)])
        if scenario == "timeout":
            return await asyncio.wait_for(ask(question, [book_trip]), 3)
        tools = [stored_weather] if scenario == "web" else TOOLS
        return await ask(question, tools, HISTORY if scenario == "long-history" else [])

    async def job(questions):
        queue = {"messaging.system": "redis", "messaging.destination.name": "questions"}
        with trace.get_tracer("jobs").start_as_current_span("process questions", kind=trace.SpanKind.CONSUMER, attributes=queue):
            return [await ask(question, TOOLS) for question in questions.split("\n")]

    async def request(scenario, question):
        async with other_process(scenario) as other:
            app = chat_app(lambda text: answer(scenario, text, other), lambda text: stream(text, [stored_weather]))
            with client_spans(scenario in WITH_CLIENT_SPANS):
                async with serving(lambda _: app) as url:
                    got = await asyncio.to_thread(as_user, url, scenario, question)
                    # A real server lives on, and with it whatever the request left running.
                    await asyncio.sleep(3 if scenario == "disconnect" else 0)
                    return got

    async def run(scenario, question):
        if scenario == "stacked":
            stack(stacks)
        got = await (job(question) if scenario == "worker" else request(scenario, question))
        print(f"{scenario} got {got!r}", flush=True)

    common.play(run, flush)
