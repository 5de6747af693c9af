"""Answering a file on one machine."""

import asyncio
import gc
import json
import resource
import shutil
import signal
import sqlite3
import threading
import time
from collections import Counter

import openpyxl
import pytest

from react_agent import Agent, Hook, Limits, batch, tool
from react_agent.batch import Batch, Summary
from react_agent.errors import (
    AuthError,
    ContentFilterError,
    RequestError,
    RunBusyError,
    StoreError,
    UsageError,
)
from react_agent.testing import FakeModel
from tests.helpers.batches import (
    TOOLS,
    asked,
    column,
    echo,
    numbered,
    questions,
    rows_in,
    sender,
    sent,
)
from tests.helpers.common import DATA, action, agent_on, answer, eventually, last, using
from tests.helpers.model_server import Failure, ModelServer, Reply

FORMATS = ["out.jsonl", "out.csv", "out.xlsx"]


def echoing(body):
    return echo(body["messages"])


def test_the_exports():
    assert batch.__all__ == ["Batch", "Summary"]


@pytest.mark.parametrize("name", FORMATS)
def test_rows_keep_their_order_and_columns_however_they_finish(tmp_path, driver, name):
    source = questions(tmp_path, "id,question", *(f"n{n},问{n}" for n in range(8)), name="in.csv")
    everyone = threading.Barrier(8, timeout=20)  # the default concurrency

    def script(body):
        everyone.wait()
        time.sleep(0.01 * (8 - int(asked(body["messages"])[-1])))
        return answer(asked(body["messages"])[-2:])

    with ModelServer(script) as server:
        job, agent = Batch(source, tmp_path / name), agent_on(server)
        summary = asyncio.run(job.arun(agent)) if driver.is_async else job.run(agent)
    assert summary == Summary(rows=8, answered=8, tokens=120)
    rows = rows_in(tmp_path / name)
    assert list(rows[0]) == [
        "id", "question", "answer", "status", "reason", "run_id",
        "prompt_tokens", "completion_tokens", "tokens",
    ]  # fmt: skip
    assert [(row["id"], row["answer"], row["status"], int(row["tokens"])) for row in rows] == [
        (f"n{n}", f"问{n}", "answered", 15) for n in range(8)
    ]


def test_no_more_than_the_concurrency_run_at_once(tmp_path):
    running, peaks = set(), []

    async def work(name: str) -> str:
        running.add(name)
        await asyncio.sleep(0.05)
        peaks.append(len(running))
        running.remove(name)
        return name

    model = FakeModel(lambda messages: action("work", name=asked(messages)))
    agent = Agent(model, tools=[tool(work, return_direct=True)])
    Batch(questions(tmp_path, *numbered(12)), tmp_path / "out.csv", concurrency=3).run(agent)
    assert len(peaks) == 12 and 1 < max(peaks) <= 3


RISKY = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "＝1", "#N/A", "a\x1b[0m_x0041_", "-5", 'a,"b"\nc']


def run_risky(folder, name):
    source = questions(
        folder, *(json.dumps({"question": "q", "=cell": text}) for text in RISKY), name="in.jsonl"
    )
    Batch(source, folder / name, concurrency=1).run(
        Agent(FakeModel([answer(text) for text in RISKY]))
    )
    return folder / name


def test_a_csv_is_safe_to_open_in_excel(tmp_path):
    path = run_risky(tmp_path, "out.csv")
    assert path.read_bytes().startswith(
        b"\xef\xbb\xbfquestion,'=cell,"
    ) and path.read_bytes().endswith(b"\r\n")
    assert (
        column(path, "'=cell")
        == column(path, "answer")
        == [f"'{text}" for text in RISKY[:5]] + RISKY[5:]
    )


def test_an_excel_that_splits_at_semicolons_finds_no_formula_either(tmp_path):
    Batch(questions(tmp_path, "x;=1+1; y"), tmp_path / "out.csv").run(Agent(FakeModel(echo)))
    assert column(tmp_path / "out.csv", "question") == ["x;'=1+1; y"]


