"""Ragas' single-turn metrics, from ragas.metrics.collections."""

from typing import Any

from aaa_calls import Call
from aaa_making import find, make_metric, parameters_of, plain_score, unsupported
from ragas.llms.base import InstructorBaseRagasLLM
from ragas.metrics import collections

# Ragas' names for the fields of a run.
FIELDS = {
    "user_input": "input",
    "response": "answer",
    "reference": "expected",
    "retrieved_contexts": "retrieved",
    "reference_contexts": "context",
}


class Judge(InstructorBaseRagasLLM):
    def __init__(self, call: Call) -> None:
        self._call = call

    def generate(self, prompt: str, response_model: type) -> Any:
        return self._call.ask(prompt, response_model)

    async def agenerate(self, prompt: str, response_model: type) -> Any:
        return await self._call.ask_async(prompt, response_model)


def make(spec: dict[str, Any], call: Call) -> tuple[Any, bool]:
    factory = find(spec, collections)
    embeddings = parameters_of(factory).get("embeddings")
    if embeddings and embeddings.default is embeddings.empty:
        raise unsupported(spec["name"], "embeddings")
    metric, takes_judge = make_metric(factory, spec, "llm", Judge(call))
    if not hasattr(metric, "ascore") or not parameters_of(metric.ascore):
        raise unsupported(spec["name"], "an ascore method with named parameters")
    if isinstance(metric, (collections.MultiModalFaithfulness, collections.MultiModalRelevance)):
        raise unsupported(spec["name"], "a judge that sees images")
    return metric, takes_judge


def describe(metric: Any) -> dict[str, Any]:
    name, parameters = type(metric).__name__, parameters_of(metric.ascore)
    if "user_input" in parameters and "Message" in str(parameters["user_input"].annotation):
        raise unsupported(name, "a conversation in Ragas' own messages")
    # To the rubric metrics every field is optional, the answer too.
    needed = {each for each, one in parameters.items() if one.default is one.empty or each == "response"}
    if getattr(metric, "with_reference", False):
        needed.add("reference")
    if unknown := sorted(needed - FIELDS.keys()):
        raise unsupported(name, ", ".join(unknown))
    needs = sorted(FIELDS[each] for each in needed)
    return {"needs": needs, "lowerIsBetter": isinstance(metric, collections.NoiseSensitivity)}


async def score(metric: Any, fields: dict[str, Any]) -> dict[str, Any]:
    asked = parameters_of(metric.ascore)
    result = await metric.ascore(
        **{name: fields[key] for name, key in FIELDS.items() if name in asked and key in fields}
    )
    value, reason = plain_score(result.value), result.reason and str(result.reason)
    scale = getattr(metric, "allowed_values", None)
    if isinstance(value, float) and isinstance(scale, tuple) and scale != (0, 1):
        low, high = scale
        reason = f"{value:g} on a scale of {low:g} to {high:g}. {reason or ''}".strip()
        value = (value - low) / (high - low)
    # Ragas adds a trifle to its divisors, which would put a score of one half just under a threshold of 0.5.
    return {"value": round(value, 6) if isinstance(value, float) else value, "reason": reason}
