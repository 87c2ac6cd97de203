import os
from contextlib import nullcontext

from common import (
    AFTER_A_CALL,
    CONTENT_TOOLS,
    DOCUMENTS,
    INSTRUCTIONS,
    MODE,
    MODEL,
    SITUATIONS,
    SLOW_TOOLS,
    URL,
    add,
    cancel_trip,
    get_weather,
    play,
    print_ticket,
    report_schema,
    spans,
    start_laminar,
    start_langfuse,
    start_openlit,
    start_telemetry,
)
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, ModelFallbackMiddleware, PIIMiddleware, wrap_tool_call
from langchain_core.documents import Document
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.retrievers import BaseRetriever
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from opentelemetry import trace

callbacks, flush = [], lambda: None
if MODE == "microsoft":
    from microsoft.opentelemetry import use_microsoft_opentelemetry

    # This would trace the request that fetches each question.
    options = {"urllib": {"enabled": False}}
    use_microsoft_opentelemetry(enable_sensitive_data=True, disable_metrics=True, instrumentation_options=options)
    flush = trace.get_tracer_provider().force_flush
elif MODE == "datadog":
    # The receiver stands in for Datadog's agent too.
    os.environ["DD_TRACE_AGENT_URL"] = URL
    from ddtrace import tracer
    from ddtrace.llmobs import LLMObs

    LLMObs.enable(ml_app="travel", agentless_enabled=False)
    flush = tracer.flush
elif MODE == "trulens":
    from trulens.apps.langgraph import TruGraph
    from trulens.core import TruSession

    flush = TruSession(otel_exporter="otlp", otlp_protocol="http/protobuf").force_flush
elif MODE == "laminar":
    flush = start_laminar()
elif MODE == "confident":
    import confident_trace

    confident_trace.init(api_key="", endpoint=f"{URL}/v1/traces")
    flush = confident_trace.flush
elif MODE == "langwatch":
    import langwatch

    langwatch.setup(api_key="none", endpoint_url=URL)
    flush = trace.get_tracer_provider().force_flush
else:
    start_telemetry(export=MODE not in ("langfuse", "mlflow", "monocle"))
if MODE in ("openinference", "stacked"):
    from openinference.instrumentation.langchain import LangChainInstrumentor

    LangChainInstrumentor().instrument()
if MODE == "stacked":
    from openinference.instrumentation.openai import OpenAIInstrumentor

    OpenAIInstrumentor().instrument()
if MODE == "openllmetry":
    from opentelemetry.instrumentation.langchain import LangchainInstrumentor

    LangchainInstrumentor().instrument()
if MODE == "otel":
    from opentelemetry.instrumentation.genai.langchain import LangChainInstrumentor

    LangChainInstrumentor().instrument()
if MODE == "loongsuite":
    from opentelemetry.instrumentation.langchain import LangChainInstrumentor
    from opentelemetry.instrumentation.langgraph import LangGraphInstrumentor

    LangChainInstrumentor().instrument()
    LangGraphInstrumentor().instrument()
if MODE == "splunk":
    from opentelemetry.instrumentation.langchain import LangChainInstrumentor

    LangChainInstrumentor().instrument()
if MODE == "aws":
    from amazon.opentelemetry.distro.instrumentation.langchain import LangChainInstrumentor

    LangChainInstrumentor().instrument()
if MODE == "monocle":
    from monocle_apptrace import setup_monocle_telemetry

    setup_monocle_telemetry(workflow_name="travel", span_processors=[spans])
if MODE == "langfuse":
    from langfuse.langchain import CallbackHandler

    flush = start_langfuse()
    callbacks = [CallbackHandler()]
if MODE == "azure":
    from langchain_azure_ai.callbacks.tracers import AzureAIOpenTelemetryTracer

    callbacks = [AzureAIOpenTelemetryTracer(auto_configure_azure_monitor=False)]
if MODE == "openlit":
    start_openlit()
if MODE == "traceai":
    from traceai_langchain import LangChainInstrumentor

    LangChainInstrumentor().instrument()
if MODE == "mlflow":
    import mlflow

    mlflow.langchain.autolog()
