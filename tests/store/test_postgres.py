"""What only a journal in PostgreSQL has: an address, a network and other tenants."""

import asyncio
import json
import os
import signal
import socket
import subprocess
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from react_agent import Agent, events, tool
from react_agent.batch import Batch
from react_agent.errors import RequestError, RunBusyError, StoreError, UsageError
from react_agent.store.journal import Journal
from react_agent.store.listing import RunQuery
from react_agent.store.postgres import connection
from react_agent.testing import FakeModel
from tests.helpers.batches import questions
from tests.helpers.common import action, answer, eventually, latest, spare_port, using
from tests.helpers.model_server import ModelServer
from tests.helpers.postgres import OUR_CONNECTIONS, PASSWORD, cut_connections, query


def agreeable(store, **options):
    return Agent(FakeModel(lambda _: answer("Yes.")), store=store, **options)


def elsewhere(url, number=0):
    """Another spelling of an address, which gets its own connections as another process would."""
    return f"{url}?keepalives_idle={10 + number}"


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("postgresql://app:hunter2@db:5432/agent", "postgresql://app@db:5432/agent"),
        (" POSTGRES://app:hun%40ter2@a,b/agent\n", "postgresql://app@a,b/agent"),
        ("postgresql+psycopg://app:hun?ter2#@[::1]/agent", "postgresql://app@[::1]/agent"),
        (
            "postgresql:///agent?password=hunter2@x&host=/run&sslpassword=hunter2",
            "postgresql:///agent?host=/run",
        ),
        ("postgresql://db/agent?%70assword=hunter2", "postgresql://db/agent"),
    ],
)
def test_an_address_is_shown_without_its_password(address, shown):
    store = agreeable(address).store
    assert (store.location, repr(store)) == (shown, f"Journal({shown!r})")
    with pytest.raises(UsageError, match="not a file"):
        os.fspath(store)


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://app:hun@ter2@db/agent",
        "postgresql://app:12/ter2@db/agent",
        "postgresql://app:hunter2/agent",
        "postgresql://app:hun%ter2@db/agent",
        "postgresql://app:%ffter2@db/agent",
        "postgresql://app:hunter2@[db/agent",
        "postgresql://app:hunter2@db/agent?colour=red",
        "postgresql://db/agent&password=hunter2",
        "postgresql://db/agent?sslmode=require?password=hunter2",
        "postgresql://db/agent?password=hun&ter2",
        "postgresql://db?password=hun@ter2",
        "postgresql://db:5432?password=hun@ter2",
        "mysql://app:hunter2@db/agent",
        '"postgresql://app:hunter2@db/agent"',  # as Docker's --env-file leaves it
        "'postgresql://db/agent'",
        "DATABASE_URL=postgresql://app:hunter2@db/agent",
        "postgresql//app:hunter2@db/agent",
        b"postgresql://app:hunter2@db/agent",
        Path("postgresql://app:hunter2@db/agent"),
    ],
)
def test_an_address_that_could_be_misread_is_refused_and_not_quoted(address):
    with pytest.raises(UsageError, match=r"postgresql://") as raised:
        agreeable(address)
    assert "ter2" not in "".join(traceback.format_exception(raised.value))


def test_without_the_extra_the_error_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    monkeypatch.delitem(sys.modules, "react_agent.store.postgres.storage", raising=False)
    with pytest.raises(UsageError, match=r'pip install "\.\[postgres\]"'):
        agreeable("postgresql://db/agent")


def test_a_database_that_is_down_is_named_and_no_model_is_asked():
    port = spare_port()
    agent = agreeable(f"postgresql://app:hunter2@127.0.0.1:{port}/agent")
    with pytest.raises(StoreError, match=f"app@127.0.0.1:{port}/agent: .*refused") as raised:
        agent.run("?")
    assert "hunter2" not in str(raised.value) and not agent.model.requests


def test_a_database_that_never_answers_holds_up_no_event_loop():
    async def ticks_until_it_fails(agent):
        runs = [asyncio.create_task(agent.arun("?", session=str(n))) for n in range(40)]
        ticks = 0
        while not all(run.done() for run in runs):
            await asyncio.sleep(0.01)
            ticks += 1
        assert all("timeout expired" in str(run.exception()) for run in runs)
        return ticks

    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"postgresql://127.0.0.1:{silent.getsockname()[1]}/agent?connect_timeout=2"
        assert asyncio.run(ticks_until_it_fails(agreeable(url))) > 5


def test_an_import_fails_without_waiting_for_the_end_of_its_input(command):
    url = f"postgresql://127.0.0.1:{spare_port()}/agent"
    with command.start("runs", "import", "--store", url, stdin=subprocess.PIPE) as process:
        assert b"refused" in process.stderr.read()


def test_a_server_that_is_too_old_is_named(postgres_url, monkeypatch):
    monkeypatch.setattr(connection, "_OLDEST_VERSION", 99)
    with pytest.raises(StoreError, match=r"needs PostgreSQL 99 or later, and .* runs \d\d\."):
        agreeable(postgres_url).run("?")


