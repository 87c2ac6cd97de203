"""PYTHONPATH=dist/python inspect eval examples/adapters/capitals.py --model none"""

from aaa_inspect import aaa_solver
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import includes


@task
def capitals() -> Task:
    return Task(
        dataset=[
            Sample(input="What is the capital of France?", target="Paris"),
            Sample(input="What is the capital of Norway?", target="Oslo"),
        ],
        solver=aaa_solver("agent.mjs", budget={"maxSteps": 5}),
        scorer=includes(),
    )
