"""Batches on a real Temporal server."""

import asyncio
import base64
import contextlib
import json
import signal
import threading
import time
from collections import Counter

import pytest
from temporalio.client import Client, WorkflowHistory
from temporalio.worker import Replayer

from react_agent import Agent, Limits, ToolContext, temporal, tool
from react_agent.batch import Batch
from react_agent.errors import AuthError, QuotaError, RequestError, UsageError
from react_agent.temporal import Cluster, submitter
from react_agent.temporal.workflow import SILENCE, RunWorkflow
from react_agent.testing import FakeModel
from tests.helpers.batches import (
    LOOKUP,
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
from tests.helpers.cluster import running, serving
from tests.helpers.common import (
    DATA,
    action,
    agent_on,
    answer,
    eventually,
    last,
    prompt,
    together,
    using,
)
from tests.helpers.model_server import Failure, ModelServer, Reply


def on(cluster):
    return "--temporal", cluster.address, "--task-queue", cluster.task_queue


def activities(history):
    """Each one's name, and how many attempts it may have."""
    scheduled = [event.activity_task_scheduled_event_attributes for event in history.events]
    return [
        (each.activity_type.name.removeprefix("react-agent-"), each.retry_policy.maximum_attempts)
        for each in scheduled
        if each.activity_id
    ]


def counting(calls, name, **flags):
    def function(to: str) -> str:
        calls.append((name, to))
        return f"{name} {to}"

    return tool(function, name=name, **flags)


def test_the_exports():
    assert temporal.__all__ == ["Cluster", "Worker"]


def test_a_flag_given_as_text_is_refused():
    with pytest.raises(UsageError, match="tls must be True or False"):
        Cluster("127.0.0.1:1", tls="no")


@pytest.mark.parametrize("name", ["1-approval-and-lost-call", "1-failed", "1-continued-as-new"])
def test_a_recorded_history_replays(name):
    """If this fails, running workflows would break. Do not record the history again."""
    history = WorkflowHistory.from_json(name, (DATA / "histories" / f"{name}.json").read_text())
    replayed = asyncio.run(
        Replayer(workflows=[RunWorkflow]).replay_workflow(history, raise_on_replay_failure=False)
    )
    assert replayed.replay_failure is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["worker"], "needs a Temporal server"),
        (["worker", "--temporal", "http://127.0.0.1:1"], "must be host:port"),
        (
            ["worker", "--temporal", "127.0.0.1:1", "--tls-cert", "in.txt"],
            "both a certificate and its key",
        ),
        (["worker", "--temporal", "127.0.0.1:1", "--tls-ca", "in.txt"], "not a PEM file"),
        (["resume", "b1", "--temporal", "127.0.0.1:1", "--edit", "{}"], "takes no --edit"),
        (
            ["resume", "b1", "--temporal", "127.0.0.1:1", "--refuse", "--reason", "No."],
            "takes no --reason",
        ),
        (["batch", "in.txt", "-o", "o.csv", "--namespace", "n"], "--namespace is for Temporal"),
        (
            [
                "batch",
                "in.txt",
                "-o",
                "o.csv",
                "--temporal",
                "127.0.0.1:1",
                "-m",
                "qwen",
                "--rpm",
                5,
            ],
            "--rpm, --model to",
        ),
    ],
)
def test_mistakes_in_the_options(command, arguments, message):
    questions(command.folder, "a")
    done = command(*arguments)
    assert done.returncode == 2 and message in done.stderr


