"""`session=`: a conversation that the store keeps."""

import asyncio
import pickle
import re
import shutil
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest

from react_agent import Agent, Limits, Result, events, tool
from react_agent.errors import ContentFilterError, RunBusyError, UsageError
from react_agent.run.history import without_own_fields
from react_agent.run.result import run_of
from react_agent.store.listing import RunQuery
from react_agent.testing import FakeModel
from react_agent.tools import recall, remember
from tests.helpers.common import DATA, action, answer, eventually, latest, of_kind, prompt


def look(order_id: str) -> str:
    """Look up an order."""
    return f"Order {order_id} is a kettle."


def said(agent, session):
    return [(each["role"], each["content"]) for each in agent.read_session(session)]


def test_a_later_agent_goes_on_with_the_calls_too_and_no_other_session_sees_them(driver, store):
    first = Agent(
        FakeModel([action("look", order_id="7"), answer("Found.")]), tools=[look], store=store
    )
    driver.run(first, "What is 7?", session="ann")
    model = FakeModel([answer("Yes.")] * 3)
    agent = Agent(model, tools=[look], store=store)
    results = [driver.run(agent, "Sure?", session=name) for name in ("ann", "Ann", None)]
    assert ["7 is a kettle" in prompt(request) for request in model.requests] == [
        True,
        False,
        False,
    ]
    assert agent.read_session("ann") == results[0].messages
    assert [role for role, _ in said(agent, "ann")] == [
        "user",
        "assistant",
        "tool",
        "assistant",
        "user",
        "assistant",
    ]


def test_memories_belong_to_their_session_and_are_deleted_with_it(store):
    def recalled(session):
        model = FakeModel([action("recall"), answer("Done.")])
        return (
            Agent(model, tools=[recall], store=store)
            .run("Recall.", session=session)
            .steps[0]
            .observation
        )

    for session, fact in (("ann", "Likes owls."), ("bo", "Likes owls."), (None, "Likes bats.")):
        helper = Agent(
            FakeModel([action("remember", text=fact), answer("Done.")]), tools=[remember]
        )
        model = FakeModel([action("helper", task="Note it."), answer("Done.")])
        agent = Agent(model, tools=[helper.as_tool("helper", "Notes.")], store=store)
        agent.run("Note it.", session=session)
    agent.delete_session("bo")
    assert agent.read_session("bo") == [] and agent.read_session("ann")
    found = {session: recalled(session) for session in ("ann", "bo", None)}
    assert {name: ("owls" in text, "bats" in text) for name, text in found.items()} == {
        "ann": (True, False),
        "bo": (False, False),
        None: (False, True),
    }


def counting(messages):
    return answer(f"Turn {sum(each['role'] == 'user' for each in messages)}")


def test_runs_at_once_take_turns(store):
    agent = Agent(FakeModel(counting, chunk_size=1), store=store)

    async def several():
        return await asyncio.gather(*(agent.arun("Next.", session="s") for _ in range(4)))

    with ThreadPoolExecutor(4) as pool:
        for _ in range(4):
            pool.submit(Agent(agent.model, store=store).run, "Next.", session="s")
        asyncio.run(several())
    assert [text for role, text in said(agent, "s") if role == "assistant"] == [
        f"Turn {n}" for n in range(1, 9)
    ]


def test_other_sessions_do_not_wait(store):
    both = threading.Barrier(2, timeout=20)
    agent = Agent(FakeModel(lambda _: answer(both.wait())), store=store)
    with ThreadPoolExecutor(2) as pool:
        assert {
            each.answer for each in pool.map(lambda name: agent.run("Hi", session=name), "ab")
        } == {
            "0",
            "1",
        }


def test_the_wait_for_a_turn_ends_and_a_stopped_run_gives_its_turn_up(store):
    agent = Agent(FakeModel(counting), store=store)
    stream = agent.stream("First.", session="s")
    next(stream)
    with pytest.raises(RunBusyError, match="this session"):
        agent.run("Second.", session="s", limits=Limits(seconds=0.1))
    with pytest.raises(RunBusyError):
        agent.delete_session("s")
    stream.close()
    for event in agent.stream("Third.", session="s"):
        if isinstance(event, events.Finished):
            agent.run("Fourth.", session="s")
    assert [text for role, text in said(agent, "s") if role == "user"] == [
        "First.",
        "Third.",
        "Fourth.",
    ]


