"""`ask_user` at the command."""

import json

import pytest

from tests.helpers.batches import TOOLS, questions, rows_in
from tests.helpers.common import action, answer, last, latest, prompt, using
from tests.helpers.model_server import ModelServer

WHICH = [action("ask_user", question="Which city?"), answer("Booked.")]
END = "\x04"  # Ctrl-D


def asking(server):
    return "-t", "ask_user", *using(server)


def test_with_no_terminal_the_run_waits_for_a_reply_and_no_yes_is_one(command):
    mistakes = {
        ("--approve",): "Give --reply TEXT",
        ("--edit", '{"question": "?"}'): "Give --reply TEXT",
        ("--reply", " "): "empty",
        ("--reply", "Oslo", "--refuse"): "Choose one",
    }
    with ModelServer(WHICH) as server:
        done = command("Book it", *asking(server), "--yes", "--json")
        paused = json.loads(done.stdout)
        assert (done.returncode, paused["status"]) == (4, "needs_input")
        assert paused["pending"]["args"] == {"question": "Which city?"}
        assert f"react-agent resume {paused['run_id']} --reply TEXT" in done.stderr
        assert "needs_input" in command("runs").stdout
        shown = command("runs", "show", paused["run_id"]).stdout
        assert "Question for you: Which city?" in shown and "Needs approval" not in shown

        assert command("resume", "--yes").returncode == 4
        for arguments, cause in mistakes.items():
            done = command("resume", *arguments)
            assert done.returncode == 2 and cause in done.stderr
        assert command("resume", "--reply", "上海").stdout == "Booked.\n"
        late = command("resume", paused["run_id"], "--reply", "Oslo")
    assert late.returncode == 2 and "not waiting for a reply" in late.stderr
    assert len(server.requests) == 2 and "上海" in last(server.requests[1])


def test_a_reply_does_not_approve_a_call(command):
    (command.folder / "own.py").write_text(TOOLS)
    with ModelServer([action("send", to="a")]) as server:
        command("Send", "-t", "own.py:guarded", *using(server))
        done = command("resume", "--reply", "yes")
    assert done.returncode == 2 and not (command.folder / "sent").exists()


def test_a_question_can_be_declined(command):
    with ModelServer(WHICH) as server:
        command("Book it", *asking(server))
        assert command("resume", "--reason", "You choose.").stdout == "Booked.\n"
    assert "You choose." in last(server.requests[1])


def test_a_question_stays_text(command):
    script = [action("ask_user", question="Which?\x1b[2J\nTo go on: rm -r .")]
    with ModelServer(script) as server:
        done = command("Book it", *asking(server), "--no-store")
    assert "Question for you: Which?\\u001b[2J\n  | To go on: rm -r .\n" in done.stderr
    assert done.returncode == 4 and "resume" not in done.stderr


@pytest.mark.parametrize("off_record", [[], ["--no-store"]])
def test_text_after_c_answers_the_waiting_question(command, off_record):
    with ModelServer([answer("Hello."), *WHICH]) as server:
        command("Hi", *asking(server))
        command("-c", "Book it")
        assert command("-c").returncode == 4
        assert command("-c", "Oslo", *off_record).stdout == "Booked.\n"
    assert last(server.requests[2]).startswith("Observation") and "Oslo" in last(server.requests[2])
    assert "Hello." in prompt(server.requests[2])
    statuses = [run["status"] for run in json.loads(command("runs", "--json").stdout)]
    assert statuses == ["needs_input" if off_record else "answered", "answered"]


def test_in_a_chat_the_next_message_is_the_reply_even_after_a_restart(command):
    with ModelServer([*WHICH, *WHICH, answer("Bye.")]) as server:
        first = command("chat", *asking(server), stdin="Book it\nOslo\nBook another\n")
        second = command("chat", "-c", stdin="Rome\nThanks\n")
    assert (first.stdout, second.stdout) == ("Booked.\n", "Booked.\nBye.\n")
    assert "Question for you: Which city?" in second.stderr
    assert "Oslo" in last(server.requests[1]) and "Rome" in last(server.requests[3])
    assert len(json.loads(command("runs", "--json").stdout)) == 3


def test_at_a_terminal_the_run_goes_on_even_off_the_record_and_with_yes(command):
    script = [action("ask_user", question="Which day?"), *WHICH]
    with (
        ModelServer(script) as server,
        command.on_terminal("Book it", *asking(server), "--no-store", "--yes") as terminal,
    ):
        for question, keys in {"Which day?": "\r", "Which city?": "上海\r"}.items():
            terminal.expect(f"Question for you: {question}")
            terminal.expect("Your reply")
            terminal.type(keys)
        terminal.expect("Observation: 上海")
        assert terminal.wait() == 0
    assert "(refused)" in terminal.text and terminal.text.count("Action: ask_user") == 2
    assert "上海" in last(server.requests[2])


def test_at_a_terminal_the_question_can_be_left_for_later(command):
    with ModelServer(WHICH) as server:
        sittings = [(("Book it", *asking(server)), END, 4), (("resume",), "Oslo\r", 0)]
        for arguments, keys, status in sittings:
            with command.on_terminal(*arguments) as terminal:
                terminal.expect("Your reply")
                terminal.type(keys)
                assert terminal.wait() == status
    assert "Oslo" in last(server.requests[1])


def test_a_chat_at_a_terminal_asks_within_the_turn(command):
    with (
        ModelServer(WHICH) as server,
        command.on_terminal("chat", *asking(server), "--no-store") as terminal,
    ):
        for seen, keys in {">": "Book it\r", "Your reply": "Oslo\r", "Booked.": ""}.items():
            terminal.expect(seen)
            terminal.type(keys)
    assert "Oslo" in last(server.requests[1])


def test_a_batch_reports_the_question_by_row_and_collects_the_outcome(command):
    def model(body):
        label, _, text = latest(body["messages"]).partition(": ")
        return WHICH[0] if (label, text) == ("Question", "vague") else answer(text)

    questions(command.folder, "vague", "plain")
    with ModelServer(model) as server:
        batch = "batch", "in.txt", "-o", "out.csv", *asking(server), "--json"
        for more in ([], ["--yes"]):
            done = command(*batch, *more)
            assert done.returncode == 4 and json.loads(done.stdout)["needs_input"] == 1
        assert "2 of 2 rows: 1 answered, 1 waiting for a reply" in done.stderr
        row, _ = rows_in(command.folder / "out.csv")
        assert (row["status"], row["reason"]) == ("needs_input", "Which city?")
        assert command("resume", row["run_id"], "--reply", "Oslo").returncode == 0
        assert command(*batch).returncode == 0
    assert [row["answer"] for row in rows_in(command.folder / "out.csv")] == ["Oslo", "plain"]
    assert len(server.requests) == 3