def test_a_wrong_password_is_named(command, postgres_url):
    wrong = postgres_url.replace(PASSWORD, "hunter3")
    done = command("?", "-m", "local", "--store", wrong, "-v")
    assert done.returncode == 1 and "password authentication failed" in done.stderr
    assert "hunter3" not in done.stderr


def test_the_command_shows_and_records_no_password(command, postgres_url):
    (command.folder / "own.py").write_text(
        "from react_agent import tool\n@tool(needs_approval=True)\ndef pay():\n    return 'Paid.'"
    )
    (command.folder / "in.txt").write_text("Hello\n")
    store = "--store", postgres_url
    with ModelServer([action("pay"), answer("Done."), answer("Hi.")]) as server:
        asked = command("Pay", "-t", "own.py", "-v", *store, *using(server))
        hint = asked.stderr.partition("To go on: react-agent ")[2].partition(" (or")[0]
        resumed = command(*hint.split(), env={"PGPASSWORD": PASSWORD})
        batch = command("batch", "in.txt", "-o", "out.csv", *store, *using(server))
    exported = command("runs", *store, "export")
    answers = [json.loads(line)["answer"] for line in exported.stdout.splitlines()]
    assert answers == ["Done.", "Hi."]
    said = "".join(done.stdout + done.stderr for done in (asked, resumed, batch, exported))
    files = b"".join(path.read_bytes() for path in command.folder.rglob("*") if path.is_file())
    assert PASSWORD not in said and PASSWORD.encode() not in files
    assert not list(Journal().path.parent.glob("runs.db*"))


def test_a_dot_env_file_cannot_choose_the_store(command):
    (command.folder / ".env").write_text("REACT_AGENT_STORE=postgresql://a:hunter2@127.0.0.1:1/x")
    said = command("runs").stderr
    assert "Ignoring REACT_AGENT_STORE" in said and "runs.db" in said and "hunter2" not in said


def test_servers_that_start_together_migrate_once_and_leave_other_tables_alone(postgres_url):
    query(postgres_url, "CREATE TABLE runs AS SELECT 'theirs' AS id")
    agents = [agreeable(elsewhere(postgres_url, number)) for number in range(8)]
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda agent: agent.run("?").answer, agents)) == {"Yes."}
    assert query(postgres_url, "SELECT * FROM runs") == [("theirs",)]
    assert query(postgres_url, "SELECT * FROM react_agent_journal.journal_format") == [(1,)]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("UPDATE react_agent_journal.journal_format SET version = 99", "newer react-agent"),
        ("DROP TABLE react_agent_journal.journal_format", "another program's"),
        ("DROP TABLE react_agent_journal.records", "damaged"),
    ],
)
def test_a_schema_that_cannot_be_used_is_left_as_it_is(postgres_url, change, cause):
    agreeable(postgres_url).run("?")
    query(postgres_url, change)
    with pytest.raises(StoreError, match=cause):
        agreeable(elsewhere(postgres_url)).run("?")
    assert query(postgres_url, "SELECT count(*) FROM react_agent_journal.runs") == [(1,)]


def test_a_user_needs_only_a_schema_of_its_own(postgres_url):
    query(postgres_url, f"CREATE USER guest PASSWORD '{PASSWORD}'")
    agent = agreeable(postgres_url.replace("//app:", "//guest:"))
    with pytest.raises(StoreError, match=r"permission denied.*create the schema"):
        agent.run("?")
    query(postgres_url, "CREATE SCHEMA react_agent_journal AUTHORIZATION guest")
    assert agent.run("?").answer == "Yes."


@pytest.mark.parametrize("encoding", ["LATIN1", "EUC_CN", "SQL_ASCII"])
def test_the_encoding_of_the_database_changes_nothing(postgres, encoding):
    agent = agreeable(postgres.new_database(f"ENCODING {encoding} TEMPLATE template0"))
    run_id = agent.run("北京 Café 🦉", session="安").run_id
    assert agent.read_session("安")[0]["content"] == "北京 Café 🦉"
    assert agent.store.runs(RunQuery(session_says="京 CAFé")) == [agent.store.find(run_id[:3])]


def test_many_runs_at_once_share_a_few_connections(postgres_url):
    counts = []
    count = f"SELECT count(*) {OUR_CONNECTIONS}"
    everyone = threading.Barrier(120, lambda: counts.extend(query(postgres_url, count)), timeout=60)

    def run(number):
        model = FakeModel(lambda _: answer(everyone.wait()))
        return Agent(model, store=postgres_url).run("?", session=str(number)).status

    with ThreadPoolExecutor(120) as pool:
        assert set(pool.map(run, range(120))) == {"answered"}
    assert counts == [(4,)]
    assert (
        query(
            postgres_url,
            "SELECT * FROM pg_locks WHERE locktype = 'advisory' AND database = "
            "(SELECT oid FROM pg_database WHERE datname = current_database())",
        )
        == []
    )


