"""An agent written by hand on a provider's own client, with whatever decorators the instrumentation offers."""

import json
import os

from common import (
    CONTENT_TOOLS,
    INSTRUCTIONS,
    MODE,
    MODEL,
    URL,
    add,
    earlier_call,
    get_weather,
    play,
    spans,
    start_laminar,
    start_langfuse,
    start_telemetry,
)
from opentelemetry import trace

provider, library = MODE.split()
as_agent = trace.get_tracer("web").start_as_current_span("POST /chat")
as_tool, flush = (lambda function: function), spans.force_flush
if library == "logfire":
    import logfire

    logfire.configure(send_to_logfire=False, console=False, metrics=False)
    logfire.instrument_openai() if provider == "openai" else logfire.instrument_anthropic()
    flush = logfire.force_flush
elif library == "openllmetry":
    from traceloop.sdk import Traceloop
    from traceloop.sdk.decorators import agent, tool

    Traceloop.init(api_endpoint=URL, disable_batch=True, telemetry_enabled=False)
    as_agent, as_tool = agent(name="travel"), tool()
elif library == "laminar":
    from lmnr import observe

    flush = start_laminar()
    as_agent, as_tool = observe(name="travel"), observe(span_type="TOOL")
elif library == "judgeval":
    from judgeval import Tracer, wrap

    # Without a key it has no exporter of its own.
    Tracer.init(project_name="travel", api_url=URL, span_processors=[spans])
    as_agent, as_tool = Tracer.observe(span_type="agent", span_name="travel"), Tracer.observe(span_type="tool")
else:
    start_telemetry(export=library != "langfuse")
if library == "otel":
    from opentelemetry.instrumentation.openai_v2 import OpenAIInstrumentor

    OpenAIInstrumentor().instrument()
if library == "otel-genai":
    from opentelemetry.instrumentation.genai.anthropic import AnthropicInstrumentor

    AnthropicInstrumentor().instrument()
if library == "elastic":
    from opentelemetry.instrumentation.openai import OpenAIInstrumentor

    OpenAIInstrumentor().instrument()
if library == "groq-openllmetry":
    from opentelemetry.instrumentation.groq import GroqInstrumentor

    GroqInstrumentor().instrument()
if library == "groq-openinference":
    from openinference.instrumentation.groq import GroqInstrumentor

    GroqInstrumentor().instrument()
if library.startswith("litellm"):
    import litellm
if library == "litellm-openllmetry":
    from opentelemetry.instrumentation.litellm import LiteLLMInstrumentor

    LiteLLMInstrumentor().instrument()
if library == "litellm":
    litellm.callbacks = ["otel"]
if library == "litellm-openinference":
    from openinference.instrumentation.litellm import LiteLLMInstrumentor

    LiteLLMInstrumentor().instrument()
if MODE == "openai openinference":
    from openinference.instrumentation.openai import OpenAIInstrumentor

    OpenAIInstrumentor().instrument()
if MODE == "anthropic openinference":
    from openinference.instrumentation.anthropic import AnthropicInstrumentor

    AnthropicInstrumentor().instrument()
if library == "promptflow":
    from promptflow import tracing

    tracing.start_trace(collection="travel")
    as_agent = as_tool = tracing.trace
if library == "langsmith":
    from langsmith import run_trees, traceable, wrappers

    os.environ.update(LANGSMITH_TRACING="true", LANGSMITH_TRACING_MODE="otel", LANGSMITH_ENDPOINT=URL)
    as_agent, as_tool = traceable(name="travel"), traceable(run_type="tool")
    flush = run_trees.get_cached_client().flush
if library == "langfuse":
    import langfuse.openai

    flush = start_langfuse()
    as_agent, as_tool = langfuse.observe(name="travel"), langfuse.observe()

TOOLS = {each.__name__: as_tool(each) for each in (get_weather, add, *CONTENT_TOOLS)}
streaming, earlier = False, []


def result_of(name, args):
    try:
        return json.dumps(TOOLS[name](**args))
    except ValueError as error:
        return str(error)


def completions():
    if library.startswith("litellm"):
        return litellm.completion
    if library.startswith("groq"):
        from groq import Groq

        return Groq(api_key="none", base_url=URL).chat.completions.create
    from openai import OpenAI

    if library == "judgeval":
        return wrap(OpenAI()).chat.completions.create
    client = wrappers.wrap_openai(OpenAI()) if library == "langsmith" else OpenAI()
    return client.chat.completions.create


def ask_openai(question):
    create = completions()
    messages = [{"role": "system", "content": INSTRUCTIONS}, *earlier, {"role": "user", "content": question}]
    while True:
        if streaming:
            usage = {"include_usage": True}
            chunks = create(model=MODEL, messages=messages, stream=True, stream_options=usage)
            deltas = [chunk.choices[0].delta for chunk in chunks if chunk.choices]
            text, calls = "".join(delta.content or "" for delta in deltas), deltas[0].tool_calls
        else:
            reply = create(model=MODEL, messages=messages).choices[0].message
            text, calls = reply.content, reply.tool_calls
        if not calls:
            return text
        messages.append({"role": "assistant", "content": text, "tool_calls": [call.model_dump() for call in calls]})
        for call in calls:
            result = result_of(call.function.name, json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})


def ask_anthropic(question):
    from anthropic import Anthropic

    client, messages = Anthropic(), [{"role": "user", "content": question}]
    request = {"model": "claude-sonnet-4-5", "max_tokens": 100, "system": INSTRUCTIONS, "messages": messages}
    while True:
        if streaming:
            with client.messages.stream(**request) as stream:
                list(stream)
                content = stream.get_final_message().content
        else:
            content = client.messages.create(**request).content
        calls = [block for block in content if block.type == "tool_use"]
        if not calls:
            return content[0].text
        results = [{"type": "tool_result", "tool_use_id": c.id, "content": result_of(c.name, c.input)} for c in calls]
        messages += [{"role": "assistant", "content": content}, {"role": "user", "content": results}]


async def run(scenario, question):
    global streaming, earlier
    streaming, earlier = scenario == "stream", earlier_call(scenario)
    return as_agent(ask_openai if provider == "openai" else ask_anthropic)(question)


play(run, flush)