def test_a_workbook_holds_text_as_text(tmp_path):
    path = run_risky(tmp_path, "out.xlsx")
    assert {
        cell.data_type for row in openpyxl.load_workbook(path).active["A:C"] for cell in row
    } == {"s"}
    assert list(map(openpyxl.utils.escape.unescape, column(path, "answer"))) == RISKY


def test_what_a_cell_cannot_hold(tmp_path):
    row = {"question": "q", "id": 12345678901234567890, "tags": ["a", "中"]}
    source = questions(tmp_path, json.dumps(row), name="in.jsonl")
    Batch(source, tmp_path / "out.xlsx").run(
        Agent(FakeModel([answer("😀" * 20_000)], chunk_size=9999))
    )
    [found] = rows_in(tmp_path / "out.xlsx")
    assert (found["id"], found["tags"]) == ("12345678901234567890", '["a", "中"]')
    assert (
        "cut to fit a cell" in found["answer"]
        and len(found["answer"].encode("utf-16-le")) <= 2 * 32_767
    )


def test_every_ending_has_its_row_and_only_the_unfinished_are_tried_again(tmp_path):
    broken = {"filtered": ContentFilterError("Refused."), "bug": RuntimeError("Oops")}

    def script(messages):
        question = asked(messages)
        if question == "guarded" and len(messages) == 2:
            return action("send", to="x")
        return broken.get(question) or ("Action:" if question == "babble" else answer("ok"))

    model = FakeModel(script)
    agent = Agent(model, tools=[tool(lambda to: "sent", name="send", needs_approval=True)])
    names = ["fine", "filtered", "bug", "babble", "guarded", ""]
    source = questions(tmp_path, "id,question", *(f"1,{name}" for name in names), name="in.csv")
    out = tmp_path / "out.jsonl"
    Batch(source, out).run(agent)
    assert [(row["status"], row["answer"], row["reason"]) for row in rows_in(out)] == [
        ("answered", "ok", None),
        ("failed", None, "Refused."),
        ("failed", None, "RuntimeError: Oops"),
        ("gave_up", None, "unreadable"),
        ("needs_approval", None, 'send {"to": "x"}'),
        ("skipped", None, "The question is empty."),
    ]
    ids = column(out, "run_id")
    broken.clear()
    model.requests.clear()
    summary = Batch(source, out, approve=True).run(agent)
    assert (summary.answered, summary.gave_up, summary.skipped, summary.earlier) == (4, 1, 1, 2)
    assert sorted(asked(request.messages) for request in model.requests) == [
        "bug",
        "filtered",
        "guarded",
    ]
    assert column(out, "run_id") == ids


@pytest.mark.parametrize(
    ("reply", "status"),
    [(answer("ok"), 0), (Failure(400), 1), ("Action:", 3), (action("shell", command="true"), 4)],
)
def test_the_exit_status(command, reply, status):
    questions(command.folder, "fine", "other")
    with ModelServer(
        lambda body: answer("ok") if asked(body["messages"]) == "fine" else reply
    ) as server:
        done = command("batch", "in.txt", "-o", "out.csv", "-t", "shell", "--json", *using(server))
    assert done.returncode == status
    assert json.loads(done.stdout)["answered"] == 1 + (status == 0)
    assert "2 of 2 rows" in done.stderr
    shown = command("runs", "show", column(command.folder / "out.csv", "run_id")[0])
    assert "Answer: ok" in shown.stdout


@pytest.mark.parametrize("status", [401, 402])
def test_a_bad_key_or_an_unpaid_account_stops_it_at_once(command, status):
    questions(command.folder, *numbered(100))
    with ModelServer(lambda body: Failure(status)) as server:
        done = command("batch", "in.txt", "-o", "out.csv", *using(server))
    assert done.returncode == 1 and len(server.requests) <= 8
    assert "0 answered" in done.stderr and set(column(command.folder / "out.csv", "status")) == {
        "failed"
    }
    with ModelServer(echoing) as server:
        assert command("batch", "in.txt", "-o", "out.csv", *using(server)).returncode == 0
    assert column(command.folder / "out.csv", "question") == numbered(100)