class TestOneRun:
    def test_each_request_and_call_is_an_activity_and_the_model_sees_what_it_would_locally(
        self, server, cluster, one_row
    ):
        def agent():
            replies = [action("look", to="a"), "Action:", action("send", to="b"), answer("完成")]
            return Agent(
                FakeModel(replies),
                tools=[counting(calls, "look", idempotent=True), counting(calls, "send")],
            )

        calls = []
        with serving(remote := agent(), cluster):
            row = one_row()
        assert (row["answer"], calls) == ("完成", [("look", "a"), ("send", "b")])
        assert activities(server.history(row["run_id"])) == [
            *[("advance", 5)] * 4,
            ("call", 1),
            ("advance", 5),
        ]
        assert (local := agent()).run("Go").usage.total_tokens == row["tokens"]
        assert remote.model.requests == local.model.requests

    def test_a_sub_agent_is_stepped_too_and_a_tool_that_asks_is_not_interrupted(
        self, server, cluster, one_row
    ):
        def twice(context: ToolContext) -> str:
            calls.append("twice")
            return context.ask("One?") + context.ask("Two?")

        calls = []
        inner = FakeModel([action("send", to="a"), action("send", to="b"), answer("Sent.")])
        helper = Agent(inner, tools=[counting(calls, "send", needs_approval=True)]).as_tool(
            "helper", "Sends."
        )
        model = FakeModel(
            [action("helper", task="Send"), action("twice"), "1", "2", answer("Done.")]
        )
        with serving(Agent(model, tools=[helper, twice]), cluster):
            assert one_row()["reason"] == 'send {"to": "a"}'
            row = one_row(approve=True)
        assert (row["answer"], calls) == ("Done.", [("send", "a"), ("send", "b"), "twice"])
        assert (
            "Observation: Sent." in prompt(model.requests[-1])
            and last(model.requests[-1]) == "Observation: 12"
        )
        assert activities(server.history(row["run_id"])).count(("call", 1)) == 3

    def test_approval_is_a_signal_for_one_call(self, command, server, cluster, one_row):
        calls = []
        model = FakeModel([*(action("send", to=name) for name in "abc"), answer("Done.")])
        with serving(Agent(model, tools=[counting(calls, "send", needs_approval=True)]), cluster):
            run_id = one_row()["run_id"]
            for wrong in (["yes"], [True, -1], [True, -1, "more"]):
                server.ask(run_id, lambda handle, wrong=wrong: handle.signal("approve", args=wrong))
            assert (one_row()["status"], calls) == ("needs_approval", [])
            server.ask(run_id, lambda handle: handle.signal("approve", True))
            assert one_row()["reason"] == 'send {"to": "b"}'
            refused = command("resume", run_id, "--refuse", *on(cluster))
            assert refused.returncode == 4 and 'Needs approval: send {"to": "c"}' in refused.stderr
            assert command("resume", run_id, "--approve", *on(cluster)).stdout == "Done.\n"
            assert one_row()["answer"] == "Done."
            assert "is not waiting" in command("resume", run_id, "--refuse", *on(cluster)).stderr
        assert calls == [("send", "a"), ("send", "c")]

    def test_a_failed_run_goes_on_from_its_records(self, cluster, one_row):
        calls = []
        model = FakeModel(
            [action("send", to="a"), RequestError("No."), AuthError("Bad key."), answer("Done.")]
        )
        with serving(Agent(model, tools=[counting(calls, "send")]), cluster):
            row = one_row()
            assert (row["status"], row["reason"]) == ("failed", "No.") and row["tokens"]
            with pytest.raises(AuthError, match="Bad key"):
                one_row()
            assert one_row()["answer"] == "Done."
        assert calls == [("send", "a")]

    def test_a_run_that_fell_back_stays_with_that_model_from_step_to_step(self, cluster, one_row):
        calls, first = [], FakeModel([action("send", to="a"), QuotaError("Spent.")])
        second = FakeModel([action("send", to="b"), answer("Done.")])
        with serving(Agent([first, second], tools=[counting(calls, "send")]), cluster):
            assert one_row()["answer"] == "Done."
        assert (calls, len(first.requests)) == ([("send", "a"), ("send", "b")], 2)

    @pytest.mark.parametrize("idempotent", [False, True])
    def test_a_call_that_is_cut_short_is_made_again_only_if_that_is_safe(
        self, cluster, one_row, idempotent
    ):
        async def send(to: str) -> str:
            calls.append(to)
            if len(calls) == 1:
                await asyncio.Event().wait()
            return "sent"

        calls, model = [], FakeModel([action("send", to="a"), answer("Done.")])
        agent = Agent(model, tools=[tool(send, idempotent=idempotent)])
        thread = threading.Thread(target=one_row)
        with serving(agent, cluster):
            thread.start()
            assert eventually(lambda: calls)
        with serving(agent, cluster):
            thread.join()
        assert len(calls) == 1 + idempotent
        assert ("outcome is unknown" in (one_row()["reason"] or "")) != idempotent
        assert ("Observation: sent" if idempotent else "outcome is unknown") in last(
            model.requests[1]
        )

    def test_calls_side_by_side_are_one_step_and_each_has_its_verdict(
        self, server, cluster, one_row
    ):
        def look(key: str) -> str:
            barrier.wait(30)
            return key.upper()

        barrier = threading.Barrier(3)
        model = FakeModel([together(*(("look", {"key": key}) for key in "abc")), "Done."])
        guarded = tool(look, read_only=True, needs_approval=lambda key: key != "a")
        with serving(Agent(model, tools=[guarded], protocol="functions"), cluster):
            run_id = one_row()["run_id"]
            server.ask(run_id, lambda handle: handle.signal("approve", True))
            assert one_row()["reason"] == 'look {"key": "c"}'
            assert one_row(approve=True)["answer"] == "Done."
        assert [each["content"] for each in model.requests[1].messages[-3:]] == ["A", "B", "C"]

    def test_a_killed_worker_repeats_only_the_calls_that_had_not_ended(
        self, command, server, cluster
    ):
        async def heartbeats(handle):
            return str((await handle.describe()).raw_description.pending_activities)

        async def start():
            client = await Client.connect(server.address)
            await client.start_workflow(
                "react-agent-run", {"question": "Go"}, id="group", task_queue=cluster.task_queue
            )

        folder = command.folder
        (folder / "own.py").write_text(LOOKUP)
        (folder / "hold-a").touch()
        with ModelServer(
            [Reply(tool_calls=[("look", {"key": key}) for key in "abc"]), "Done."]
        ) as model:
            arguments = [
                "worker",
                *on(cluster),
                *using(model),
                "-t",
                "own.py:look",
                "--protocol",
                "functions",
            ]
            with running(command, *arguments):
                asyncio.run(start())
                assert eventually(
                    lambda: server.ask("group", heartbeats).count("Observed") == 2, 60
                )
            (folder / "hold-a").unlink()
            with running(command, *arguments):
                assert server.ask("group", lambda handle: handle.result())["answer"] == "Done."
        assert sorted((folder / "looked").read_text()) == [*"aabc"]
        assert [each["content"] for each in model.requests[1].messages[-3:]] == ["A", "B", "C"]

    @pytest.mark.parametrize("how", ["terminate", "cancel"])
    def test_a_run_that_an_operator_ended_is_not_started_again(self, server, cluster, one_row, how):
        model = FakeModel([action("send", to="a")])
        with serving(Agent(model, tools=[counting([], "send", needs_approval=True)]), cluster):
            server.ask(one_row()["run_id"], lambda handle: getattr(handle, how)())
            assert "ended on the Temporal server" in one_row()["reason"]
        assert len(model.requests) == 1

    def test_huge_results_stay_within_the_limits(self, server, cluster, one_row):
        def fetch(page: int) -> str:
            return f"start{page} {'中' * (3_000_000 if page == 0 else 30_000)} end{page}"

        def agent():
            replies = [*(action("fetch", page=page) for page in range(24)), answer("Done.")]
            return Agent(FakeModel(replies), tools=[fetch], limits=Limits(steps=40))

        with serving(remote := agent(), cluster):
            row = one_row()
        assert row["answer"] == "Done."
        (local := agent()).run("Go")
        for ours, theirs in zip(remote.model.requests, local.model.requests, strict=True):
            ours, theirs = last(ours), last(theirs)
            assert (ours[:4000], ours[-1000:]) == (theirs[:4000], theirs[-1000:])
        history = server.history(row["run_id"])
        assert history.events[
            0
        ].workflow_execution_started_event_attributes.continued_execution_run_id
        assert max(event.ByteSize() for event in history.events) < 2_000_000

    def test_a_long_direct_result_stays_whole(self, cluster, one_row):
        calls = [
            {"id": n, "function": {"name": "fetch", "arguments": f'{{"size": {n}}}'}}
            for n in ("150000", "1")
        ]
        fetch = tool(lambda size: "x" * int(size), name="fetch", return_direct=True)
        with serving(
            Agent(FakeModel([{"tool_calls": calls}]), tools=[fetch], protocol="functions"), cluster
        ):
            assert len(one_row()["answer"]) == 150_003

    def test_a_tool_that_blocks_its_event_loop_does_not_silence_the_worker(self, cluster, one_row):
        async def slow() -> str:
            time.sleep(SILENCE.seconds + 4)
            return "Finished."

        with serving(
            Agent(FakeModel([action("slow")]), tools=[tool(slow, return_direct=True)]), cluster
        ):
            assert one_row()["answer"] == "Finished."

    def test_a_verdict_is_kept_while_no_worker_is_there(self, command, server, cluster, one_row):
        model = FakeModel([action("send", to="a"), answer("Done.")])
        agent = Agent(model, tools=[counting([], "send", needs_approval=True)])
        with serving(agent, cluster):
            run_id = one_row()["run_id"]
        server.ask(run_id, lambda handle: handle.signal("approve", "ignored"))
        with running(
            command, "resume", run_id, "--approve", "--temporal", server.address
        ) as resume:
            assert eventually(
                lambda: server.history(run_id).to_json().count("EXECUTION_SIGNALED") == 2
            )
            with serving(agent, cluster):
                assert resume.wait(60) == 0

    def test_two_submitters_that_saw_one_failure_start_it_once(
        self, cluster, one_row, tmp_path, monkeypatch
    ):
        """The slower one holds records from before the call that the faster one has had made."""
        calls, model = (
            [],
            FakeModel(
                [
                    RequestError("1"),
                    action("send", to="a"),
                    RequestError("2"),
                    action("send", to="a"),
                ]
            ),
        )
        ending = submitter.final_outcome

        async def overtaken(handle):
            monkeypatch.setattr(submitter, "final_outcome", ending)
            await Batch(tmp_path / "in.txt", tmp_path / "other.csv").arun(cluster)
            return await ending(handle)

        with serving(Agent(model, tools=[counting(calls, "send")]), cluster):
            one_row()
            monkeypatch.setattr(submitter, "final_outcome", overtaken)
            assert one_row()["reason"] == "2"
        assert calls == [("send", "a")]

    def test_what_cannot_fit_fails_its_row_clearly(self, tmp_path, cluster):
        sizes = {"long": 1_000_000, "longer": 1_900_000}
        model = FakeModel(lambda messages: answer("x" * sizes[asked(messages)]), chunk_size=50_000)
        with serving(Agent(model), cluster):
            Batch(questions(tmp_path, "中" * 400_000, *sizes), tmp_path / "out.jsonl").run(cluster)
        question, long, longer = rows_in(tmp_path / "out.jsonl")
        assert "too long for Temporal" in question["reason"] and "outgrew" in longer["reason"]
        assert len(long["answer"]) == 1_000_000


