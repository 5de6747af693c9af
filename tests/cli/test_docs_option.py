import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.helpers.common import action, answer, last, using
from tests.helpers.model_server import Failure, ModelServer
from tests.helpers.serving import serve_command

FILES = {
    "hr/rules/leave.txt": "Annual leave is five days.",
    "hr/rules/notes.txt": "Notes of HR.",
    "sales/rules/travel.txt": "Travel claims take nine days.",
    "sales/rules/notes.txt": "Notes of sales.",
    "sales/rules/orders.csv": "item,price\na,2\nb,3\n",
    "private.txt": "Not for the model.",
}
ONE = "--docs", "hr/rules"
BOTH = *ONE, "--docs", "sales/rules"


@pytest.fixture(autouse=True)
def _files(command):
    for name, text in FILES.items():
        (command.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (command.folder / name).write_text(text)


def observations(command, options, *actions):
    with ModelServer([*actions, answer("ok")]) as server:
        done = command("Go", *options, *using(server), "--max-steps", 20)
    assert done.stdout == "ok\n", done.stderr
    return [last(request) for request in server.requests[1:]]


def read(name):
    return action("read_file", filename=name)


def test_every_folder_is_used(command):
    found, listed, labelled, bare, ambiguous, total, outside = observations(
        command,
        [*BOTH, *ONE, "-t", "list_files"],
        action("search_files", query="days"),
        action("list_files"),
        read("sales/rules/notes.txt"),
        read("travel.txt"),
        read("notes.txt"),
        action("query_table", filename="orders.csv", sql="SELECT sum(price) FROM t"),
        read("hr/rules/../../private.txt"),
    )
    assert found.count("hr/rules/leave.txt") == found.count("sales/rules/travel.txt") == 1
    assert listed.split()[1:] == sorted(FILES.keys() - {"private.txt"})
    assert "Notes of sales." in labelled and "nine days" in bare and total.endswith("5")
    assert "hr/rules/notes.txt or sales/rules/notes.txt" in ambiguous and "outside" in outside


def test_what_the_model_wrote_can_be_read_and_nothing_else_in_the_working_folder(command):
    (command.folder / "old.txt").write_text("Old.")
    _, table, _, notes, found, document, _, old, private = observations(
        command,
        [*ONE, "-t", "write_to_file", "--yes"],
        action("write_to_file", filename="out/sums.csv", content="item,n\na,4\nb,5\n"),
        action("query_table", filename="out/sums.csv", sql="SELECT sum(n) FROM t"),
        action("write_to_file", filename="notes.txt", content="My own notes."),
        read("notes.txt"),
        action("search_files", query="notes"),
        read("rules/notes.txt"),
        action("write_to_file", filename="old.txt", content="New."),
        read("old.txt"),
        read("private.txt"),
    )
    assert table.endswith("9") and "My own notes." in notes and "New." in old
    assert "rules/notes.txt" in found and "Notes of HR." in document
    assert "does not exist" in private


def test_a_later_turn_can_read_what_an_earlier_one_wrote(command):
    observations(
        command,
        [*ONE, "-t", "write_to_file"],
        action("write_to_file", filename="a.md", content="Mine."),
    )
    observations(command, ["-c"])
    assert "Mine." in observations(command, ["-c"], read("a.md"))[0]


def test_a_servers_caller_cannot_read_what_another_wrote(command):
    script = [
        action("write_to_file", filename="a.md", content="Mine."),
        answer("ok"),
        read("a.md"),
        answer("ok"),
    ]
    with (
        ModelServer(script) as server,
        serve_command(command, *ONE, "-t", "write_to_file", *using(server)) as (_, client),
    ):
        for _caller in range(2):
            client.post("/chat/agent_chat", json={"query": "Go", "stream": False})
    assert "does not exist" in last(server.requests[3])


def test_a_lone_folder_that_an_earlier_release_saved_or_recorded(command):
    home = Path(os.environ["REACT_AGENT_HOME"])
    old = json.dumps({"docs": str(command.folder / "hr/rules")})
    (home / ".settings").mkdir()
    (home / ".settings" / "config.json").write_text(old)
    with ModelServer([read("leave.txt"), Failure(400), read("notes.txt"), answer("ok")]) as server:
        command("Go", *using(server))
        with closing(sqlite3.connect(home / "runs.db")) as journal, journal:
            journal.execute("UPDATE runs SET options = json_patch(options, ?)", [old])
        assert command("resume").stdout == "ok\n"
    assert "five days" in last(server.requests[1]) and "Notes of HR." in last(server.requests[3])


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ("--docs sales/rules", "docs"),
        ("--model-option temperature=1", "temperature"),
        ("--profile small", "profile"),
        ("--prompts hr", "prompts"),
    ],
)
def test_a_batch_does_not_mix_answers_from_other_settings(command, change, named):
    (command.folder / "hr" / "translate.jinja").write_text("Translate {{ text }}")
    with ModelServer([answer("ok")]) as server:
        line = "batch", "private.txt", "-o", "out.csv", *ONE, *using(server)
        assert command(*line).returncode == 0
        assert f"other settings ({named}: " in command(*line, *change.split()).stderr


def test_the_tools_look_the_same_to_the_model(command):
    names = "search_files", "query_table", "read_file", "list_files", "write_to_file"
    options = [word for name in names for word in ("-t", name)]
    for more in ([], ["--json", "--language", "zh"]):
        usual = command("tools", *options, *more).stdout
        assert "read_file" in usual
        assert command("tools", *options, *more, *ONE).stdout == usual