def test_a_question_that_a_service_refused_does_not_spoil_the_session(store):
    model = FakeModel([ContentFilterError("No."), answer("Hello.")])
    agent = Agent(model, store=store)
    with pytest.raises(ContentFilterError):
        agent.run("Something rude.", session="s")
    agent.run("Hi.", session="s")
    assert "rude" not in prompt(model.requests[1])


def test_a_call_that_was_cut_short_is_in_the_next_turn(store):
    def pay() -> str:
        raise KeyboardInterrupt

    model = FakeModel([action("pay"), answer("It may have.")])
    agent = Agent(model, tools=[pay], store=store)
    with pytest.raises(KeyboardInterrupt):
        agent.run("Pay.", session="s")
    agent.run("Did it go through?", session="s")
    assert "may or may not" in prompt(model.requests[1])


def test_a_paused_run_keeps_its_place_and_only_its_session_resumes_it(store):
    model = FakeModel(
        [answer("Hi."), action("look", order_id="7"), answer("Soon."), answer("A kettle.")]
    )
    agent = Agent(model, tools=[tool(look, needs_approval=True)], store=store)
    agent.run("I am Ann.", session="ann")
    waiting = agent.run("What is 7?", session="ann")
    agent.run("When?", session="ann")
    for run in (None, waiting, waiting.run_id):
        with pytest.raises(UsageError, match="This session has no"):
            agent.resume(run, approve=True, session="bo")
    assert agent.resume(approve=True, session="ann").answer == "A kettle."
    assert "I am Ann." in prompt(model.requests[-1]) and "When?" not in prompt(model.requests[-1])
    assert [text for _, text in said(agent, "ann")][-3:] == ["A kettle.", "When?", "Soon."]


def test_a_run_travels_with_its_conversation(store, tmp_path):
    model = FakeModel([answer("Hi."), action("look", order_id="7"), answer("A kettle.")])
    here, there = (
        Agent(model, tools=[tool(look, needs_approval=True)], store=path)
        for path in (store, tmp_path / "b.db")
    )
    here.run("I am Ann.", session="ann")
    there.resume(Result.loads(here.run("What is 7?", session="ann").dumps()), approve=True)
    assert "I am Ann." in prompt(model.requests[-1])
    assert said(there, "ann")[-1] == ("assistant", "A kettle.")


def test_space_is_linear(tmp_path):
    def size(turns):
        agent = Agent(FakeModel(lambda _: answer("Yes. " * 200)), store=tmp_path / f"{turns}.db")
        for n in range(turns):
            agent.run(f"Question {n}. " * 100, session="s")
        agent.store.close()
        return (tmp_path / f"{turns}.db").stat().st_size

    assert size(60) < 3.3 * size(20)


def test_memories_of_an_older_journal_are_kept_for_runs_with_no_session(tmp_path):
    path = shutil.copy(DATA / "journal-2.db", tmp_path)
    connection = sqlite3.connect(path)
    with connection:
        connection.execute("INSERT INTO memories (text, saved) VALUES ('Likes owls.', 1e9)")
    connection.close()
    agent = Agent(FakeModel([action("recall"), answer("Done.")]), tools=[recall], store=path)
    assert "Likes owls." in agent.run("Recall.").steps[0].observation


def test_mistakes_are_named(store):
    agent = Agent(FakeModel([]), store=store)
    with pytest.raises(UsageError, match="store="):
        Agent(FakeModel([])).run("Hi", session="s")
    with pytest.raises(UsageError, match="not both"):
        agent.run("Hi", session="s", history=[{"role": "user", "content": "a"}])
    with pytest.raises(UsageError, match="read_session"):
        agent.decide("Hi", session="s")
    for name in ("", 42, "x" * 501, "\ud800"):
        with pytest.raises(UsageError, match="session must be a name"):
            agent.run("Hi", session=name)


def test_a_task_that_is_cancelled_as_it_starts_leaves_no_run_locked(store):
    agent = Agent(FakeModel(counting), store=store)

    async def cancel_each():
        for turns in range(1, 30):
            task = asyncio.create_task(agent.arun("Hi.", session="s"))
            for _ in range(turns):
                await asyncio.sleep(0.0002 * (turns % 2))
            task.cancel()
            await asyncio.wait([task])

    asyncio.run(cancel_each())
    agent.run("Still there?", session="s", limits=Limits(seconds=20))
    assert eventually(
        lambda: (runs := agent.store.runs(RunQuery())) and all(r.status != "running" for r in runs)
    )


