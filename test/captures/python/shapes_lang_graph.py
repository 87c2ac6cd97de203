import operator
import os
from typing import Annotated, TypedDict

from common import DOCUMENTS, MODE, MODEL, URL, spans, start_langfuse, start_telemetry
from fastmcp.client.transports import StdioTransport
from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware, after_agent, before_agent
from langchain.mcp import MCPAdapter
from langchain_core.documents import Document
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.retrievers import BaseRetriever
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, StateGraph
from langgraph_supervisor import create_supervisor
from shapes_common import MCP_SERVER, RAG_PROMPT, ROLES, play_shapes

start_telemetry(export=MODE != "langfuse")
config, flush = {"configurable": {"thread_id": "session-1"}}, spans.force_flush
if MODE == "openinference":
    from openinference.instrumentation.langchain import LangChainInstrumentor

    LangChainInstrumentor().instrument()
elif MODE == "openllmetry":
    from opentelemetry.instrumentation.langchain import LangchainInstrumentor

    LangchainInstrumentor().instrument()
elif MODE == "langsmith":
    from langchain_core.tracers.langchain import wait_for_all_tracers as flush

    os.environ.update(LANGSMITH_TRACING="true", LANGSMITH_TRACING_MODE="otel", LANGSMITH_ENDPOINT=URL)
else:
    from langfuse.langchain import CallbackHandler

    flush = start_langfuse()
    config["callbacks"] = [CallbackHandler()]

model = ChatOpenAI(model=MODEL)


class State(TypedDict, total=False):
    question: str
    label: str
    notes: Annotated[list, operator.add]
    query: str
    documents: list
    answer: str
    valid: bool
    feedback: str


class HelpPages(BaseRetriever):
    def _get_relevant_documents(self, query):
        return [Document(text) for text in DOCUMENTS]


def agent(name, **options):
    return create_agent(model, **{"tools": ROLES[name].tools, **options}, system_prompt=ROLES[name].instructions, name=name)


def ask(name, prompt):
    """A step without tools is a bare model call."""
    instructions, tools, schema = ROLES[name]
    if tools:
        return agent(name).invoke({"messages": [("user", prompt)]})["messages"][-1].content
    messages = [("system", instructions), ("user", prompt)]
    return model.with_structured_output(schema).invoke(messages) if schema else model.invoke(messages).content


def graph_of(**nodes):
    graph = StateGraph(State)
    for name, node in nodes.items():
        graph.add_node(name, node)
    return graph


def answer_of(graph, question):
    return graph.compile().invoke({"question": question}, config)["answer"]


async def chat(graph, question):
    return (await graph.ainvoke({"messages": [{"role": "user", "content": question}]}, config))["messages"][-1].content


def noting(name):
    return lambda state: {"notes": [ask(name, state["question"])]}


def edit(state):
    return {"answer": ask("editor", "\n".join(state["notes"]))}


async def router(question):
    graph = graph_of(
        classify=lambda state: {"label": ask("classifier", state["question"]).label},
        forecaster=lambda state: {"answer": ask("forecaster", state["question"])},
        calculator=lambda state: {"answer": ask("calculator", state["question"])},
    )
    return answer_of(graph.add_edge(START, "classify").add_conditional_edges("classify", lambda state: state["label"]), question)


async def pipeline(question):
    graph = graph_of(research=noting("forecaster"), write=edit)
    return answer_of(graph.add_edge(START, "research").add_edge("research", "write"), question)


async def fan_out(question):
    graph = graph_of(weather=noting("forecaster"), sums=noting("calculator"), merge=edit)
    return answer_of(graph.add_edge(START, "weather").add_edge(START, "sums").add_edge(["weather", "sums"], "merge"), question)


async def reviewer(question):
    graph = graph_of(
        write=lambda state: {"answer": ask("writer", f"{state['question']} {state.get('feedback', '')}".strip())},
        review=lambda state: ask("critic", state["answer"]).model_dump(),
    )
    graph.add_edge(START, "write").add_edge("write", "review")
    return answer_of(graph.add_conditional_edges("review", lambda state: END if state["valid"] else "write"), question)


async def rag(question):
    def rewrite(state):
        return {"query": ask("rewriter", state["question"])}

    def retrieve(state):
        return {"documents": HelpPages().invoke(state["query"])}

    def generate(state):
        context = "\n".join(document.page_content for document in state["documents"])
        chain = ChatPromptTemplate.from_template(RAG_PROMPT) | model
        return {"answer": chain.invoke({"context": context, "question": state["question"]}).content}

    return answer_of(StateGraph(State).add_sequence([rewrite, retrieve, generate]).add_edge(START, "rewrite"), question)


async def input_guard(question):
    @before_agent(can_jump_to=["end"])
    def screen(state, runtime):
        return None if ask("guard", state["messages"][-1].content).safe else {"jump_to": "end"}

    return await chat(agent("travel", middleware=[screen]), question)


async def after_answer(question):
    @after_agent
    def write_title(state, runtime):
        ask("titler", f"User: {question}\nAssistant: {state['messages'][-1].content}")

    return await chat(agent("travel", middleware=[write_title]), question)


async def follow_up(questions):
    travel = agent("travel", checkpointer=InMemorySaver())
    return [await chat(travel, question) for question in questions]


async def compaction(question):
    summarize = SummarizationMiddleware(model, trigger=("messages", 5), keep=("messages", 2))
    return await chat(agent("travel", middleware=[summarize]), question)


async def mcp(question):
    async with MCPAdapter(StdioTransport(**MCP_SERVER)) as adapter:
        return await chat(agent("travel", tools=await adapter.list_tools()), question)


async def team(question):
    members = [agent("forecaster"), agent("calculator")]
    return await chat(create_supervisor(members, model=model, prompt=ROLES["supervisor"].instructions).compile(), question)


async def cut(question):
    return await chat(agent("travel"), question)


play_shapes(globals(), flush)