def test_a_run_that_fails_while_the_batch_stops_leaves_no_traceback(tmp_path, caplog):
    called = asyncio.Event()

    async def slow() -> str:
        """Last until the batch is stopping."""
        called.set()
        while "Stopping." not in caplog.text:
            await asyncio.sleep(0.01)
        return "Done."

    class Failing(Hook):
        async def before_request(self, messages, context):
            if asked(messages)[-1] == "1":
                await called.wait()

        def after_call(self, call, text, context):
            raise RuntimeError("Too late.")

    model = FakeModel(lambda told: AuthError("No.") if asked(told)[-1] == "1" else action("slow"))
    job = Batch(questions(tmp_path, "0", "1"), tmp_path / "out.csv")
    with caplog.at_level("INFO", "react_agent"), pytest.raises(AuthError):
        job.run(Agent(model, tools=[slow], hooks=[Failing()]))
    gc.collect()
    assert "never retrieved" not in caplog.text


def test_a_stopped_batch_writes_what_it_has(tmp_path):
    model = FakeModel([answer("a"), answer("b"), *[AuthError("Revoked.")] * 3])
    with pytest.raises(AuthError, match="Revoked"):
        Batch(questions(tmp_path, *numbered(9)), tmp_path / "out.xlsx", concurrency=1).run(
            Agent(model)
        )
    assert column(tmp_path / "out.xlsx", "answer") == ["a", "b", None, None, None]


def test_a_question_that_is_always_forbidden_does_not_hold_up_the_rest(tmp_path):
    agent = Agent(
        FakeModel(lambda messages: AuthError("403") if asked(messages)[-1] == "0" else answer("ok"))
    )
    job = Batch(questions(tmp_path, *numbered(25)), tmp_path / "out.csv", concurrency=1)
    with pytest.raises(AuthError):
        job.run(agent)
    summary = job.run(agent)
    assert (summary.answered, summary.failed) == (22, 3)


@pytest.mark.parametrize("stores", [("one.db", None), (None, "one.db"), ("one.db", "two.db")])
def test_a_run_goes_on_in_the_journal_that_it_began_in(tmp_path, stores):
    calls, model = [], FakeModel([action("send", to="a"), RequestError("No."), answer("Done.")])
    for store in stores:
        agent = Agent(
            model,
            tools=[tool(lambda to: calls.append(to), name="send")],
            store=store and tmp_path / store,
        )
        Batch(questions(tmp_path, "Go"), tmp_path / "out.csv").run(agent)
    assert "Observation: Done." in last(model.requests[2]) and calls == ["a"]
    assert column(tmp_path / "out.csv", "answer") == ["Done."]


def test_an_outage_stops_it_but_rows_that_always_fail_do_not_hold_up_the_rest(tmp_path):
    model = FakeModel(
        lambda messages: RequestError("No.") if int(asked(messages)[1:]) < 70 else answer("ok")
    )
    job = Batch(questions(tmp_path, *numbered(80)), tmp_path / "out.csv", concurrency=1)
    with pytest.raises(RequestError, match="50 rows in a row failed"):
        job.run(Agent(model))
    assert len(model.requests) == 50
    summary = job.run(Agent(model))
    assert (summary.answered, summary.failed) == (10, 70)


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize(
    ("name", "more"),
    [(FORMATS[0], []), (FORMATS[1], ["--no-store"]), (FORMATS[2], ["--overwrite"])],
)
def test_after_a_kill_the_same_command_does_only_what_is_left(command, name, more, stop):
    folder, lines = command.folder, [*numbered(30), "q3"]
    questions(folder, *lines)
    (folder / "own.py").write_text(TOOLS)
    for held in ("q10", "q11"):
        (folder / f"hold-{held}").touch()
    with ModelServer(sender) as server:
        arguments = [
            "batch",
            "in.txt",
            "-o",
            name,
            "-t",
            "own.py:send",
            *("--concurrency", 2, "--grace", 0.2),
            *more,
            *using(server),
        ]
        with command.start(*arguments) as process:
            assert eventually(lambda: len(sent(folder)) == 12)
            if stop == signal.SIGKILL:  # the output keeps up while it runs
                assert eventually(
                    lambda: (folder / name).exists() and len(rows_in(folder / name)) == 10
                )
            process.send_signal(stop)
            process.communicate()
        assert process.returncode == (-stop if stop == signal.SIGKILL else 130)
        assert column(folder / name, "question") == lines[:10]
        for cut_short in (2, 0):
            done = command(*arguments)
            assert (done.returncode, done.stderr.count("Check whether it took effect")) == (
                0,
                cut_short,
            )
            assert len(server.requests) == 2 * len(lines)
    assert Counter(sent(folder)) == Counter(lines)
    assert column(folder / name, "question") == lines
    answers = column(folder / name, "answer")
    assert [n for n, text in enumerate(answers) if text != f"sent to {lines[n]}"] == [10, 11]
    assert "outcome is unknown" in answers[10]
    assert [
        n for n, text in enumerate(column(folder / name, "reason")) if "unknown" in (text or "")
    ] == [
        10,
        11,
    ]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("twice", [False, True])
