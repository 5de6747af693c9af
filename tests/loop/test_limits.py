"""Every run ends: hung tools, huge results, a full context, repetition and limits."""

import asyncio
import itertools
import json
import subprocess
import sys
import threading
import time

import pytest

from react_agent import Limits, tool
from react_agent.errors import ContextError
from react_agent.tools import calculator
from tests.helpers.common import action, agent_on, answer, last, prompt, shown_answer, using
from tests.helpers.model_server import Failure, ModelServer, Reply

TOO_LONG = Failure(400, code="context_length_exceeded")


def stubborn(*replies, then=None):
    """A model that goes round these replies, and gives `then` only when told to answer."""
    cycle = itertools.cycle(replies)
    return lambda body: (
        then if then and "Do not use a tool now" in body["messages"][-1]["content"] else next(cycle)
    )


def sums():
    return [action("calculator", expression=f"{n} + 1") for n in range(20)]


class TestHungTool:
    def test_the_run_goes_on(self, driver):
        release = threading.Event()
        hang = tool(lambda: release.wait(), name="hang")
        with ModelServer([action("hang"), answer("No luck.")]) as server:
            result = driver.run(
                agent_on(server, tools=[hang], limits=Limits(tool_seconds=0.1)), "?"
            )
        release.set()
        assert (result.answer, result.steps[0].outcome) == ("No luck.", "timeout")
        assert "outcome is unknown, and the call may still finish" in last(server.requests[1])

    def test_an_async_one_is_cancelled(self, driver):
        tidied = []

        async def hang():
            try:
                await asyncio.sleep(999)
            finally:
                tidied.append(True)

        with ModelServer([action("hang"), answer("No luck.")]) as server:
            result = driver.run(
                agent_on(server, tools=[hang], limits=Limits(tool_seconds=0.2)), "?"
            )
        assert (result.steps[0].outcome, tidied) == ("timeout", [True])

    def test_the_runs_own_limit_counts_too(self, driver):
        hang = tool(lambda: time.sleep(5), name="hang")
        with ModelServer([action("hang")]) as server:
            result = driver.run(agent_on(server, tools=[hang], limits=Limits(seconds=0.5)), "?")
        assert (result.reason, len(server.requests)) == ("time_limit", 1)

    @pytest.mark.parametrize(
        ("define", "call"),
        [
            ("def hang(): time.sleep(999)", "agent.run('?')"),
            ("def hang(): time.sleep(999)", "asyncio.run(agent.arun('?'))"),
            ("async def hang(): time.sleep(999)", "agent.run('?')"),
            ("async def hang(): await asyncio.to_thread(time.sleep, 999)", "agent.run('?')"),
        ],
    )
    def test_the_process_can_exit(self, define, call):
        with ModelServer([action("hang"), answer("No luck.")]) as server:
            program = (
                f"import asyncio, time\nfrom react_agent import *\n{define}\n"
                f"model = Model('openai:m', base_url={server.url!r})\n"
                f"agent = Agent(model, tools=[hang], limits=Limits(tool_seconds=0.1))\n"
                f"print({call}.answer)"
            )
            assert (
                subprocess.check_output([sys.executable, "-c", program], timeout=60)
                == b"No luck.\n"
            )


class TestHugeResult:
    def test_the_model_sees_a_part_and_the_journal_keeps_the_whole(self, driver, tmp_path):
        text = "start " + "数x" * 2_500_000 + " end"
        with ModelServer([action("dump"), answer("Big.")]) as server:
            agent = agent_on(
                server, tools=[tool(lambda: text, name="dump")], store=tmp_path / "runs.db"
            )
            run_id = driver.run(agent, "?").run_id
        shown = last(server.requests[1])
        assert (
            len(shown) < 12_000
            and shown.startswith("Observation: start")
            and shown.endswith(" end")
        )
        assert "Result 1 has 5000010 characters" in shown
        assert agent.resume(run_id).steps[0].observation == text

    def test_past_the_stated_limit_it_is_cut_and_is_no_answer(self):
        dump = tool(lambda: "x" * 10_000_050, name="dump", return_direct=True)
        with ModelServer([action("dump"), answer("Too big.")]) as server:
            result = agent_on(server, tools=[dump]).run("?")
        assert (len(result.steps[0].observation), result.answer) == (10_000_000, "Too big.")


