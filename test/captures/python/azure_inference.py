"""An agent written by hand on Azure AI Inference's client, inside the span of a request."""

import json

from azure.ai.inference import ChatCompletionsClient
from azure.ai.inference.models import AssistantMessage, SystemMessage, ToolMessage, UserMessage
from azure.ai.inference.tracing import AIInferenceInstrumentor
from azure.core.credentials import AzureKeyCredential
from azure.core.settings import settings
from common import INSTRUCTIONS, MODEL, URL, add, get_weather, play, start_telemetry
from opentelemetry import trace

start_telemetry()
settings.tracing_implementation = "opentelemetry"
AIInferenceInstrumentor().instrument(enable_content_recording=True)
client = ChatCompletionsClient(f"{URL}/v1", AzureKeyCredential("none"))


def result_of(function):
    try:
        return json.dumps({"get_weather": get_weather, "add": add}[function.name](**json.loads(function.arguments)))
    except ValueError as error:
        return str(error)


@trace.get_tracer("web").start_as_current_span("POST /chat")
def run(scenario, question):
    messages = [SystemMessage(INSTRUCTIONS), UserMessage(question)]
    while (reply := client.complete(model=MODEL, messages=messages).choices[0].message).tool_calls:
        messages.append(AssistantMessage(content=reply.content, tool_calls=reply.tool_calls))
        messages += [ToolMessage(result_of(call.function), tool_call_id=call.id) for call in reply.tool_calls]


play(run)