def test_running_calls_finish_after_a_signal_but_not_after_a_second(command, stop, twice):
    folder, lines = command.folder, numbered(6)
    questions(folder, *lines)
    (folder / "own.py").write_text(TOOLS)
    holds = [folder / "hold-q0", folder / "hold-q1"]
    for hold in holds:
        hold.touch()
    with ModelServer(sender) as server:
        arguments = [
            "batch",
            "in.txt",
            "-o",
            "out.csv",
            "-t",
            "own.py:send",
            "--concurrency",
            2,
            *using(server),
        ]
        with command.start(*arguments, "--grace", 3600) as process:
            assert eventually(lambda: len(sent(folder)) == 2)
            process.send_signal(stop)
            assert b"Stopping" in process.stderr.readline()
            if twice:
                time.sleep(
                    0.5
                )  # Python misses a signal that comes just as its main thread starts to wait
                process.send_signal(stop)
                process.wait()
            for hold in holds:
                hold.unlink()
            assert b"Traceback" not in process.communicate()[1]
        assert (process.returncode, len(server.requests)) == (130, 2)
        assert command(*arguments).returncode == 0
    assert sorted(sent(folder)) == lines
    assert [bool(text) for text in column(folder / "out.csv", "reason")] == [twice] * 2 + [
        False
    ] * 4


@pytest.mark.parametrize("in_sub_agent", [False, True])
def test_cancelling_finishes_the_running_call_and_starts_no_other(tmp_path, caplog, in_sub_agent):
    async def send(to: str) -> str:
        if to == "a":
            batches[0].cancel()
            while "Stopping" not in caplog.text:
                await asyncio.sleep(0.01)
        calls.append(to)
        return "sent"

    async def cancelled():
        batches.append(asyncio.create_task(job.arun(agent)))
        with pytest.raises(asyncio.CancelledError):
            await batches[0]

    calls, batches = [], []
    both = [
        {"id": to, "function": {"name": "send", "arguments": json.dumps({"to": to})}} for to in "ab"
    ]
    agent = Agent(FakeModel([{"tool_calls": both}, "Done."]), tools=[send], protocol="functions")
    if in_sub_agent:
        replies = [action("helper", task="Send"), answer("Done.")]
        agent = Agent(FakeModel(replies), tools=[agent.as_tool("helper", "Sends.")])
    job = Batch(questions(tmp_path, "Go"), tmp_path / "out.csv")
    caplog.set_level("INFO", "react_agent")
    asyncio.run(cancelled())
    assert calls == ["a"]
    job.run(agent)
    assert calls == ["a", "b"]
    assert [(row["answer"], row["reason"]) for row in rows_in(tmp_path / "out.csv")] == [
        ("Done.", "")
    ]


@pytest.mark.parametrize("in_sub_agent", [False, True])
def test_a_call_that_timed_out_shows_in_the_output_even_after_a_rerun(tmp_path, in_sub_agent):
    async def hang() -> str:
        await asyncio.Event().wait()

    agent = Agent(
        FakeModel([action("hang"), answer("Done.")]), tools=[hang], limits=Limits(tool_seconds=0.05)
    )
    if in_sub_agent:
        replies = [action("helper", task="Go"), answer("Done.")]
        agent = Agent(FakeModel(replies), tools=[agent.as_tool("helper", "Hangs.")])
    for _ in range(2):
        Batch(questions(tmp_path, "Go"), tmp_path / "out.csv").run(agent)
        [row] = rows_in(tmp_path / "out.csv")
        assert row["status"] == "answered" and row["reason"].count("outcome is unknown") == 1


