import json

import claude_agent_sdk as sdk
from common import INSTRUCTIONS, MODE, add, get_weather, play, start_telemetry

start_telemetry()
env = {}
if MODE == "openinference":
    from openinference.instrumentation.claude_agent_sdk import ClaudeAgentSDKInstrumentor

    ClaudeAgentSDKInstrumentor().instrument()
else:
    env = {
        "CLAUDE_CODE_ENABLE_TELEMETRY": "1",
        "CLAUDE_CODE_ENHANCED_TELEMETRY_BETA": "1",
        "OTEL_TRACES_EXPORTER": "otlp",
        "OTEL_LOGS_EXPORTER": "otlp",
        "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf",
        "OTEL_LOG_USER_PROMPTS": "1",
        "OTEL_LOG_TOOL_DETAILS": "1",
        "OTEL_LOG_TOOL_CONTENT": "1",
    }


def served(function, schema):
    async def handler(args):
        return {"content": [{"type": "text", "text": json.dumps(function(**args))}]}

    return sdk.tool(function.__name__, function.__name__, schema)(handler)


async def run(scenario, question):
    tools = [served(get_weather, {"city": str}), served(add, {"a": int, "b": int})]
    options = sdk.ClaudeAgentOptions(
        model="claude-sonnet-4-5",
        system_prompt=INSTRUCTIONS,
        tools=[],
        mcp_servers={"travel": sdk.create_sdk_mcp_server("travel", tools=tools)},
        allowed_tools=["mcp__travel"],
        setting_sources=[],
        env=env,
    )
    async for _ in sdk.query(prompt=question, options=options):
        pass


play(run)
