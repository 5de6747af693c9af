"""`result.dumps()` and `Result.loads()`."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from react_agent import Agent, Model, Result, events, tool
from react_agent.errors import UsageError
from react_agent.testing import FakeModel
from tests.helpers.common import DATA, action, answer, of_kind
from tests.helpers.model_server import ModelServer

SAVED = (DATA / "saved-run-1.json").read_text(encoding="utf-8")


def refund(order_id: str) -> str:
    """Refund an order."""
    return f"退款 {order_id}"


def agent_with(*replies, **options):
    return Agent(FakeModel(list(replies)), tools=[tool(refund, needs_approval=True)], **options)


def test_a_paused_run_is_streamed_to_its_end_elsewhere():
    waiting = Result.loads(SAVED)
    assert (waiting.status, waiting.pending.args) == ("needs_approval", {"order_id": "7"})
    stream = list(agent_with(answer("Done.")).resume_stream(waiting, approve=True))
    assert [each.observation for each in of_kind(events.ToolResult, stream)] == ["退款 7"]
    done = stream[-1].result
    again = Result.loads(done.dumps().encode())
    assert (again, again.messages, again.dumps()) == (done, done.messages, done.dumps())


def test_it_holds_no_key():
    with ModelServer([answer("Hi.")]) as server:
        result = Agent(Model("openai:m", base_url=server.url, api_key="sk-hidden")).run("Hi")
    assert "hidden" not in result.dumps() and json.loads(result.dumps())["version"] == 2


def test_a_store_takes_a_run_in_catches_up_with_it_and_never_repeats_its_call(tmp_path):
    store = tmp_path / "runs.db"
    second = agent_with(action("refund", order_id="8"), store=store).resume(
        Result.loads(SAVED), approve=True
    )
    stale = agent_with(store=store).resume(Result.loads(SAVED), approve=True)
    assert stale.pending.args == {"order_id": "8"}
    third = agent_with(action("refund", order_id="9")).resume(
        Result.loads(stale.dumps()), approve=True
    )
    done = agent_with(answer("Done."), store=store).resume(
        Result.loads(third.dumps()), approve=True
    )
    assert [step.args["order_id"] for step in done.steps] == ["7", "8", "9"]
    assert agent_with(store=store).resume(second.run_id) == done


@pytest.mark.parametrize(
    "change",
    [
        {"records": [{"type": "Started"}]},
        {"records": json.loads(SAVED)["records"][-1:]},
        {"id": "../x"},
        {"history": [1]},
        {"question": 5},
        {"format": "x"},
    ],
)
def test_a_damaged_run_is_named_as_one(change):
    with pytest.raises(UsageError, match="damaged"):
        Result.loads(json.dumps(json.loads(SAVED) | change))


def test_a_newer_run_asks_for_an_upgrade():
    with pytest.raises(UsageError, match="Upgrade"):
        Result.loads(json.dumps(json.loads(SAVED) | {"version": 3, "records": "new"}))


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(
    at=st.integers(0, len(SAVED)),
    length=st.integers(1, 60),
    junk=st.sampled_from(["", "0", "null", '"', "[]"]),
)
def test_no_damage_raises_anything_else(at, length, junk):
    try:
        assert Result.loads(SAVED[:at] + junk + SAVED[at + length :]).messages
    except UsageError as error:
        assert "damaged" in str(error) or "newer" in str(error)
