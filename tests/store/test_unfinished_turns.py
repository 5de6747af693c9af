"""A turn that was stopped, waits or was refused by moderation does not spoil the session's next."""

import pytest

from react_agent import Agent, Limits, Refuse, events, tool
from react_agent.errors import ContentFilterError
from react_agent.testing import FakeModel
from tests.helpers.common import action, answer, last, prompt


@pytest.fixture
def sent():
    return []


@pytest.fixture
def agent_with(store, sent):
    @tool(needs_approval=True)
    def send(to: str):
        sent.append(to)

    def page():
        return "forbidden words"

    return lambda model, **options: Agent(model, tools=[send, page], store=store, **options)


def stop_at(kind, stream):
    next(event for event in stream if isinstance(event, kind))
    stream.close()


@pytest.mark.parametrize("protocol", ["react", "json", "functions"])
def test_the_model_is_told_that_a_request_was_stopped(agent_with, protocol):
    model = FakeModel(['{"action": {"name": "finish", "args": {"answer": "Noon."}}}'])
    agent = agent_with(model, protocol=protocol)
    stop_at(events.Started, agent.stream("Mail Ann.", session="s"))
    agent.run("What time is it?", session="s")
    _, first, note, second = model.requests[0].messages
    assert "Mail Ann." in first["content"] and "Mail Ann." not in second["content"]
    assert note["role"] == "assistant" and "was stopped" in note["content"]
    assert agent.read_session("s")[1] == {"role": "assistant", "content": "(stopped)"}


def test_the_messages_of_a_result_say_that_it_gave_up(agent_with):
    model = FakeModel([action("page"), "", answer("好。")])
    agent = agent_with(model)
    result = agent.run("查一下。", limits=Limits(steps=1))
    agent.run("你好吗？", history=result.messages)
    assert "没能完成" in model.requests[-1].messages[-2]["content"]


def test_a_call_that_waits_is_named_and_never_waits_twice(agent_with, sent):
    model = FakeModel(
        [action("send", to="Ann"), action("send", to="Ann"), answer("It waits."), answer("Sent.")]
    )
    agent = agent_with(model)
    first = agent.run("Mail Ann.", session="s")
    second = agent.run("Well?", session="s")
    assert 'waiting for your approval: send {"to": "Ann"}' in prompt(model.requests[1])
    assert second.status == "answered" and "already waiting" in last(model.requests[2])
    agent.resume(first, approve=True)
    assert sent == ["Ann"]


def test_a_call_can_be_made_again_once_it_is_decided_or_in_another_session(agent_with):
    agent = agent_with(
        FakeModel(
            lambda said: (
                answer("No.") if "refused" in said[-1]["content"] else action("send", to="Ann")
            )
        )
    )
    first = agent.run("Mail Ann.", session="s")
    assert agent.run("Mail Ann.", session="other").status == "needs_approval"
    agent.resume(first, approve=Refuse())
    assert agent.run("Do it after all.", session="s").status == "needs_approval"


def moderated(messages):
    if "forbidden" in str(messages):
        return ContentFilterError("Refused.")
    return action("page") if "Read" in messages[-1]["content"] else answer("Fine.")


def test_a_result_that_moderation_refused_is_not_sent_again(agent_with):
    agent = agent_with(model := FakeModel(moderated))
    with pytest.raises(ContentFilterError):
        agent.run("Read it.", session="s")
    assert [agent.run("Hello.", session="s").answer for _ in range(2)] == ["Fine.", "Fine."]
    assert len(model.requests) == 4 and "cannot be shown" in prompt(model.requests[-1])


def test_a_result_that_moderation_never_saw_is_withheld_once_it_is_refused(agent_with):
    agent = agent_with(FakeModel(moderated))
    stop_at(events.ToolResult, agent.stream("Read it.", session="s"))
    assert agent.run("Hello.", session="s").answer == "Fine."
    with pytest.raises(ContentFilterError):
        agent.run("Something forbidden.", session="s")
    assert agent.run("Hello.", session="s").answer == "Fine."