if MODE == "langsmith":
    from langchain_core.tracers.langchain import wait_for_all_tracers as flush

    os.environ.update(LANGSMITH_TRACING="true", LANGSMITH_TRACING_MODE="otel", LANGSMITH_ENDPOINT=URL)


class HelpPages(BaseRetriever):
    def _get_relevant_documents(self, query):
        return [Document(text) for text in DOCUMENTS]


def search_docs(query: str) -> str:
    """Search the help pages."""
    return " ".join(document.page_content for document in HelpPages().invoke(query))


def ask_researcher(question: str) -> str:
    """Ask the researcher."""
    return researcher.invoke({"messages": [("user", question)]})["messages"][-1].content


@wrap_tool_call
def report_errors(request, handler):
    try:
        return handler(request)
    except ValueError as error:
        return ToolMessage(str(error), tool_call_id=request.tool_call["id"], status="error")


model = ChatOpenAI(model=MODEL, stream_usage=True)
researcher = create_agent(model, [search_docs], name="researcher")
tools = [get_weather, add, ask_researcher, *SLOW_TOOLS, *CONTENT_TOOLS]
# Situations run asynchronously, which this middleware does not support.
middleware = [] if SITUATIONS else [report_errors]
agent = create_agent(model, tools, system_prompt=INSTRUCTIONS, middleware=middleware, name="travel")
recording = TruGraph(agent, app_name="travel", app_version="1") if MODE == "trulens" else nullcontext()


def run(scenario, question):
    earlier = [("user", "Hello."), ("assistant", "How can I help?")]
    state = {"messages": [*earlier, ("user", question)]}
    config = {"callbacks": callbacks, "configurable": {"thread_id": "session-1"}}
    with langwatch.trace(name="travel") if MODE == "langwatch" else recording:
        if MODE == "langwatch":
            config["callbacks"] = [langwatch.get_current_trace().get_langchain_callback()]
        if scenario == "stream":
            list(agent.stream(state, config, stream_mode="messages"))
        else:
            agent.invoke(state, config)


def agent_for(name):
    options = {"model": model, "tools": tools}
    if name.startswith("approval"):
        asks = HumanInTheLoopMiddleware({"cancel_trip": True})
        options.update(tools=[*tools, cancel_trip], middleware=[asks], checkpointer=InMemorySaver())
    if name == "structured":
        options.update(response_format=report_schema())
    if name == "direct-return":
        options.update(tools=[*tools, tool(print_ticket, return_direct=True)])
    if name == "fallback":
        options.update(model=ChatOpenAI(model="gpt-4o", max_retries=0), middleware=[ModelFallbackMiddleware(model)])
    if name == "guardrail":
        options.update(middleware=[PIIMiddleware("email", apply_to_input=False, apply_to_output=True)])
    return create_agent(system_prompt=INSTRUCTIONS, name="travel", **options)


async def run_situation(name, question):
    earlier = [("user", "Hello."), ("assistant", "How can I help?")]
    config = {"callbacks": callbacks, "configurable": {"thread_id": "session-1"}}
    if name in AFTER_A_CALL:
        asked = AIMessage("", tool_calls=[{"name": "add", "args": {"a": 2, "b": 3}, "id": "call_earlier"}])
        earlier += [("user", "Add 2 and 3."), asked, ToolMessage("5", tool_call_id="call_earlier"), ("assistant", "It is 5.")]
    if name == "step-limit":
        config["recursion_limit"] = 3
    if name.startswith("concurrent"):
        config["configurable"]["thread_id"] = name
    travel, state = agent_for(name), {"messages": [*earlier, ("user", question)]}
    if name == "stream-broken":
        return [chunk.content async for chunk, _ in travel.astream(state, config, stream_mode="messages")]
    result = await travel.ainvoke(state, config)
    if name == "approval-denied":
        result = await travel.ainvoke(Command(resume={"decisions": [{"type": "reject"}]}), config)
    return result.get("__interrupt__") or result.get("structured_response") or result["messages"][-1].content


# OpenAI's spans do not nest under LangChain's. They share a trace only inside a span of the application's own.
in_request = trace.get_tracer("web").start_as_current_span("POST /chat")
play(in_request(run) if MODE == "stacked" else run_situation if SITUATIONS else run, flush)
