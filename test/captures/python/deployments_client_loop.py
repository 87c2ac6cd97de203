"""An agent written by hand on OpenAI's client. Under OpenInference only the model calls have spans."""

import inspect
import json

from common import INSTRUCTIONS, MODE, MODEL, URL, start_telemetry
from deployments_common import SERVICE, deploy, stack
from openai import AsyncOpenAI

as_agent = as_tool = lambda function: function
if "openllmetry" in MODE:
    from traceloop.sdk import Traceloop
    from traceloop.sdk.decorators import agent, tool

    Traceloop.init(app_name=SERVICE, api_endpoint=URL, disable_batch=True, telemetry_enabled=False)
    as_agent, as_tool = agent(name=SERVICE), tool()
else:
    start_telemetry()
    stack("openinference")


def definition(function):
    kinds = {name: "integer" if each.annotation is int else "string" for name, each in inspect.signature(function).parameters.items()}
    parameters = {"type": "object", "properties": {name: {"type": kind} for name, kind in kinds.items()}}
    return {"type": "function", "function": {"name": function.__name__, "parameters": parameters}}


async def pieces(question, tools, history=(), streaming=False):
    create, by_name = AsyncOpenAI().chat.completions.create, {each.__name__: as_tool(each) for each in tools}
    messages = [{"role": "system", "content": INSTRUCTIONS}, *history, {"role": "user", "content": question}]
    request = {"model": MODEL, "messages": messages, "tools": list(map(definition, tools))}
    while True:
        calls = []
        if streaming:
            async for chunk in await create(**request, stream=True, stream_options={"include_usage": True}):
                for choice in chunk.choices:
                    calls += choice.delta.tool_calls or []
                    yield choice.delta.content or ""
        else:
            reply = (await create(**request)).choices[0].message
            calls += reply.tool_calls or []
            yield reply.content or ""
        if not calls:
            return
        messages.append({"role": "assistant", "tool_calls": [call.model_dump() for call in calls]})
        for call in calls:
            result = by_name[call.function.name](**json.loads(call.function.arguments))
            result = await result if inspect.isawaitable(result) else result
            messages.append({"role": "tool", "tool_call_id": call.id, "content": json.dumps(result)})


async def ask(question, tools, history=()):
    # The decorator records its function's arguments, so that takes only the question.
    async def answer(question):
        return "".join([piece async for piece in pieces(question, tools, history)])

    return await as_agent(answer)(question)


def stream(question, tools):
    async def answer(question):
        async for piece in pieces(question, tools, streaming=True):
            yield piece

    return as_agent(answer)(question)


deploy(ask, stream)
