import contextlib
import json
import os
import shutil
import sqlite3
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from react_agent import Agent, Limits, events, tool
from react_agent.errors import RunBusyError, ServiceError, StoreError, UsageError
from react_agent.store.journal import Journal
from react_agent.store.listing import RunQuery
from react_agent.testing import FakeModel
from react_agent.tools import calculator, recall
from tests.helpers.common import DATA, action, agent_on, answer, last, using
from tests.helpers.model_server import Failure, ModelServer, Reply
from tests.helpers.postgres import query
from tests.helpers.serving import serving

SUM = [action("calculator", expression="6*7"), answer("It is 42.")]


@pytest.fixture
def home():
    return Path(os.environ["REACT_AGENT_HOME"])


def sql(path, statement):
    if isinstance(path, str):
        return query(f"{path}?options=-csearch_path%3Dreact_agent_journal", statement)
    with contextlib.closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


def record_a_run(store):
    return Agent(FakeModel(SUM), tools=[calculator], store=store).run("6*7?")


def test_python_stores_nothing_unless_asked(home):
    record_a_run(None)
    assert not list(home.iterdir())


def test_it_is_private_and_in_wal_mode(file):
    agent = Agent(FakeModel(SUM), tools=[calculator], store=file)
    agent.run("?")
    assert {stat.S_IMODE(path.stat().st_mode) for path in file.parent.glob("runs.db*")} == {
        0o600,
        0o700,
    }
    assert sql(file, "PRAGMA journal_mode") == [("wal",)]


def test_resuming_a_finished_run_asks_nothing(store):
    result = record_a_run(store)
    assert Agent(FakeModel([]), store=store).resume(result.run_id) == result


def test_two_cannot_drive_one_run(command, store):
    with ModelServer([Reply(answer("Half"), fault="stall"), answer("Whole.")]) as server:
        agent = agent_on(server, store=store)
        stream = agent.stream("?")
        run_id = next(stream).run_id
        assert any(isinstance(event, events.AnswerText) for event in stream)
        with pytest.raises(RunBusyError):
            agent.resume(run_id)
        for args in (["resume", run_id, *using(server)], ["runs", "delete", run_id]):
            assert "already running" in command(*args).stderr
        stream.close()
        assert command("resume", run_id, *using(server)).stdout == "Whole.\n"


def test_many_processes_share_a_new_journal(store):
    program = (
        "import sys; from react_agent import Agent; from react_agent.testing import FakeModel\n"
        "agent = Agent(FakeModel(lambda messages: 'Hi'), store=sys.argv[1])\n"
        "for _ in range(20): agent.run('?')"
    )
    processes = [subprocess.Popen([sys.executable, "-c", program, store]) for _ in range(6)]
    assert [process.wait() for process in processes] == [0] * 6
    assert [run.status for run in Journal(store).runs(RunQuery())] == ["answered"] * 120


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.write_text("my notes\n" * 99), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:4096].ljust(40960, b"\xff")), "damaged"),
        (lambda path: sql(path, "PRAGMA user_version = 99"), "newer react-agent"),
        (lambda path: sql(path, "PRAGMA application_id = 0"), "another program's"),
    ],
)
def test_a_file_that_cannot_be_used_is_left_as_it_is(file, spoil, cause):
    shutil.copy(DATA / "journal-1.db", file)
    spoil(file)
    before = file.read_bytes()
    with pytest.raises(StoreError, match=cause):
        record_a_run(file)
    assert file.read_bytes() == before


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE records SET record = '{' WHERE position = 1",
        "DELETE FROM records WHERE position = 1",
    ],
)
def test_a_damaged_run_is_not_resumed(store, statement):
    run_id = record_a_run(store).run_id
    sql(store, statement)
    with pytest.raises(StoreError, match="damaged"):
        Agent(FakeModel([]), store=store).resume(run_id)


def test_text_is_not_changed_on_the_way(store):
    text = "a\0b \\x00 %s ? ' 🦉" + "é" * 5000
    session = "🦉" * 499 + "\0"
    echo = tool(lambda: text + "\ud800", name="echo")
    model = FakeModel([action("echo"), answer("Z\0Zebra"), ServiceError("No\0\ud800")])
    agent = Agent(model, tools=[echo], store=store)
    seen = agent.run(text, session=session).steps[0].observation
    with pytest.raises(ServiceError):
        agent.run("?", session=session)
    said = [message["content"] for message in agent.read_session(session)]
    assert [said[0], *said[2:]] == [text, seen, "Z\0Zebra"] and seen.startswith(text)
    failed, answered = agent.store.runs(RunQuery(session_says="\0zEBRA"))
    assert (failed.error, answered.question) == ("No\0?", text[:2000])


def test_a_long_memory_is_kept_once(store):
    memories = Journal(store).memories("🦉" * 500)
    text = os.urandom(20_000).hex()
    for each in (text, "\0", text):
        memories.add(each)
    assert list(memories.latest()) == [text, "\0"]


