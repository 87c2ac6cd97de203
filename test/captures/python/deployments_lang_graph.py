from common import INSTRUCTIONS, MODE, MODEL, spans, start_langfuse, start_telemetry
from deployments_common import SERVICE, deploy
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI

start_telemetry(export=MODE != "langfuse")
config, flush = {}, spans.force_flush
if MODE == "openinference":
    from openinference.instrumentation.langchain import LangChainInstrumentor

    LangChainInstrumentor().instrument()
elif MODE == "openllmetry":
    from opentelemetry.instrumentation.langchain import LangchainInstrumentor

    LangchainInstrumentor().instrument()
else:
    from langfuse.langchain import CallbackHandler

    flush = start_langfuse()
    config["callbacks"] = [CallbackHandler()]


def agent(tools):
    return create_agent(ChatOpenAI(model=MODEL, stream_usage=True), tools, system_prompt=INSTRUCTIONS, name=SERVICE)


async def ask(question, tools, history=()):
    messages = [*({"content": "", **message} for message in history), ("user", question)]
    return str((await agent(tools).ainvoke({"messages": messages}, config))["messages"][-1].text)


async def stream(question, tools):
    async for message, about in agent(tools).astream({"messages": [("user", question)]}, config, stream_mode="messages"):
        if about["langgraph_node"] == "model":
            yield message.text


async def over_mcp(question, url):
    from langchain.mcp import MCPAdapter

    async with MCPAdapter(url) as adapter:
        return await ask(question, await adapter.list_tools())


deploy(ask, stream, flush, over_mcp=over_mcp, stacks="openllmetry" if MODE == "openinference" else "openinference")