def test_a_run_that_an_earlier_release_began_goes_on(server, cluster):
    """From the records that its last tool call was given."""
    events = json.loads((DATA / "histories" / "1-approval-and-lost-call.json").read_text())[
        "events"
    ]
    scheduled = [
        each for event in events if (each := event.get("activityTaskScheduledEventAttributes"))
    ]
    call = [each for each in scheduled if each["activityType"]["name"] == "react-agent-call"][-1]
    run = json.loads(base64.b64decode(call["input"]["payloads"][0]["data"]))

    async def go_on():
        client = await Client.connect(server.address)
        return await client.execute_workflow(
            "react-agent-run", run, id="old", task_queue=cluster.task_queue
        )

    calls, model = [], FakeModel([answer("Done.")])
    with serving(Agent(model, tools=[counting(calls, "send", needs_approval=True)]), cluster):
        assert asyncio.run(go_on())["answer"] == "Done."
    assert calls == [("send", "b")] and "outcome is unknown" in prompt(model.requests[0])


def test_a_schema_travels_with_each_row_and_another_makes_new_runs(tmp_path, cluster):
    calls, source = [], questions(tmp_path, "Go")
    script = [
        answer("Prose."),
        action("send", to="Ada"),
        answer("Prose."),
        answer('{"z": "1", "a": 2}'),
    ]
    schema = {"type": "object", "properties": {"z": {"type": "integer"}, "a": {"type": "integer"}}}
    with serving(Agent(FakeModel(script), tools=[counting(calls, "send")]), cluster):
        Batch(source, tmp_path / "plain.jsonl").run(cluster)
        for name in ("typed.jsonl", "again.jsonl"):
            Batch(source, tmp_path / name, output_schema=schema).run(cluster)
            assert list(rows_in(tmp_path / name)[0].items())[1:3] == [("z", 1), ("a", 2)]
    assert calls == [("send", "Ada")]


