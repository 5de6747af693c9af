"""A long conversation takes linear space, and each of its runs still reads back whole."""

import json
import os
import shutil
from pathlib import Path

import pytest

from react_agent import Agent, ToolContext
from react_agent.testing import FakeModel
from tests.helpers.common import DATA, action, answer, latest


@pytest.fixture
def file():
    return Path(os.environ["REACT_AGENT_HOME"]) / "runs.db"


def shorten(context: ToolContext) -> str:
    return context.ask("Shorten it.")


def reply(messages):
    text = latest(messages)
    return action("shorten") if text.startswith("Question: Use") else answer(f"About {text[:40]}")


def chat(store, turns, *, start="Say", context=None, instructions=lambda turn: None):
    model = FakeModel(reply, chunk_size=1000, context=context)
    agent, results = Agent(model, tools=[shorten], store=store), []
    for turn in range(turns):
        history = results[-1].messages if results else None
        question = f"{start} number {turn}. ".ljust(500, "x")
        results.append(agent.run(question, history=history, instructions=instructions(turn)))
    agent.store.close()
    return model, results


@pytest.mark.parametrize(
    "options",
    [{}, {"start": "Use"}, {"context": 4000}, {"instructions": "It is turn {}.".format}],
    ids=["plain", "child runs", "full context", "changing instructions"],
)
def test_twice_the_turns_take_twice_the_space(tmp_path, options):
    sizes = []
    for turns in (0, 30, 60):
        chat(store := tmp_path / f"{turns}.db", turns + 1, **options)
        sizes.append(store.stat().st_size)
    empty, short, long = sizes
    assert long - empty < 2.7 * (short - empty) and long - empty < 60 * 9000


def test_every_run_reads_back_whole_after_others_are_deleted(command, store):
    model, results = chat(store, 6, start="Use")
    command("runs", "delete", results[0].run_id, results[3].run_id)
    runs = [json.loads(line) for line in command("runs", "export").stdout.splitlines()]
    kept = [1, 2, 4, 5]
    assert [run["history"] for run in runs] == [results[turn - 1].messages for turn in kept]
    sent = [
        request.messages for turn in kept for request in model.requests[3 * turn : 3 * turn + 3]
    ]
    assert [each["request"]["messages"] for run in runs for each in run["exchanges"]] == sent


def test_deleting_the_runs_deletes_their_words(command, file):
    _, results = chat(file, 6)
    command("runs", "delete", *(result.run_id for result in results[3:]))
    assert b"number 2" in file.read_bytes() and b"number 3" not in file.read_bytes()
    command("runs", "delete", *(result.run_id for result in results[:3]))
    assert b"Say number" not in file.read_bytes()


def holds(new, old):
    """Whether all of the old data is there. A later release may add fields."""
    if isinstance(old, dict):
        return all(holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return all(holds(*pair) for pair in zip(new, old, strict=True))
    return new == old


def test_a_chat_from_format_1_opens_whole_and_goes_on(command, file):
    shutil.copyfile(DATA / "journal-1-chat.db", file)
    before = json.loads((DATA / "journal-1-chat.json").read_text(encoding="utf-8"))
    after = [json.loads(line) for line in command("runs", "export").stdout.splitlines()]
    assert holds(after, before)

    agent = Agent(FakeModel([answer("Again.")]), store=file)
    messages = agent.resume(before[-1]["run_id"]).messages
    run_id = agent.run("More", history=messages).run_id
    assert (
        len(messages) == 8
        and json.loads(command("runs", "export", run_id).stdout)["history"] == messages
    )
