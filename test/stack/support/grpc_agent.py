"""An agent on the OpenAI client, instrumented by OpenInference. The stock gRPC exporter is set up by its variables alone."""

import json

import httpx
from openai import OpenAI
from openinference.instrumentation.openai import OpenAIInstrumentor
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
trace.set_tracer_provider(provider)
OpenAIInstrumentor().instrument()
tracer = trace.get_tracer("adder")


def scripted_model(request):
    last = json.loads(request.content)["messages"][-1]
    call = {"id": "c1", "type": "function", "function": {"name": "add", "arguments": '{"a": 2, "b": 3}'}}
    reply = {"tool_calls": [call]} if last["role"] == "user" else {"content": f"It is {last['content']}."}
    choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", **reply}}
    usage = {"prompt_tokens": 20, "completion_tokens": 5, "total_tokens": 25}
    return httpx.Response(200, json={"model": "small", "choices": [choice], "usage": usage})


transport = httpx.MockTransport(scripted_model)
client = OpenAI(api_key="none", base_url="http://model.invalid", http_client=httpx.Client(transport=transport))
messages = [{"role": "user", "content": "What is 2 plus 3?"}]

with tracer.start_as_current_span("adder", attributes={"openinference.span.kind": "AGENT"}):
    while (reply := client.chat.completions.create(model="small", messages=messages).choices[0].message).tool_calls:
        messages.append(reply.model_dump(exclude_none=True))
        for call in reply.tool_calls:
            total = sum(json.loads(call.function.arguments).values())
            messages.append({"role": "tool", "tool_call_id": call.id, "content": str(total)})

provider.shutdown()
