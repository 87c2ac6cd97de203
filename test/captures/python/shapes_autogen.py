from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.conditions import SourceMatchTermination, TextMentionTermination
from autogen_agentchat.teams import RoundRobinGroupChat, SelectorGroupChat
from autogen_ext.models.openai import OpenAIChatCompletionClient
from common import MODEL, start_telemetry
from opentelemetry.instrumentation.openai import OpenAIInstrumentor
from shapes_common import ROLES, in_request, play_shapes

start_telemetry()
OpenAIInstrumentor().instrument()
client = OpenAIChatCompletionClient(model=MODEL)


def agent(name):
    instructions, tools, _ = ROLES[name]
    return AssistantAgent(name, client, tools=list(tools), description=instructions, system_message=instructions, max_tool_iterations=5)


async def messages_of(chat, question):
    # A team opens no span of its own, so without this each message starts a trace.
    with in_request():
        return (await chat.run(task=question)).messages


async def reviewer(question):
    chat = RoundRobinGroupChat([agent("writer"), agent("critic")], termination_condition=TextMentionTermination("APPROVE"))
    return [each.content for each in await messages_of(chat, question) if each.source == "writer"][-1]


async def team(question):
    members, done = [agent("forecaster"), agent("calculator")], SourceMatchTermination(["calculator"])
    # Otherwise the second speaker is the only choice, and the model is not asked.
    chat = SelectorGroupChat(members, client, termination_condition=done, allow_repeated_speaker=True)
    return (await messages_of(chat, question))[-1].content


play_shapes(globals())
