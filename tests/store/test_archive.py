"""`runs export` and `runs import`."""

import json
import shutil
import sys

import pytest

from react_agent import Agent, Limits, Model, Result, tool
from react_agent.cli.entry import run as run_command
from react_agent.cli.terminal import escape_unencodable_output
from react_agent.errors import AuthError
from react_agent.store.journal import Journal
from react_agent.store.listing import RunQuery
from react_agent.testing import FakeModel
from react_agent.tools import remember, write_to_file
from tests.helpers.common import DATA, action, answer, latest
from tests.helpers.model_server import Failure, ModelServer

send = tool(lambda: "Sent.", name="send", needs_approval=True)


def reply(messages):
    said = latest(messages)
    if "Send" in said:
        return action("send")
    return action("remember", text="安 likes\0owls") if "Note" in said else answer("Yes. " * 20)


def agent_on(store):
    return Agent(FakeModel(reply, chunk_size=1000), tools=[send, remember], store=store)


@pytest.fixture
def runs(capsys, tmp_path, monkeypatch):
    """The `runs` command, in this process. It gives its stdout, or else its stderr."""
    monkeypatch.chdir(tmp_path)

    def runs(store, *words, status=0):
        ended_with = run_command(["runs", *words, "--store", str(store)])
        said = capsys.readouterr()
        assert ended_with == status, said.err
        return said.out or said.err

    return runs


@pytest.fixture
def load(runs, tmp_path):
    def load(store, text, encoding="utf-8", status=0):
        (tmp_path / "export.jsonl").write_text(text, encoding=encoding)
        return runs(store, "import", "export.jsonl", status=status)

    return load


@pytest.fixture
def source(tmp_path):
    return tmp_path / "source.db"


def contents(store):
    journal = Journal(store)
    return [
        (run.started, run.status, run.error, journal.load(run.id), journal.traffic(run.id))
        for run in journal.runs(RunQuery())
    ]


def test_a_journal_goes_there_and_back_whole(runs, load, source, store, tmp_path):
    agent = agent_on(source)
    history = None
    for turn in range(24):
        agent.run(f"Turn {turn}\0\u2028", session="安")
        history = agent.run(f"Line {turn}", history=history).messages
    agent.run("Note it.", session="安")
    agent.run("Note it.", limits=Limits(steps=1))
    waiting = agent.run("Send it.", session="安")

    exported = runs(source, "export")
    assert "51 added" in load(store, exported)
    assert "0 added, 0 brought up to date, 51 there already" in load(store, exported)
    assert runs(store, "export") == exported
    load(tmp_path / "back.db", runs(store, "export"))
    assert contents(source) == contents(store) == contents(tmp_path / "back.db")
    assert Journal(store).memories("安").latest() == agent.store.memories("安").latest() != {}

    moved = agent_on(store)
    assert moved.resume(waiting.run_id, approve=True).steps[0].observation == "Sent."
    assert "1 brought up to date" in load(source, runs(store, "export"))
    assert contents(source) == contents(store)
    assert "Observation: Sent." in runs(store, "show", waiting.run_id[:8])
    runs(store, "delete", "--conversation", "安")
    assert len(runs(store, "list", "-n", "0").splitlines()) == 25


def test_a_runs_files_and_the_kind_of_its_failure_move_with_it(runs, load, source, store, tmp_path):
    script = [action("write_to_file", filename="a.txt", content="A"), Failure(401)]
    with ModelServer(script) as server, pytest.raises(AuthError):
        model = Model("openai:m", base_url=server.url)
        Agent(model, tools=[write_to_file], workdir=tmp_path, store=source).run("Write it.")
    load(store, runs(source, "export"))
    assert contents(source) == contents(store)
    assert [run.error_kind for run in Journal(store).runs(RunQuery())] == ["AuthError"]
    assert json.loads(runs(store, "export"))["files"] == [str(tmp_path / "a.txt")]


def test_twice_the_turns_make_twice_the_export(runs, source):
    agent = agent_on(source)
    sizes = []
    for _ in range(3):
        for turn in range(30):
            agent.run(f"Turn {turn}. " * 20, session="s")
        sizes.append(len(runs(source, "export")))
    assert sizes[2] - sizes[1] < 1.1 * (sizes[1] - sizes[0])
    last_turn = json.loads(runs(source, "export", agent.store.conversation("s")[0].id))
    assert len(last_turn["history"]) == 178 and last_turn["exchanges"]


