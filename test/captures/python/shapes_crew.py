import asyncio

from common import MODEL, start_telemetry
from crewai import LLM, Agent, Crew, Process, Task
from crewai.flow import flow
from crewai.tools import tool
from openinference.instrumentation.crewai import CrewAIInstrumentor
from openinference.instrumentation.openai import OpenAIInstrumentor
from shapes_common import ROLES, Route, play_shapes

start_telemetry()
CrewAIInstrumentor().instrument()
OpenAIInstrumentor().instrument()


def agent(name):
    return Agent(role=name, goal="Help.", backstory=ROLES[name].instructions, llm=MODEL, tools=list(map(tool, ROLES[name].tools)))


def task(name, description="{question}", **options):
    return Task(description=description, expected_output="One sentence.", agent=name and agent(name), **options)


async def kick_off(question, *tasks, **options):
    crew = Crew(name="travel", tasks=list(tasks), **{"agents": [each.agent for each in tasks], **options})
    return (await asyncio.to_thread(crew.kickoff, {"question": question})).raw


class Triage(flow.Flow):
    @flow.start()
    def classify(self):
        messages = [{"role": "system", "content": ROLES["classifier"].instructions}, {"role": "user", "content": self.state["question"]}]
        return LLM(model=MODEL).call(messages, response_model=Route)

    @flow.router(classify)
    def pick(self, route):
        return route.label

    @flow.listen("forecaster")
    async def forecast(self):
        return await kick_off(self.state["question"], task("forecaster"))

    @flow.listen("calculator")
    async def calculate(self):
        return await kick_off(self.state["question"], task("calculator"))


async def router(question):
    return await asyncio.to_thread(Triage().kickoff, {"question": question})


async def pipeline(question):
    return await kick_off(question, task("forecaster", "Find the facts for: {question}"), task("editor", "Write the reply."))


async def fan_out(question):
    branches = [task(name, async_execution=True) for name in ("forecaster", "calculator")]
    return await kick_off(question, *branches, task("editor", "Merge the findings.", context=branches))


async def reviewer(question):
    # A guardrail given in words is judged by a model, whose feedback goes back to the writer.
    return await kick_off(question, task("writer", guardrail="The line gives the temperature."))


async def team(question):
    members = [agent("forecaster"), agent("calculator")]
    return await kick_off(question, task(None), agents=members, process=Process.hierarchical, manager_llm=MODEL)


async def cut(question):
    return await kick_off(question, task("travel"))


play_shapes(globals())
