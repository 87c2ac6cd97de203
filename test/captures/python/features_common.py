"""The providers' own tools, the picture and the instrumentations that the applications of features.mjs share."""

import base64
import inspect
import os
from importlib import import_module

import common
from common import MODE, URL, start_laminar, start_langfuse, start_telemetry

API, LIBRARY = MODE.split()
MODEL = {
    "responses": "gpt-5-mini",
    "anthropic": "claude-sonnet-4-5",
    "gemini": "gemini-2.5-flash",
    "bedrock": "anthropic.claude-sonnet-4-5-20250929-v1:0",
    "chat": "deepseek-reasoner",
}[API]
PNG_BASE64 = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
PNG = base64.b64decode(PNG_BASE64)
PNG_URL = f"data:image/png;base64,{PNG_BASE64}"
# Only the provider would connect to it, and the scripted one does not.
MCP_URL = "https://example.com/mcp"

REASONING = {"effort": "low", "summary": "auto"}
RESPONSES_TOOLS = {
    "hosted-search": {"type": "web_search"},
    "hosted-code": {"type": "code_interpreter", "container": {"type": "auto"}},
    "hosted-mcp": {"type": "mcp", "server_label": "bookings", "server_url": MCP_URL, "require_approval": "never"},
    "custom-tool": {"type": "custom", "name": "run_sql", "description": "Query the bookings."},
}
THINKING = {"type": "enabled", "budget_tokens": 1024}
ANTHROPIC_TOOLS = {
    "hosted-search": {"type": "web_search_20250305", "name": "web_search"},
    "hosted-code": {"type": "code_execution_20250825", "name": "code_execution"},
    "hosted-mcp": {"type": "mcp_toolset", "mcp_server_name": "bookings"},
}
ANTHROPIC_MCP = {"betas": ["mcp-client-2025-11-20"], "mcp_servers": [{"type": "url", "name": "bookings", "url": MCP_URL}]}
CACHED_INSTRUCTIONS = [{"type": "text", "text": common.INSTRUCTIONS, "cache_control": {"type": "ephemeral"}}]


def run_sql(query: str) -> str:
    """Query the bookings."""
    return "3"


def responses_input(scenario, question):
    if scenario != "image":
        return [{"role": "user", "content": question}]
    picture = {"type": "input_image", "image_url": PNG_URL, "detail": "auto"}
    return [{"role": "user", "content": [{"type": "input_text", "text": question}, picture]}]


def instrument(instrumentors=None, converter=None):
    """Starts LIBRARY, which `instrumentors` may name as one or more "module:class". Returns a function that flushes."""
    if LIBRARY == "logfire":
        import logfire

        logfire.configure(send_to_logfire=False, console=False, metrics=False)
        logfire.instrument_openai() if API == "responses" else logfire.instrument_anthropic()
        return logfire.force_flush
    if LIBRARY == "laminar":
        return start_laminar()
    start_telemetry(export=LIBRARY not in ("langfuse", "mlflow"), converter=converter)
    if LIBRARY == "langfuse":
        return start_langfuse()
    if LIBRARY == "langsmith":
        from langchain_core.tracers.langchain import wait_for_all_tracers

        os.environ.update(LANGSMITH_TRACING="true", LANGSMITH_TRACING_MODE="otel", LANGSMITH_ENDPOINT=URL)
        return wait_for_all_tracers
    for instrumentor in (instrumentors or {}).get(LIBRARY, "").split():
        module, name = instrumentor.split(":")
        getattr(import_module(module), name)().instrument()
    return common.spans.force_flush


def play(run, flush):
    """Prints the answer that the application gets, to check the truth against."""

    async def printing(scenario, question):
        answer = run(scenario, question)
        print(f"{scenario}: {await answer if inspect.isawaitable(answer) else answer!r}", flush=True)

    common.play(printing, flush)
