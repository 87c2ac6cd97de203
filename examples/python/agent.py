"""A support agent on Pydantic AI. Its model is a stand-in, so the example needs no key."""

import re

from pydantic_ai import Agent
from pydantic_ai.messages import ModelMessage, ModelResponse, TextPart, ToolCallPart, ToolReturnPart
from pydantic_ai.models.function import AgentInfo, FunctionModel

try:
    from aaa_eval import replayable
except ImportError:  # It exists only while a suite runs.

    def replayable(tool):
        return tool


def stand_in(messages: list[ModelMessage], _info: AgentInfo) -> ModelResponse:
    last = messages[-1].parts[-1]
    if isinstance(last, ToolReturnPart):
        return ModelResponse([TextPart(f"Done: {last.content}.")])
    if order := re.search(r"refund order (\d+)", last.content, re.IGNORECASE):
        return ModelResponse([ToolCallPart("refund", {"order": int(order[1])})])
    return ModelResponse([TextPart("Which order is it about?")])


Agent.instrument_all()
agent = Agent(FunctionModel(stand_in), name="support")


@agent.tool_plain
@replayable
def refund(order: int, reason: str = "unwanted") -> str:
    """Pays an order back."""
    raise RuntimeError("This is where real money would move.")


async def answer(task: str) -> str:
    return (await agent.run(task)).output