def test_writers_share_messages_while_others_delete_them(store):
    said = [{"role": role, "content": f"{n}"} for n in range(6) for role in ("user", "assistant")]

    def churn(number):
        agent = Agent(FakeModel(lambda _: answer("Hi")), store=store)
        history = said[2 * (number % 3) :] + said[: 2 * (number % 3)]
        for _ in range(10):
            run_id = agent.run("?", history=history).run_id
            assert agent.store.load(run_id).history == history
            agent.store.delete(run_id)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(churn, range(6)))
    assert sql(store, "SELECT number FROM messages UNION SELECT number FROM links") == []


def test_a_full_disk_loses_nothing(command):
    import resource

    def shrink_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))

    (command.folder / "own.py").write_text("def big():\n    print('ran')\n    return 'x' * 900_000")
    with ModelServer([action("big"), answer("Done.")]) as server:
        full = command("?", "-t", "own.py", *using(server), preexec_fn=shrink_the_disk)
        assert full.returncode == 1 and "disk may be full" in full.stderr and "ran" in full.stderr
        resumed = command("resume")
    assert resumed.stdout == "Done.\n" and "ran" not in resumed.stderr


def test_a_folder_is_not_a_journal(tmp_path):
    with pytest.raises(StoreError, match="Check that it is a file"):
        record_a_run(tmp_path)


def test_an_unknown_id(store):
    with pytest.raises(UsageError, match="no run"):
        Agent(FakeModel([]), store=store).resume("../../x")


class TestFormatOne:
    """Every release must open this file and resume its runs. Never write it again."""

    @pytest.fixture(autouse=True)
    def _copy(self, home):
        shutil.copy(DATA / "journal-1.db", home / "runs.db")

    def runs(self, command):
        return {
            run["question"]: run
            for run in map(json.loads, command("runs", "export").stdout.splitlines())
        }

    def test_it_opens_whole(self, command):
        runs = self.runs(command)
        assert [run["status"] for run in runs.values()] == [
            "answered",
            "gave_up",
            "needs_approval",
            "running",
        ]
        kinds = {record["type"] for run in runs.values() for record in run["records"]}
        assert kinds >= {
            "Replied",
            "Discarded",
            "Started",
            "Observed",
            "Compacted",
            "WrappingUp",
            "Nested",
            "Ended",
        }
        assert runs["六乘七是多少？"]["answer"] == "是 42。"

    def test_the_killed_run_resumes_from_the_command(self, command):
        with ModelServer([answer("It is 43.")]) as server:
            run_id = self.runs(command)["What is 6 * 7, plus 1?"]["run_id"]
            done = command("resume", run_id, env={"OPENAI_BASE_URL": server.url})
        assert done.stdout == "It is 43.\n" and last(server.requests[0]) == "Observation: 43"

    def test_the_waiting_sub_agent_resumes_from_python(self, command, home):
        worker = Agent(FakeModel([answer("9")]), tools=[tool(calculator, needs_approval=True)])
        leader = Agent(
            FakeModel([answer("Nine.")]),
            tools=[worker.as_tool("maths", "Sums.")],
            store=home / "runs.db",
        )
        result = leader.resume(self.runs(command)["Ask the specialist."]["run_id"], approve=True)
        assert (result.answer, result.usage.requests) == ("Nine.", 4)


@pytest.mark.parametrize("run_id", ["8d190a9e", "df41bfbc"], ids=["cut short", "waiting"])
def test_format_2_goes_on_from_the_middle_of_a_reply(file, run_id):
    """Its records do not name their calls. Never write this file again."""
    shutil.copy(DATA / "journal-2.db", file)
    look = tool(lambda key: f"new {key}", name="look", read_only=True)
    tools = [look, tool(lambda key: f"new {key}", name="send", needs_approval=True)]
    agent = Agent(FakeModel(["Done."]), tools=tools, protocol="functions", store=file)
    assert [step.observation for step in agent.resume(run_id, approve=True).steps] == [
        "old a",
        "new b",
        "new c",
    ]
    shown = agent.model.requests[0].messages[-3:]
    assert [f"{each['tool_call_id']} {each['content']}" for each in shown] == [
        "c0 old a",
        "c1 new b",
        "c2 new c",
    ]


