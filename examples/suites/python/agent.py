"""An agent behind HTTP that knows nothing of aaa-eval. It continues the caller's trace and exports OTLP.

pip install opentelemetry-sdk opentelemetry-exporter-otlp-proto-http
python agent.py
"""

import json
import os
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from opentelemetry import propagate, trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))  # localhost:4318 by default
tracer = provider.get_tracer("orders")

ORDERS = {"1001": "shipped", "1002": "waiting for payment"}


def look_up_order(number):
    attributes = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": "look_up_order",
        "gen_ai.tool.call.arguments": json.dumps({"number": number}),
    }
    with tracer.start_as_current_span("execute_tool look_up_order", attributes=attributes):
        return ORDERS.get(number, "unknown")


def answer(question):
    """A framework's instrumentation would make these spans, and a model would choose the tool."""
    attributes = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "orders"}
    with tracer.start_as_current_span("invoke_agent orders", attributes=attributes):
        number = re.search(r"\d+", question)
        return f"Order {number[0]} is {look_up_order(number[0])}." if number else "Which order?"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        caller = propagate.extract(self.headers)
        with tracer.start_as_current_span("POST /chat", caller, trace.SpanKind.SERVER):
            reply = json.dumps({"reply": answer(request["question"])}).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(reply)


ThreadingHTTPServer(("127.0.0.1", int(os.environ.get("PORT", 8000))), Handler).serve_forever()