def few_files():
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))


def test_it_keeps_within_the_limit_of_open_files(command):
    questions(command.folder, *numbered(200))
    with ModelServer(echoing) as server:
        done = command(
            "batch",
            "in.txt",
            "-o",
            "o.csv",
            "--concurrency",
            200,
            *using(server),
            preexec_fn=few_files,
        )
    assert (
        done.returncode == 0
        and "limit of 256 open files" in done.stderr
        and "ulimit -n" in done.stderr
    )


LEAKING = """
import contextlib, os
def leak() -> str:
    with contextlib.suppress(OSError):
        while True:
            os.open(os.devnull, os.O_RDONLY)
    return "done"
"""


def test_a_socket_that_cannot_be_opened_is_no_network_fault(command):
    questions(command.folder, "Go")
    (command.folder / "own.py").write_text(LEAKING)
    # The reply runs on past its action, so the client hangs up, and then needs a new socket.
    with ModelServer([action("leak") + "\nObservation: made up" * 50, answer("ok")]) as server:
        arguments = ["batch", "in.txt", "-o", "o.csv", "-t", "own.py:leak", *using(server)]
        assert command(*arguments, preexec_fn=few_files).returncode == 1
    assert "ulimit -n" in column(command.folder / "o.csv", "reason")[0]


class TestAnOutputThatIsThere:
    @pytest.fixture(autouse=True)
    def _finished_batch(self, tmp_path):
        self.folder, self.out, self.model = tmp_path, tmp_path / "out.csv", FakeModel(echo)
        self.run("a", "b")

    def run(self, *lines, instructions=None, **options):
        """The questions that the model is asked."""
        self.model.requests.clear()
        Batch(questions(self.folder, *lines), self.out, **options).run(
            Agent(self.model, instructions=instructions)
        )
        assert column(self.out, "answer") == [f"re {line}" for line in lines]
        return sorted(asked(request.messages) for request in self.model.requests)

    def refused(self, message, *lines, **options):
        before = self.out.read_bytes()
        with pytest.raises(UsageError, match=message):
            self.run(*lines, **options)
        assert self.out.read_bytes() == before and not self.model.requests

    def test_rows_may_be_added_and_moved(self):
        assert self.run("c", "b", "a", "a") == ["a", "c"]

    def test_it_is_begun_again_on_request_or_once_deleted(self):
        assert self.run("a", "b", restart=True) == ["a", "b"]
        self.out.unlink()
        assert self.run("a", "b", instructions="Be brief.") == ["a", "b"]

    def test_a_stranger_is_not_overwritten(self):
        shutil.rmtree(self.folder / "out.csv.progress")
        self.refused("was not written by this batch", "a", "b")
        self.refused("was not written by this batch", "a", "b", restart=True)
        assert not (self.folder / "out.csv.progress").exists()
        before = self.out.read_bytes()
        assert self.run("a", "b", overwrite=True) == ["a", "b"]
        assert self.run("a", "b", overwrite=True) == []
        assert (self.folder / "out.csv.progress" / "previous.csv").read_bytes() == before

    def test_nor_are_edits(self):
        self.out.write_text("my notes")
        self.refused("has been changed", "a", "b")
        assert self.run("a", "b", overwrite=True) == []

    def test_nor_edits_that_are_made_while_it_runs(self):
        with pytest.raises(UsageError, match="has been changed"):
            self.run("a", "b", "c", on_progress=lambda _: self.out.write_text("my notes"))
        assert self.out.read_text() == "my notes"
        assert self.run("a", "b", "c", overwrite=True) == []

    def test_nor_the_answers_to_other_questions(self):
        self.refused("not in this input", "a", "c")
        assert self.run("a", "b") == []
        assert self.run("a", "c", overwrite=True) == ["c"]
        assert self.run("a", "c") == []

    def test_two_agents_answers_are_not_mixed(self):
        self.refused(
            r"other settings \(instructions: none\)", "a", "b", "c", instructions="Be brief."
        )
        self.refused("other settings", "a", "b", instructions="Be brief.", overwrite=True)
        assert self.run("a", "b", instructions="Be brief.", restart=True) == ["a", "b"]

    def test_a_second_batch_may_not_write_it_meanwhile(self):
        def intrude(summary):
            with pytest.raises(RunBusyError, match="Another batch is writing"):
                self.run("a", "b")
            seen.append(summary.done)

        seen = []
        self.run("a", "b", on_progress=intrude)
        assert seen == [2]

    def test_progress_from_a_newer_release_is_left_alone(self):
        with sqlite3.connect(self.folder / "out.csv.progress" / "rows.db") as connection:
            connection.execute("PRAGMA user_version = 99")
        connection.close()
        with pytest.raises(StoreError, match="newer react-agent"):
            self.run("a", "b")
        assert column(self.out, "answer") == ["re a", "re b"]