class TestRunsCommand:
    def test_list_show_export_delete(self, command):
        with ModelServer([SUM[0] + "\nObservation: 41\nFinal Answer: 41", SUM[1]]) as server:
            run_id = json.loads(command("6*7?\x1b[2J", "--json", *using(server)).stdout)["run_id"]
        listed = command("runs").stdout
        assert listed.split()[0::3] == [run_id, "answered"] and "\x1b" not in listed
        assert "Observation: 42\n\nAnswer: It is 42." in command("runs", "show", run_id[:6]).stdout

        raw = command("runs", "show", run_id, "--raw").stdout
        assert server.requests[0].messages[0]["content"] in raw and "\nObservation:" in raw
        exchanges = json.loads(command("runs", "export", run_id).stdout)["exchanges"]
        assert [each["request"]["messages"] for each in exchanges] == [
            each.messages for each in server.requests
        ]
        assert exchanges[1]["reply"]["text"] == SUM[1] and exchanges[1]["request"]["stop"]

        assert command("runs", "delete", run_id).returncode == 0
        assert json.loads(command("runs", "--json").stdout) == []
        assert command("runs", "show", run_id).returncode == 2

    def test_a_request_that_failed_can_be_seen(self, command):
        with ModelServer([Failure(400, message="No such field.")]) as server:
            command("My question", *using(server))
        [run] = json.loads(command("--json", "runs", "list").stdout)
        raw = command("runs", "show", run["run_id"], "--raw").stdout
        assert (
            run["status"] == "failed" and "Question: My question" in raw and "No such field." in raw
        )

    def test_no_store(self, command, home):
        with ModelServer(SUM) as server:
            assert command("?", "--no-store", *using(server)).returncode == 0
        assert not list(home.iterdir())

    def test_no_key_is_recorded(self, command, home):
        with ModelServer(
            [Failure(401, message="Bad key sk-secret-1 for pass-secret-2"), answer("ok")]
        ) as server:
            url = server.url + "?token=pass-secret-2"
            command("?", "-m", "openai:m", "--base-url", url, env={"OPENAI_API_KEY": "sk-secret-1"})
            assert not any(
                b"secret-" in path.read_bytes() for path in home.iterdir() if path.is_file()
            )
            assert "Give it again" in command("resume").stderr
            assert command("resume", "--base-url", url).stdout == "ok\n"

    def test_resume_keeps_to_this_folder(self, command, tmp_path_factory):
        with ModelServer([Failure(400)]) as server:
            command("?", *using(server))
        done = command("resume", cwd=tmp_path_factory.mktemp("elsewhere"))
        assert done.returncode == 2 and "in this folder" in done.stderr


@pytest.mark.parametrize("given", [str, Path])
@pytest.mark.parametrize(
    "address",
    ["mysql://app:hunter2@db/agent", "host=db password=hunter2", "app:hunter2@tcp(db)/x"],
)
def test_an_address_is_never_a_path(tmp_path, monkeypatch, given, address):
    monkeypatch.chdir(tmp_path)
    for option in ("store", "workdir", "prompts"):
        with pytest.raises(UsageError, match="not an address") as raised:
            Agent(FakeModel([]), **{option: given(address)})
        assert "hunter2" not in str(raised.value)
    assert not list(tmp_path.iterdir())


def test_format_3_goes_on_with_a_session_its_waiting_call_and_its_memories(file):
    """It was written by the release that had format 3. Never write this file again."""
    shutil.copy(DATA / "journal-3.db", file)
    send = tool(lambda key: f"sent {key}", name="send", needs_approval=True)
    model = FakeModel([answer("Sent."), action("recall"), answer("Owls.")])
    agent = Agent(model, tools=[send, recall], store=file)
    assert agent.resume(session="ann", approve=True).steps[0].observation == "sent b"
    result = agent.run("What do I like?", session="ann")
    assert "Likes owls." in result.steps[0].observation
    ids = [message["tool_call_id"] for message in result.messages if message["role"] == "tool"]
    assert ids == ["call_1", "call_2", "call_3"]
    assert sql(file, "SELECT calls FROM runs ORDER BY number") == [(1,), (1,), (1,)]


class TestFormatFour:
    """A server and a program in the folder / wrote this file. Never write it again."""

    @pytest.fixture(autouse=True)
    def _copy(self, file, monkeypatch):
        shutil.copy(DATA / "journal-4.db", file)
        monkeypatch.chdir("/")

    def test_a_served_session_is_found_and_goes_on(self, file):
        send = tool(lambda key: f"sent {key}", name="send", needs_approval=True)
        model = FakeModel([answer("Sent."), action("recall"), answer("Owls.")])
        with serving(Agent(model, tools=[send, recall], store=file)) as client:
            assert len(client.get("/runs").json()["runs"]) == 2
            [ann] = client.get("/sessions", params={"search": "duly NOTED"}).json()["sessions"]
            approved = client.post(f"/runs/{ann['run_id']}/approve").json()
            body = {"query": "What do I like?", "session": "ann"}
            asked = client.post("/chat/agent_chat", json=body).json()
        assert approved["steps"][0]["observation"] == "sent b"
        assert "Likes owls." in asked["steps"][0]["observation"]

    def test_a_run_goes_on_from_its_limit_and_its_history_is_still_shared(self, file):
        agent = Agent(FakeModel([answer("42."), answer("Yes.")]), tools=[calculator], store=file)
        [limited] = agent.store.runs(RunQuery(is_served=False, is_attended=True))
        history = agent.store.load(limited.id).history
        assert [message["content"] for message in history] == ["Hello.", "Hi."]
        links = sql(file, "SELECT * FROM links")
        agent.run("Sure?", history=history)
        assert sql(file, "SELECT * FROM links") == links
        at_limit = agent.store.runs(RunQuery(unfinished=True, or_at_limit=True, is_served=False))
        assert [run.id for run in at_limit] == [limited.id]
        assert agent.resume(limits=Limits(steps=5)).run_id == limited.id