def test_runs_that_waited_side_by_side_leave_no_id_twice(store):
    model = FakeModel([action("look", order_id="7")] * 2 + [answer("Done.")] * 2)
    agent = Agent(model, tools=[tool(look, needs_approval=True)], store=store)
    for waiting in [agent.run("What is 7?", session="s") for _ in range(2)]:
        agent.resume(waiting, approve=True)
    messages = agent.read_session("s")
    ids = [call["id"] for each in messages for call in each.get("tool_calls", ())]
    assert (
        ids == [each["tool_call_id"] for each in messages if each["role"] == "tool"]
        and len(set(ids)) == 2
    )


def test_a_photo_does_not_push_out_the_turns_before_it(store):
    model = FakeModel(counting)
    agent = Agent(model, store=store)
    photo = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 3_000_000}}
    assert [agent.run(each, session="s").answer for each in ("Hi.", [photo], "Well?")][
        -1
    ] == "Turn 3"


def test_only_the_turns_that_a_prompt_could_hold_are_loaded_and_none_is_lost(store):
    def model(messages):
        is_asked = latest(messages).startswith("Question")
        return action("look", order_id=str(len(messages))) if is_asked else answer("Fine. " * 20)

    agent = Agent(FakeModel(model, context=600), tools=[look], store=store)
    streams = [list(agent.stream(f"Turn {n}?", session="s")) for n in range(30)]
    result = streams[-1][-1].result
    assert len(run_of(result).history) < 4 * 15
    assert "Turn 28?" in prompt(agent.model.requests[-1])
    whole = agent.read_session("s")
    assert len(whole) == 4 * 30
    assert result.messages == Result.loads(result.dumps()).messages == whole
    assert without_own_fields(pickle.loads(pickle.dumps(run_of(result))).history) == whole[:-4]
    ids = [event.id for stream in streams for event in stream if isinstance(event, events.ToolCall)]
    assert len(set(ids)) == 30


def looking_up(sentences):
    def model(messages):
        order_id = latest(messages).removeprefix("Question: Order ").partition("?")[0]
        if order_id.isdecimal():
            return action("look", order_id=order_id)
        return answer("It is on its way to you now. " * sentences)

    return model


@pytest.mark.parametrize(("is_stored", "sentences"), [(True, 12), (False, 4)])
def test_most_turns_of_a_long_conversation_keep_the_prefix(tmp_path, is_stored, sentences):
    model = FakeModel(looking_up(sentences), context=6000, chunk_size=1000)
    agent = Agent(model, tools=[look], store=tmp_path / "runs.db")
    messages = []
    for number in range(100):
        question = f"Order {number}?" + " Please." * (number % 5)
        if is_stored:
            agent.run(question, session="s")
        else:
            messages = agent.run(question, history=messages).messages
    first_prompts = list(map(prompt, model.requests[::2]))[-40:]
    assert "earlier turns omitted" in first_prompts[0]
    misses = sum(not later.startswith(earlier) for earlier, later in pairwise(first_prompts))
    assert misses <= 12


def test_the_prompt_and_the_event_count_every_turn_that_is_left_out(store):
    agent = Agent(FakeModel(looking_up(5), context=1000), tools=[look], store=store)
    for number in range(40):
        agent.run(f"Order {number}?", session="s")
    stream = list(agent.stream("Order 40?", session="s"))
    shown = prompt(agent.model.requests[-1])
    dropped = int(re.search(r"Question: Order (\d+)", shown)[1])
    assert f"[{dropped} earlier turns omitted" in shown
    assert of_kind(events.Shortened, stream)[-1].turns == dropped > 30


def test_a_late_turn_resumes_on_a_model_with_a_smaller_context(tmp_path):
    def agent(context):
        guarded = tool(look, needs_approval=lambda order_id: order_id == "80")
        model = FakeModel(looking_up(5), context=context, chunk_size=1000)
        return Agent(model, tools=[guarded], store=tmp_path / "runs.db")

    large = agent(5000)
    *_, waiting = (large.run(f"Order {number}?", session="s") for number in range(81))
    small = agent(1000)
    assert small.resume(waiting.run_id, approve=True).status == "answered"
    assert "Order 79?" in prompt(small.model.requests[-1])
