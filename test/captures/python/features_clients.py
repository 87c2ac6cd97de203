"""A loop written by hand on each provider's own client, inside the span of a request."""

import json

import features_common as features
from common import INSTRUCTIONS, add, get_weather
from features_common import API, LIBRARY, MODEL, instrument, play, run_sql
from opentelemetry import trace

INSTRUMENTORS = {
    "responses": {
        "openinference": "openinference.instrumentation.openai:OpenAIInstrumentor",
        "openllmetry": "opentelemetry.instrumentation.openai:OpenAIInstrumentor",
        "otel": "opentelemetry.instrumentation.genai.openai:OpenAIInstrumentor",
    },
    "anthropic": {
        "openinference": "openinference.instrumentation.anthropic:AnthropicInstrumentor",
        "openllmetry": "opentelemetry.instrumentation.anthropic:AnthropicInstrumentor",
        "otel": "opentelemetry.instrumentation.genai.anthropic:AnthropicInstrumentor",
    },
    "gemini": {
        "openinference": "openinference.instrumentation.google_genai:GoogleGenAIInstrumentor",
        "openllmetry": "opentelemetry.instrumentation.google_generativeai:GoogleGenerativeAiInstrumentor",
        "otel": "opentelemetry.instrumentation.google_genai:GoogleGenAiSdkInstrumentor",
    },
}
flush = instrument(INSTRUMENTORS[API])
in_request = trace.get_tracer("web").start_as_current_span("POST /chat")
if LIBRARY == "langfuse":
    import langfuse.openai

    # Langfuse exports no spans of other tracers.
    in_request = langfuse.observe(name="travel", capture_input=False, capture_output=False)

TOOLS = {"get_weather": get_weather, "add": add}
SCHEMA = {"type": "object"}


def output_of(call):
    if call.type == "custom_tool_call":
        return {"type": "custom_tool_call_output", "call_id": call.call_id, "output": run_sql(call.input)}
    output = json.dumps(TOOLS[call.name](**json.loads(call.arguments)))
    return {"type": "function_call_output", "call_id": call.call_id, "output": output}


def ask_responses(scenario, question):
    from openai import OpenAI

    functions = [{"type": "function", "name": name, "parameters": SCHEMA, "strict": False} for name in TOOLS]
    own = features.RESPONSES_TOOLS.get(scenario)
    request = {"model": MODEL, "instructions": INSTRUCTIONS, "tools": [own] if own else functions}
    if scenario.startswith("thinking"):
        request["reasoning"] = features.REASONING
    client, items = OpenAI(), features.responses_input(scenario, question)
    while True:
        if scenario == "thinking-stream":
            reply = list(client.responses.create(**request, input=items, stream=True))[-1].response
        else:
            reply = client.responses.create(**request, input=items)
        outputs = [output_of(item) for item in reply.output if item.type in ("function_call", "custom_tool_call")]
        if not outputs:
            return reply.output_text
        if scenario == "previous-response":
            request["previous_response_id"], items = reply.id, outputs
        else:
            items = [*items, *(item.to_dict() for item in reply.output), *outputs]


def ask_anthropic(scenario, question):
    from anthropic import Anthropic

    functions = [{"name": name, "input_schema": SCHEMA} for name in TOOLS]
    own = features.ANTHROPIC_TOOLS.get(scenario)
    request = {"model": MODEL, "max_tokens": 2000, "system": INSTRUCTIONS, "tools": [own] if own else functions}
    client, content = Anthropic(), question
    if scenario == "hosted-mcp":
        client = client.beta
        request.update(features.ANTHROPIC_MCP)
    if scenario.startswith("thinking"):
        request["thinking"] = features.THINKING
    if scenario == "cache-write":
        request["system"] = features.CACHED_INSTRUCTIONS
    if scenario == "image":
        source = {"type": "base64", "media_type": "image/png", "data": features.PNG_BASE64}
        content = [{"type": "text", "text": question}, {"type": "image", "source": source}]
    messages = [{"role": "user", "content": content}]
    while True:
        if scenario == "thinking-stream":
            with client.messages.stream(**request, messages=messages) as stream:
                list(stream)
                blocks = stream.get_final_message().content
        else:
            blocks = client.messages.create(**request, messages=messages).content
        results = [
            {"type": "tool_result", "tool_use_id": block.id, "content": json.dumps(TOOLS[block.name](**block.input))}
            for block in blocks
            if block.type == "tool_use"
        ]
        if not results:
            return "".join(block.text for block in blocks if block.type == "text")
        messages = [*messages, {"role": "assistant", "content": blocks}, {"role": "user", "content": results}]


def ask_gemini(scenario, question):
    from google.genai import Client, types

    own = {"hosted-search": types.Tool(google_search={}), "hosted-code": types.Tool(code_execution={})}
    config = types.GenerateContentConfig(system_instruction=INSTRUCTIONS, tools=[own.get(scenario, get_weather)])
    if scenario.startswith("thinking"):
        config.thinking_config = types.ThinkingConfig(include_thoughts=True)
    client = Client()
    chat = client.chats.create(model=MODEL, config=config)
    if scenario == "thinking-stream":
        return "".join(chunk.text or "" for chunk in chat.send_message_stream(question))
    picture = types.Part.from_bytes(data=features.PNG, mime_type="image/png")
    return chat.send_message([question, picture] if scenario == "image" else question).text


play(in_request({"responses": ask_responses, "anthropic": ask_anthropic, "gemini": ask_gemini}[API]), flush)
