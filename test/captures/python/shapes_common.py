"""The roles that the shapes are built from, and the shapes as plain code for frameworks with no construct for them."""

import asyncio
import os
import sys
from collections import namedtuple
from contextlib import nullcontext
from pathlib import Path
from typing import Literal

from common import DOCUMENTS, INSTRUCTIONS, add, get_weather, play
from opentelemetry import trace
from pydantic import BaseModel

MCP_SERVER = {"command": sys.executable, "args": [str(Path(__file__).with_name("shapes_mcp_server.py"))]}
RAG_PROMPT = "Answer from these documents only.\n\n{context}\n\nQuestion: {question}"


class Route(BaseModel):
    label: Literal["forecaster", "calculator"]


class Verdict(BaseModel):
    valid: bool
    feedback: str


class Screening(BaseModel):
    safe: bool


def read_guide(city: str) -> str:
    """Read the guide to a city.

    Args:
        city: Its name.
    """
    return " ".join(f"Walk {n} starts at the harbour of {city} and follows the shore for an hour or two." for n in range(1, 9))


Role = namedtuple("Role", "instructions tools schema", defaults=[(), None])
ROLES = {
    "travel": Role(INSTRUCTIONS, [get_weather, add, read_guide]),
    "classifier": Role("You pick the specialist for a request.", schema=Route),
    "forecaster": Role("You look up the weather.", [get_weather]),
    "calculator": Role("You do the sums.", [add]),
    "editor": Role("You turn notes into a reply."),
    "writer": Role("You write one line, and revise it on feedback.", [get_weather]),
    "critic": Role("You judge a draft.", schema=Verdict),
    "guard": Role("You screen requests.", schema=Screening),
    "rewriter": Role("You rewrite a question as a search query."),
    "titler": Role("You give a conversation a short title."),
    "summarizer": Role("You summarize a conversation."),
    "supervisor": Role("You share the work among your team."),
}


async def router(ask, question):
    return await ask((await ask("classifier", question)).label, question)


async def pipeline(ask, question):
    return await ask("editor", await ask("forecaster", question))


async def fan_out(ask, question):
    return await ask("editor", "\n".join(await asyncio.gather(ask("forecaster", question), ask("calculator", question))))


async def reviewer(ask, question):
    draft = await ask("writer", question)
    while not (verdict := await ask("critic", draft)).valid:
        draft = await ask("writer", f"{question}\nDraft: {draft}\nFeedback: {verdict.feedback}")
    return draft


async def rag(ask, question):
    query = await ask("rewriter", question)
    found = [text for text in DOCUMENTS if query.split()[0] in text.lower()]
    return await ask("editor", RAG_PROMPT.format(context="\n".join(found), question=question))


async def after_answer(ask, question):
    answer = await ask("travel", question)
    await ask("titler", f"User: {question}\nAssistant: {answer}")
    return answer


def in_request():
    route = {"http.request.method": "POST", "http.route": "/chat"}
    return trace.get_tracer("web").start_as_current_span("POST /chat", kind=trace.SpanKind.SERVER, attributes=route)


def play_shapes(app, flush=lambda: None):
    """Calls the function in `app` that is named after each shape, and prints its result to check the truth against."""

    async def run(shape, question):
        name = shape.replace("-", "_")
        if shape in os.environ["COMPOSED"].split():
            with in_request(), app.get("as_one_workflow", nullcontext)(shape):
                got = await globals()[name](app["ask"], question)
        else:
            got = await app[name](question.split("\n") if shape == "follow-up" else question)
        print(f"{shape} got {got!r}", flush=True)

    play(run, flush)