def test_a_second_submission_is_harmless(tmp_path, cluster):
    source, model = questions(tmp_path, "a", "b", "a"), FakeModel(echo)
    jobs = [Batch(source, tmp_path / name) for name in ("one.csv", "two.csv", "three.csv")]

    async def together():
        await asyncio.gather(jobs[0].arun(cluster), jobs[1].arun(cluster))

    with serving(Agent(model), cluster):
        asyncio.run(together())
        assert jobs[2].run(cluster).earlier == len(model.requests) == 3
        assert (
            rows_in(tmp_path / "one.csv")
            == rows_in(tmp_path / "two.csv")
            == rows_in(tmp_path / "three.csv")
        )
        assert Batch(source, tmp_path / "one.csv", restart=True).run(cluster).earlier == 0
        newer = rows_in(tmp_path / "one.csv")
        (tmp_path / "one.csv").unlink()
        assert jobs[0].run(cluster).earlier == 3 and rows_in(tmp_path / "one.csv") == newer
    assert len(model.requests) == 6


def test_keys_stay_out_of_the_history_and_a_bad_one_stops_the_batch(command, server, cluster):
    key, replies = "sk-0123456789abcdef", []
    questions(command.folder, *numbered(50))
    arguments = ["batch", "in.txt", "-o", "out.csv", *on(cluster)]
    with (
        ModelServer(
            lambda body: replies[0] if replies else Failure(401, message=f"Bad key {key}")
        ) as model,
        running(command, "worker", *on(cluster), *using(model), env={"OPENAI_API_KEY": key}),
    ):
        done = command(*arguments)
        assert done.returncode == 1 and "0 answered" in done.stderr and len(model.requests) <= 8
        assert model.requests[0].headers["authorization"] == f"Bearer {key}"
        replies.append(answer("ok"))
        assert command(*arguments).returncode == 0
    stored = b"".join(path.read_bytes() for path in server.folder.glob("temporal.db*"))
    assert b"Bad key" in stored and key.encode() not in stored