class TestFullContext:
    QUESTION = "What do the pages say?"
    STEPS = 40

    @staticmethod
    def page(number: int) -> str:
        """Read a page."""
        return f"Page {number}. " + "word " * 200

    def read_everything(self, driver, *, known, tokens=lambda text: len(text) // 4):
        """Returns the requests that a server with a 4k context took, and how many it refused."""
        accepted = []

        def script(body):
            size = tokens("".join(message["content"] for message in body["messages"]))
            if size > 4096:
                return TOO_LONG
            accepted.append(body["messages"])
            step = len(accepted)
            return Reply(
                action("page", number=step) if step <= self.STEPS else answer("Words."),
                99,
                usage=(size, 20),
            )

        history = [{"role": role, "content": "chat " * 300} for role in ["user", "assistant"] * 10]
        with ModelServer(script) as server:
            model = {"context": 4096} if known else {}
            agent = agent_on(server, model=model, tools=[self.page], limits=Limits(steps=99))
            result = driver.run(agent, self.QUESTION, history=history)
        assert result.answer == "Words." and len(result.steps) == self.STEPS
        for step, messages in enumerate(accepted[1:], 1):
            assert self.QUESTION in str(messages) and "Read a page." in messages[0]["content"]
            assert f"Page {step}. word" in messages[-1]["content"]
        return accepted, len(server.requests) - len(accepted)

    @pytest.mark.parametrize("known", [True, False])
    def test_it_is_shortened_rarely(self, driver, known):
        accepted, refused = self.read_everything(driver, known=known)
        broken_prefixes = sum(new[: len(old)] != old for old, new in itertools.pairwise(accepted))
        assert 0 < broken_prefixes <= self.STEPS // 4
        assert refused <= (0 if known else 3)

    def test_the_servers_count_beats_our_estimate(self, driver):
        assert self.read_everything(driver, known=True, tokens=lambda text: len(text) // 2)[1] <= 1

    def test_one_huge_step_is_shortened(self, driver):
        def script(body):
            if len(json.dumps(body)) > 6000:
                return TOO_LONG
            return answer("ok") if len(body["messages"]) > 2 else action("dump")

        with ModelServer(script) as server:
            assert (
                driver.run(
                    agent_on(server, tools=[tool(lambda: "x" * 10**6, name="dump")]), "?"
                ).answer
                == "ok"
            )

    def test_a_lasting_overflow_ends(self, driver):
        script = [*(action("page", number=n) for n in range(3)), *[TOO_LONG] * 50]
        with ModelServer(script) as server, pytest.raises(ContextError):
            driver.run(agent_on(server, tools=[self.page]), "?")
        assert len(server.requests) < 12

    def test_a_long_question_leaves_less_room_for_results(self):
        with ModelServer([action("dump"), answer("ok")]) as server:
            dump = tool(lambda: "数" * 9999, name="dump")
            agent_on(server, model={"context": 4096}, tools=[dump]).run("问" * 3000)
        assert len(last(server.requests[1])) < 400

    def test_long_reasoning_does_not_shrink_the_window(self):
        script = [
            action("page", number=1),
            Reply(action("page", number=2), usage=(900, 7000)),
            answer("ok"),
        ]
        with ModelServer(script) as server:
            agent_on(server, model={"context": 8192}, tools=[self.page]).run("?")
        assert "omitted" not in prompt(server.requests[2])

    def test_a_question_that_cannot_fit_is_an_error(self, driver):
        with ModelServer(lambda body: TOO_LONG) as server, pytest.raises(ContextError):
            driver.run(agent_on(server), "word " * 9000)
        assert len(server.requests) == 1


class TestRepetition:
    @pytest.mark.parametrize(("length", "runs"), [(1, 2), (2, 4), (3, 6)])
    def test_the_model_is_told_and_then_made_to_answer(self, driver, length, runs):
        with ModelServer(stubborn(*sums()[:length], then=answer("1"))) as server:
            result = driver.run(agent_on(server, tools=[calculator]), "?")
        assert [step.outcome for step in result.steps] == ["ok"] * runs + ["repeated"]
        told = ["You are repeating" in last(request) for request in server.requests]
        assert told.index(True) == runs
        assert (result.status, result.answer) == ("answered", "1")

    def test_after_nothing_but_failures_the_answer_is_a_guess(self, driver):
        with ModelServer(
            stubborn(action("calculator", expression="1/0"), then=answer("7"))
        ) as server:
            stream = driver.stream(agent_on(server, tools=[calculator]), "?")
        result = stream[-1].result
        assert (result.reason, result.answer, result.best_effort) == ("repeating", None, "7")
        assert shown_answer(stream) == ""

    def test_a_model_that_will_not_answer_gives_up(self, driver):
        with ModelServer(stubborn(sums()[0])) as server:
            result = driver.run(agent_on(server, tools=[calculator]), "?")
        assert (result.reason, result.best_effort, len(server.requests)) == ("repeating", None, 4)

    def test_unreadable_replies_do_not_hide_a_loop(self):
        with ModelServer(stubborn(sums()[0], "Thought: hm", then=answer("1"))) as server:
            result = agent_on(server, tools=[calculator]).run("?")
        assert [step.outcome for step in result.steps] == ["ok", "ok", "repeated"]

    def test_nor_does_one_reply_with_many_calls(self):
        with ModelServer(
            [Reply(tool_calls=[("calculator", {"expression": "1"})] * 9), "1"]
        ) as server:
            result = agent_on(server, tools=[calculator], protocol="functions").run("?")
        assert [step.outcome for step in result.steps].count("ok") == 2

    def test_a_tool_may_opt_out(self, driver):
        poll = tool(lambda: "pending", name="poll", repeatable=True)
        with ModelServer([*[action("poll")] * 6, answer("Done.")]) as server:
            result = driver.run(agent_on(server, tools=[poll]), "?")
        assert [step.outcome for step in result.steps] == ["ok"] * 6
        assert "repeating" not in prompt(server.requests[-1])

    def test_coming_back_to_a_call_is_not_a_loop(self):
        first, second, third = sums()[:3]
        with ModelServer([first, second, first, third, first, answer("ok")]) as server:
            agent_on(server, tools=[calculator]).run("?")
        assert "repeating" not in prompt(server.requests[-1])


class TestGivingUp:
    def test_three_unreadable_replies_in_a_row(self, driver):
        with ModelServer(
            stubborn("Thought: hm", action("nope"), "", then=answer("Perhaps."))
        ) as server:
            stream = driver.stream(agent_on(server, tools=[calculator]), "?")
        result = stream[-1].result
        assert (result.status, result.reason, result.best_effort) == (
            "gave_up",
            "unreadable",
            "Perhaps.",
        )
        assert (result.answer, shown_answer(stream), len(server.requests)) == (None, "", 4)

    def test_a_good_reply_starts_the_count_again(self, driver):
        with ModelServer(["", "", sums()[0], "", "", answer("ok")]) as server:
            assert driver.run(agent_on(server, tools=[calculator]), "?").answer == "ok"

    def test_the_step_limit(self, driver):
        with ModelServer(stubborn(*sums(), then=answer("About 3."))) as server:
            result = driver.run(agent_on(server, tools=[calculator], limits=Limits(steps=3)), "?")
        assert (result.reason, result.answer, result.best_effort) == (
            "step_limit",
            None,
            "About 3.",
        )
        assert (len(result.steps), len(server.requests)) == (3, 4)

    def test_a_failing_last_request_does_not_hide_the_reason(self, driver):
        with ModelServer([sums()[0], Failure(401)]) as server:
            result = driver.run(agent_on(server, tools=[calculator], limits=Limits(steps=1)), "?")
        assert (result.reason, result.best_effort) == ("step_limit", None)

    def test_the_token_limit_is_not_overspent(self, driver):
        with ModelServer([Reply(text, usage=(90, 10)) for text in sums()]) as server:
            result = driver.run(
                agent_on(server, tools=[calculator], limits=Limits(tokens=350)), "?"
            )
        assert (result.reason, result.usage.total_tokens) == ("token_limit", 300)

    def test_the_command_takes_each_limit(self, command):
        with ModelServer(stubborn(*sums())) as server:
            done = command(
                "?", "--token-budget", 20, "--tool-seconds", 5, "--max-seconds", 50, *using(server)
            )
        assert (done.returncode, done.stdout) == (3, "") and "token_limit" in done.stderr
