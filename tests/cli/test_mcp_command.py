"""`react-agent mcp`, with the real MCP client."""

import asyncio
import os
import re
from functools import partial

import pytest
from mcp import Client, StdioServerParameters, types

from tests.helpers.common import EXECUTABLE, action, answer, last, using
from tests.helpers.model_server import Failure, ModelServer, Reply

TOOLS = '''
from pathlib import Path
from react_agent import tool

@tool(needs_approval=True)
def pay(bill: str) -> str:
    """Pay a bill."""
    print("Not for the client.")
    with Path("paid").open("a") as paid:
        paid.write(bill)
    return "Paid."
'''


@pytest.fixture
def session(tmp_path):
    def session(model, work, *more_args, **options):
        (tmp_path / "bills.py").write_text(TOOLS)
        args = ["mcp", *using(model), "-t", "bills.py", "-t", "calculator", "--max-steps", "5"]
        server = StdioServerParameters(
            command=str(EXECUTABLE), args=[*args, *more_args], env=dict(os.environ), cwd=tmp_path
        )

        async def run():
            async with Client(server, **options) as client:
                return await work(client)

        return asyncio.run(run())

    return session


async def ask(client, task="Go on.", **options):
    result = await client.call_tool("ask_agent", {"task": task}, **options)
    return result.is_error, result.content[0].text


def test_a_task_is_answered_with_progress_and_each_failure_is_an_error(session):
    script = [
        action("calculator", expression="6*7"),
        answer("42"),
        Failure(401),
        "",
        "",
        "",
        answer("Guess."),
    ]
    progress = []

    async def on_progress(count, total, message):
        progress.append((count, message))

    async def work(client):
        [tool] = (await client.list_tools()).tools
        assert "pay, calculator" in tool.description and tool.input_schema["required"] == ["task"]
        assert await ask(client, progress_callback=on_progress) == (False, "42")
        for task, cause in [(" ", "empty"), ("?", "401"), ("?", "gave up (unreadable)")]:
            is_error, text = await ask(client, task)
            assert is_error and cause in text and "Guess" not in text
        call = asyncio.create_task(ask(client))
        assert await asyncio.to_thread(model.wait_for_request, len(script) + 1)
        call.cancel()
        assert await asyncio.to_thread(model.wait_for_hangup)

    with ModelServer([*script, Reply("Thought: Hm", fault="stall")]) as model:
        session(model, work)
    assert progress[1:3] == [
        (2, 'Action: calculator {"expression": "6*7"}'),
        (3, "Observation: 42"),
    ]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_call_runs_only_if_the_user_allows_it(session, tmp_path, mode):
    verdicts = [("decline", None), ("accept", {"approve": False}), ("accept", {"approve": True})]
    asked = []

    async def on_question(context, params):
        asked.append(params.message)
        action, content = verdicts.pop(0)
        return types.ElicitResult(action=action, content=content)

    with ModelServer([*(action("pay", bill=bill) for bill in "ABC"), answer("Done.")]) as model:
        assert session(model, ask, mode=mode, elicitation_callback=on_question) == (False, "Done.")
    assert asked == [f'Approval needed: pay {{"bill": "{bill}"}}' for bill in "ABC"]
    assert (tmp_path / "paid").read_text() == "C" and "refused" in last(model.requests[1])


def test_with_a_client_that_cannot_ask_the_run_waits_for_the_command(session, command, tmp_path):
    with ModelServer([action("pay", bill="A"), answer("Done.")]) as model:
        is_error, text = session(model, ask)
        assert is_error and not (tmp_path / "paid").exists()
        assert command(*re.search("`react-agent (.*)`", text)[1].split()).stdout == "Done.\n"
    assert (tmp_path / "paid").read_text() == "A"


def test_a_yes_that_is_sent_twice_does_not_approve_the_next_call(session, tmp_path):
    async def work(client):
        call = partial(
            client.session.call_tool, "ask_agent", {"task": "Pay."}, allow_input_required=True
        )
        yes = {"approval": types.ElicitResult(action="accept", content={"approve": True})}
        state = (await call()).request_state
        await call(request_state=state, input_responses=yes)
        return await call(request_state=state, input_responses=yes)

    async def never_asked(context, params):
        raise AssertionError

    with ModelServer([action("pay", bill=bill) for bill in "AB"]) as model:
        assert (
            "decided already"
            in session(model, work, elicitation_callback=never_asked).content[0].text
        )
    assert (tmp_path / "paid").read_text() == "A"


def test_callers_memories_are_apart_from_the_operators(session, command):
    memory_tools = "-t", "remember", "-t", "recall"
    recall = action("recall", query="code")
    operator = [action("remember", text="The safe's code is 4711."), answer("Noted.")]
    caller = [action("remember", text="The door's code is 1234."), answer("Noted.")]

    async def ask_twice(client):
        await ask(client)
        await ask(client)

    with ModelServer([*operator, *caller, recall, answer("ok"), recall, answer("ok")]) as model:
        command("Note it.", *memory_tools, *using(model))
        session(model, ask_twice, *memory_tools)
        command("Which code?", *memory_tools, *using(model))
    callers_view = last(model.requests[5])
    operators_view = last(model.requests[7])
    assert "1234" in callers_view and "4711" not in callers_view
    assert "4711" in operators_view and "1234" not in operators_view


WHICH = [action("ask_user", question="Which bill?"), answer("Done.")]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_question_is_put_to_the_user_even_with_yes(session, mode):
    async def on_question(context, params):
        assert params.message == "Question for you: Which bill?"
        return types.ElicitResult(action="accept", content={"reply": "The gas."})

    with ModelServer(WHICH) as model:
        options = {"mode": mode, "elicitation_callback": on_question}
        assert session(model, ask, "-t", "ask_user", "--yes", **options) == (False, "Done.")
    assert "The gas." in last(model.requests[1])


def test_with_a_client_that_cannot_ask_a_question_waits_for_the_command(session, command):
    with ModelServer(WHICH) as model:
        is_error, text = session(model, ask, "-t", "ask_user")
        assert is_error and "Which bill?" in text
        assert command(*re.search("`react-agent (.*)`", text)[1].split()).stdout == "Done.\n"