def sender(store, sent):
    def model(messages):
        return answer("Done.") if latest(messages).startswith("Observation") else action("send")

    send = tool(lambda: sent.append(store) or "Sent.", name="send")
    return Agent(FakeModel(model), tools=[send], store=store)


def test_a_server_that_has_lost_its_connection_makes_no_call_and_writes_nothing(postgres_url):
    sent = []
    here = sender(postgres_url, sent)
    there = sender(elsewhere(postgres_url), sent)
    stream = here.stream("Send it.", session="s")
    run_id = next(stream).run_id
    next(event for event in stream if isinstance(event, events.ToolCall))
    with pytest.raises(RunBusyError):
        there.resume(run_id)
    cut_connections(postgres_url)
    taken = there.resume_stream(run_id)
    next(taken)
    with pytest.raises(StoreError, match="resume"):
        list(stream)
    assert there.store.status(there.store.find(run_id)) == "running"
    assert list(taken)[-1].result.answer == "Done."
    assert sent == [elsewhere(postgres_url)]
    assert here.run("Again.", session="s").answer == "Done."


def test_a_crash_of_the_database_loses_nothing_and_needs_no_restart(driver, postgres, postgres_url):
    sent = []
    send = tool(lambda: sent.append(postgres.crash()), name="send")
    model = FakeModel([answer("Hi."), action("send"), answer("Done.")])
    agent = Agent(model, tools=[send], store=postgres_url)
    driver.run(agent, "Hello.", session="s")
    try:
        with pytest.raises(StoreError, match="recorded is safe") as stopped:
            driver.run(agent, "Send it.", session="s")
        with pytest.raises(StoreError, match="refused"):
            driver.run(agent, "Anyone?", session="s")
    finally:
        postgres.start()
    result = driver.resume(agent, stopped.value.run_id)
    assert (result.steps[0].outcome, len(sent)) == ("interrupted", 1)
    assert result.messages[1]["content"] == "Hi."


def test_a_database_that_hangs_is_not_waited_for_for_ever(postgres_url, monkeypatch):
    agent = agreeable(postgres_url)
    stream = agent.stream("?")
    run_id = next(stream).run_id
    [[backend]] = query(postgres_url, f"SELECT pid {OUR_CONNECTIONS}")
    os.kill(backend, signal.SIGSTOP)
    try:
        with monkeypatch.context() as patch, pytest.raises(StoreError, match="timeout"):
            patch.setattr(connection, "_REPLY_SECONDS", 0.3)
            list(stream)
    finally:
        os.kill(backend, signal.SIGCONT)
    assert eventually(lambda: not agent.store.is_busy(run_id))
    assert agent.resume(run_id).answer == "Yes."


def test_a_slow_statement_costs_no_run_its_lock(postgres_url, monkeypatch):
    Journal(elsewhere(postgres_url)).check()
    monkeypatch.setattr(connection, "_STATEMENT_SECONDS", 1)
    agent = agreeable(postgres_url)
    stream = agent.stream("?")
    next(stream)
    with pytest.raises(StoreError, match="statement timeout"):
        agent.store.storage.query("SELECT pg_sleep(60)")
    assert list(stream)[-1].result.answer == "Yes."


def test_a_batch_does_not_start_over_rows_whose_journal_is_out_of_reach(
    postgres_url, tmp_path, monkeypatch
):
    sent = []
    send = tool(lambda: sent.append("it"), name="send")
    model = FakeModel([action("send"), RequestError("No."), answer("Done.")])

    def attempt(store):
        batch = Batch(questions(tmp_path, "Go"), tmp_path / "out.csv")
        return batch.run(Agent(model, tools=[send], store=store))

    assert attempt(postgres_url).failed == 1
    with pytest.raises(StoreError, match=r"used before.*PGPASSWORD.*--restart"):
        attempt(None)
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    assert (attempt(None).answered, sent) == (1, ["it"])


FORKING = """
import os, sys
from react_agent import Agent
from react_agent.testing import FakeModel

def fork():
    if os.fork() == 0:
        child = Agent(FakeModel(["Final Answer: Child."]), store=sys.argv[1])
        print(child.run("?").answer, flush=True)
    sys.stdin.read()
    os._exit(0)

Agent(FakeModel(["Action: fork\\nAction Input: {}"]), tools=[fork], store=sys.argv[1]).run("Fork.")
"""


def test_a_forked_child_neither_ends_its_parents_lock_nor_keeps_it(store):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", FORKING, store], **pipes) as parent:
        assert parent.stdout.readline() == b"Child.\n"
        journal = Journal(store)
        [run] = journal.runs(RunQuery(unfinished=True))
        assert journal.is_busy(run.id)
        parent.kill()
        assert eventually(lambda: not journal.is_busy(run.id))