def test_a_worker_that_is_told_to_stop_finishes_its_call(command, cluster):
    folder = command.folder
    questions(folder, "a")
    (folder / "own.py").write_text(TOOLS)
    (folder / "hold-a").touch()
    with (
        ModelServer(sender) as model,
        running(command, "batch", "in.txt", "-o", "out.csv", *on(cluster)) as batch,
    ):
        assert eventually(lambda: "No worker serves" in (folder / "log").read_text())
        arguments = ["worker", *on(cluster), *using(model), "-t", "own.py:send"]
        with running(command, *arguments) as worker:
            assert eventually(lambda: sent(folder))
            worker.send_signal(signal.SIGTERM)
            assert eventually(lambda: "Stopping" in (folder / "log").read_text())
            (folder / "hold-a").unlink()
            assert worker.wait(30) == 0
        with running(command, *arguments):
            assert batch.wait(60) == 0
    assert column(folder / "out.csv", "answer") == ["sent to a"]


def test_a_namespace_that_is_not_there(tmp_path, server):
    with pytest.raises(UsageError, match="Check --namespace"):
        Batch(questions(tmp_path, "a"), tmp_path / "out.csv").run(
            Cluster(server.address, namespace="nowhere")
        )


@pytest.mark.timeout(400)
@pytest.mark.slow
def test_a_killed_worker_and_a_restarted_server_lose_no_row_and_repeat_no_side_effect(
    command, temporal_server
):
    folder, lines = command.folder, numbered(300)
    questions(folder, *lines)
    (folder / "own.py").write_text(TOOLS)
    (folder / "hold-q60").touch()
    with contextlib.ExitStack() as stack:
        server = stack.enter_context(temporal_server(folder, "--namespace", "work"))
        model = stack.enter_context(ModelServer(sender))
        where = "--temporal", server.address, "--namespace", "work"
        workers = [
            stack.enter_context(
                running(command, "worker", *where, *using(model), "-t", "own.py:send")
            )
            for _ in range(3)
        ]
        batch = stack.enter_context(
            running(command, "batch", "in.txt", "-o", "out.csv", "--concurrency", 24, *where)
        )

        assert eventually(lambda: list(folder.glob("held-*")), 120)
        [inside_the_tool] = [
            worker for worker in workers if (folder / f"held-{worker.pid}").exists()
        ]
        inside_the_tool.kill()
        (folder / "hold-q60").unlink()
        assert eventually(lambda: len(sent(folder)) >= 150, 120)
        server.kill()
        assert len(sent(folder)) < 280
        assert eventually(lambda: "Temporal is not answering" in (folder / "log").read_text(), 120)
        server.start()
        assert batch.wait(200) == 0, (folder / "log").read_text()

    rows, effects = rows_in(folder / "out.csv"), Counter(sent(folder))
    assert [row["question"] for row in rows] == lines
    assert max(effects.values()) == 1
    unknown = {row["question"] for row in rows if "outcome is unknown" in row["answer"]}
    assert "q60" in unknown and len(unknown) <= 48  # only those in flight at the two kills
    for row in rows:
        name = row["question"]
        assert name in unknown or (row["answer"], effects[name]) == (f"sent to {name}", 1)


def test_a_key_in_extra_body_is_not_in_the_history(server, cluster, one_row):
    with ModelServer(lambda body: Failure(400, message=f"No such app: {body['app']}")) as model:
        agent = agent_on(model, model={"extra_body": {"app": "opensesame"}})
        with serving(agent, cluster):
            row = one_row()
    history = b"".join(event.SerializeToString() for event in server.history(row["run_id"]).events)
    assert b"No such app" in history and b"opensesame" not in history
