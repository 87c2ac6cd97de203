import features_common as features
from common import INSTRUCTIONS, add, get_weather
from features_common import API, LIBRARY, MODEL, instrument, play, run_sql
from langchain.agents import create_agent
from langchain_core.messages import HumanMessage, SystemMessage

flush = instrument(
    {
        "openinference": "openinference.instrumentation.langchain:LangChainInstrumentor",
        "openllmetry": "opentelemetry.instrumentation.langchain:LangchainInstrumentor",
        "otel": "opentelemetry.instrumentation.genai.langchain:LangChainInstrumentor",
    }
)
config = {}
if LIBRARY == "langfuse":
    from langfuse.langchain import CallbackHandler

    config["callbacks"] = [CallbackHandler()]
if LIBRARY == "mlflow":
    import mlflow

    mlflow.langchain.autolog()


def on_responses(scenario):
    from langchain_openai import ChatOpenAI, custom_tool

    options = {"thinking": {"reasoning": features.REASONING}, "previous-response": {"use_previous_response_id": True}}
    model = ChatOpenAI(model=MODEL, use_responses_api=True, **options.get(scenario, {}))
    return model, custom_tool(run_sql) if scenario == "custom-tool" else features.RESPONSES_TOOLS.get(scenario)


def on_anthropic(scenario):
    from langchain_anthropic import ChatAnthropic

    options = {"thinking": {"thinking": features.THINKING}, "hosted-mcp": features.ANTHROPIC_MCP}
    model = ChatAnthropic(model=MODEL, max_tokens=2000, **options.get(scenario, {}))
    return model, features.ANTHROPIC_TOOLS.get(scenario)


def run(scenario, question):
    model, own = (on_responses if API == "responses" else on_anthropic)(scenario.removesuffix("-stream"))
    system = SystemMessage(features.CACHED_INSTRUCTIONS if scenario == "cache-write" else INSTRUCTIONS)
    agent = create_agent(model, [own] if own else [get_weather, add], system_prompt=system, name="travel")
    picture = {"type": "image", "base64": features.PNG_BASE64, "mime_type": "image/png"}
    state = {"messages": [HumanMessage([{"type": "text", "text": question}, picture] if scenario == "image" else question)]}
    if scenario == "thinking-stream":
        *_, (_, result) = agent.stream(state, config, stream_mode=["messages", "values"])
    else:
        result = agent.invoke(state, config)
    return str(result["messages"][-1].text)


play(run, flush)