def test_turns_keep_their_order_however_they_arrive(runs, load, source, store):
    agent = agent_on(source)
    ids = [agent.run(f"Turn {turn}", session="s").run_id for turn in range(4)]
    load(store, runs(source, "export", ids[3], ids[1]))
    assert Journal(store).load(ids[1]).history[0]["content"] == "Turn 0"
    load(store, runs(source, "export"))
    assert agent_on(store).read_session("s") == agent.read_session("s")


def test_a_run_is_whole_though_the_one_that_it_goes_on_from_is_not_imported(
    runs, load, source, store
):
    history = [
        {"role": role, "content": f"{n}"} for n in range(25) for role in ("user", "assistant")
    ]
    agent = agent_on(source)
    first = agent.run("Send it.", history=history)
    agent_on(store).resume(Result.loads(first.dumps()))  # This copy has no raw requests.
    second = agent.run("Again.", history=first.messages).run_id
    assert "1 added, 0 brought up to date, 1 there" in load(store, runs(source, "export"))
    assert Journal(store).load(second) == agent.store.load(second)
    assert Journal(store).traffic(second) == agent.store.traffic(second)


@pytest.mark.parametrize("encoding", ["utf-8", "gbk", "big5", "cp1251"])
def test_the_encoding_of_the_terminal_changes_nothing(
    runs, source, file, tmp_path, monkeypatch, encoding
):
    agent_on(source).run("是 é Я?")
    with (tmp_path / "out").open("w", encoding=encoding) as out, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", out)
        escape_unencodable_output()
        runs(source, "export")
    runs(file, "import", "out")
    assert contents(file) == contents(source)


def test_memories_move_even_with_no_runs(runs, load, source, store):
    Journal(source).memories("").add("Likes owls.")
    load(store, runs(source, "export"))
    assert list(Journal(store).memories("").latest()) == ["Likes owls."]


@pytest.mark.parametrize("number", ["1", "1-chat", "2", "3", "4"])
def test_an_older_journal_moves_whole(runs, load, source, store, number):
    shutil.copyfile(DATA / f"journal-{number}.db", source)
    load(store, runs(source, "export"))
    assert contents(store) == contents(source)


def test_an_older_releases_export_is_imported_as_far_as_it_holds(runs, load, store):
    """That release wrote this file from journal-3.db. Never write it again."""
    old = (DATA / "export-3.jsonl").read_text(encoding="utf-8")
    load(store, old, encoding="utf-16")  # as PowerShell saves it
    for before, after in zip(old.splitlines(), runs(store, "export").splitlines(), strict=True):
        for name in ("run_id", "status", "conversation", "history", "exchanges", "steps"):
            assert json.loads(after)[name] == json.loads(before)[name]
    keyed = tool(lambda key: f"sent {key}", name="send", needs_approval=True)
    agent = Agent(FakeModel([answer("Sent.")]), tools=[keyed], store=store)
    assert agent.resume(session="ann", approve=True).steps[0].observation == "sent b"


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda line: json.dumps(line)[:-40], "cut short"),
        (lambda line: json.dumps([line]), "not a JSON object"),
        (lambda line: json.dumps(line | {"run_id": "../x"}), "run_id"),
        (lambda line: json.dumps(line | {"records": line["records"][:-1]}), "record is missing"),
        (lambda line: json.dumps(line | {"stored": {"format": 99}}), "newer react-agent"),
        (lambda line: json.dumps(line).replace('"after": ""', '"after": "f0"'), "earlier line"),
    ],
)
def test_a_broken_file_is_refused_whole(runs, load, source, file, spoil, cause):
    for _ in range(2):
        agent_on(source).run("Hello")
    first, second = runs(source, "export").splitlines()
    said = load(file, f"{first}\n{spoil(json.loads(second))}\n", status=2)
    assert "Nothing was imported" in said and "Line 2" in said and cause in said
    assert contents(file) == []


def test_an_empty_export_is_noticed(runs, load, source, file):
    assert f"no runs in {source}" in runs(source, "export")
    assert "nothing in export.jsonl" in load(file, "")


def test_a_pipe_is_read_and_a_missing_end_is_noticed(command, runs, source, file):
    for _ in range(2):
        agent_on(source).run("Hello")
    first, _ = runs(source, "export").splitlines()
    said = command("runs", "import", "--store", file, stdin=first).stderr
    assert "1 added" in said and "end of the export is missing" in said
