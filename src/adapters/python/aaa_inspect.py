"""An Inspect AI solver that has an aaa-eval agent answer each sample."""

import contextlib
import json
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import anyio
from inspect_ai.model import ModelOutput, ModelUsage
from inspect_ai.solver import Generate, Solver, TaskState, solver

PROGRAM = Path(__file__).resolve().parent.parent / "inspect-sample.js"
LAST_WORDS = 2000


@solver
def aaa_solver(
    setup: str,
    *,
    make_input: Callable[[str], dict[str, Any]] | None = None,
    extract: Callable[[Any], str] | None = None,
    budget: dict[str, float] | None = None,
    node: str = "node",
) -> Solver:
    """Runs the agent once for each sample, in a new Node process, and makes its answer the model's output.

    Args:
        setup: A JavaScript or TypeScript file. Its default export is an agent, `{ agent, engine, close }`, or a
            function that returns one of these.
        make_input: Turns the user's message into the agent's input. The default gives `{"task": text}`.
        extract: Turns what the agent returned into the answer.
        budget: Limits on each run, such as `{"maxSteps": 10}`.
        node: The Node executable.
    """
    file = Path(setup).resolve()
    if not file.is_file():
        raise FileNotFoundError(f"There is no file at {file}. Check the path given to aaa_solver.")

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        # The messages, and not the sample's input, hold what earlier solvers have made of the prompt.
        prompt = state.user_prompt
        earlier = [message for message in state.messages if message is not prompt and message.role != "tool"]
        if not isinstance(prompt.content, str) and any(part.type != "text" for part in prompt.content):
            raise ValueError("aaa_solver can give an agent only text, and this sample holds other content.")
        sample = {
            "file": str(file),
            "input": make_input(prompt.text) if make_input else prompt.text,
            "history": [{"role": message.role, "content": message.text} for message in earlier],
            "metadata": {"aaa_case": str(state.sample_id), "aaa_repeat": state.epoch - 1},
        }
        run = await run_sample(node, {**sample, "budget": budget} if budget else sample)
        state.output = output_of(run, extract)
        state.messages.append(state.output.message)
        state.metadata["aaa"] = {key: run[key] for key in ("runId", "outcome", "error", "usage")}
        return state

    return solve


def output_of(run: dict[str, Any], extract: Callable[[Any], str] | None) -> ModelOutput:
    # An error here would take the sample out of Inspect's accuracy. An empty answer counts against it.
    if run["outcome"] != "success":
        output = ModelOutput.from_content("aaa", "", stop_reason="unknown", error=f"{run['outcome']}: {run['error']}")
    else:
        output = ModelOutput.from_content("aaa", extract(run["output"]) if extract else run["answer"] or "")
    read, written = run["usage"]["inputTokens"], run["usage"]["outputTokens"]
    if read is not None and written is not None:
        output.usage = ModelUsage(input_tokens=read, output_tokens=written, total_tokens=read + written)
    return output


async def run_sample(node: str, sample: dict[str, Any]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory(prefix="aaa-inspect-") as folder:
        result = Path(folder, "result.json")
        request = json.dumps({**sample, "resultFile": str(result)}).encode() + b"\n"
        try:
            process = await anyio.open_process([node, str(PROGRAM)], stderr=subprocess.STDOUT)
        except OSError as error:
            raise RuntimeError(f"Cannot run {node}. Install Node 20 or later, or give aaa_solver its path.") from error
        printed = b""
        # Leaving the block closes the input, which ends the process. A cancelled sample's process is killed.
        async with process:
            with contextlib.suppress(anyio.BrokenResourceError, ConnectionError):
                await process.stdin.send(request)
            async for chunk in process.stdout:
                printed = (printed + chunk)[-LAST_WORDS:]
        if not result.exists():
            words = printed.decode(errors="replace")
            raise RuntimeError(f"The agent's process ended with status {process.returncode} and no answer. {words}")
        run = json.loads(result.read_bytes())
    if "problem" in run:
        raise RuntimeError(run["problem"])
    return run