def test_a_batch_that_was_stopped_under_the_first_format_goes_on(tmp_path):
    (tmp_path / "out.csv.progress").mkdir()
    shutil.copy(DATA / "progress-1.db", tmp_path / "out.csv.progress" / "rows.db")
    summary = Batch(questions(tmp_path, "一", "two", "一"), tmp_path / "out.csv").run(
        Agent(FakeModel(echo))
    )
    assert summary.earlier == 1
    assert column(tmp_path / "out.csv", "answer") == ["stored", "re two", "re 一"]
    assert column(tmp_path / "out.csv", "run_id")[1] == "b7c351e9d2c510bc5f20"


@pytest.mark.parametrize(
    ("output", "options", "message"),
    [
        ("in.csv", {"overwrite": True}, "would replace the input"),
        ("out.txt", {}, "must end in .jsonl, .csv or .xlsx"),
        ("nowhere/out.csv", {}, "There is no folder"),
        ("out.csv", {"concurrency": 0}, "concurrency must be"),
        ("out.csv", {"rpm": float("nan")}, "rpm must be"),
        ("out.csv", {"overwrite": "no"}, "overwrite must be True or False"),
        ("out.csv", {"restart": "no"}, "restart must be True or False"),
        ("out.csv", {"grace": "5"}, "grace must be"),
        ("out.csv", {"sheet": "One"}, "not a workbook"),
    ],
)
def test_mistakes_show_before_anything_runs(tmp_path, output, options, message):
    with pytest.raises(UsageError, match=message):
        Batch(questions(tmp_path, "question", "a", name="in.csv"), tmp_path / output, **options)


@pytest.mark.parametrize("limit", [{"rpm": 600}, {"tpm": 600_000}], ids=["rpm", "tpm"])
def test_limits_hold_requests_back_and_cost_no_time_budget(tmp_path, limit):
    """Ten a second, either way. A slow machine cannot fail, as only the least time is checked."""
    times = []

    def script(body):
        times.append(time.monotonic())
        return Reply(answer("ok"), usage=(900, 100))

    source = questions(tmp_path, *(f"{name} {'word ' * 650}" for name in numbered(40)))
    with ModelServer(script) as server:
        agent = agent_on(server, limits=Limits(seconds=3))
        start = time.monotonic()
        summary = Batch(source, tmp_path / "out.csv", concurrency=40, **limit).run(agent)
    assert summary.answered == 40
    assert times[-1] - start > 3.7


def test_tokens_that_the_server_counts_hold_back_later_requests(tmp_path):
    with ModelServer(lambda body: Reply(answer("ok"), usage=(10, 4990))) as server:
        start = time.monotonic()
        Batch(
            questions(tmp_path, "a", "b", "c"), tmp_path / "out.csv", concurrency=1, tpm=600_000
        ).run(agent_on(server))
    assert time.monotonic() - start > 0.99


def test_a_terminal_gets_a_bar(command):
    questions(command.folder, *numbered(3))
    with (
        ModelServer(echoing) as server,
        command.on_terminal("batch", "in.txt", "-o", "o.csv", *using(server)) as terminal,
    ):
        assert terminal.wait() == 0
    assert "━" in terminal.text and "3 of 3 rows: 3 answered; 45 tokens" in terminal.text
