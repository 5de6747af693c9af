"""A running peer, as the harness sees it."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from subprocess import Popen
from types import SimpleNamespace
from typing import Any
from uuid import uuid4

import httpx

from benchmarks import bfcl
from benchmarks.peers.install import Peer, line_from, python_of, start
from benchmarks.peers.proxy import Proxy
from react_agent import Limits, Tool
from react_agent.cli.loading import load_tools
from react_agent.evals.attempts import RIGHT, WRONG, Attempt, judged
from react_agent.evals.tasks import Task
from react_agent.prompts import language_of, load_prompts
from react_agent.toolkit.observation import as_text
from react_agent.toolkit.schema import BadArguments
from react_agent.toolkit.tool import check_arguments

OUT_OF_TIME = "gave_up:time_limit"


@dataclass(frozen=True)
class Session:
    process: "Popen[str]"
    proxy: Proxy
    limits: Limits

    def solve(self, task: Task) -> Attempt:
        """Run a whole task."""
        tools = load_tools(task.tools)
        context = SimpleNamespace(
            run_id=uuid4().hex
        )  # all that the suites' tools read of a ToolContext
        return judged(self._run(task, tools, partial(_result, context)), task, tools)

    def decide(self, task: Task) -> Attempt:
        """Run a BFCL case, as far as the first tool call or the answer."""

        def stop(_tool: Tool, _args: dict[str, Any]) -> dict[str, str]:
            self.proxy.end()
            return {"result": ""}

        attempt = self._run(task, [Tool.from_schema(schema) for schema in task.tools], stop)
        calls = [(step["tool"], step["args"]) for step in attempt.steps[:1]]
        # Where no tool fits, BFCL takes any reply without a call. A timeout is no reply.
        if bfcl.is_right(task, calls) and (calls or attempt.verdict != OUT_OF_TIME):
            return replace(attempt, verdict=RIGHT)
        return replace(attempt, verdict=WRONG) if calls or attempt.answer is not None else attempt

    def _run(self, task: Task, tools: list[Tool], act: Callable[..., dict[str, str]]) -> Attempt:
        """The attempt, not yet judged. If it has no answer, its verdict says why."""
        proxy, by_name, steps = self.proxy, {tool.name: tool for tool in tools}, []
        proxy.begin(self.limits.seconds)
        schemas = [tool.schema for tool in tools]
        message = self._exchange(
            {
                "question": _dated(task),
                "history": task.history,
                "schemas": schemas,
                "steps": self.limits.steps,
            }
        )
        while "tool" in message:
            tool, args = by_name[message["tool"]], message["args"]
            with suppress(BadArguments):  # peers get our coercion too, so that "3" will do for 3
                args = check_arguments(tool, args)
            outcome = act(tool, args)
            steps.append(
                {
                    "tool": tool.name,
                    "args": args,
                    "outcome": "error" if "error" in outcome else "ok",
                }
                | outcome
            )
            message = self._exchange(outcome)
        if proxy.outage:
            raise proxy.outage
        cause = f"raised:{message['raised']}" if "raised" in message else "gave_up:step_limit"
        return Attempt(
            verdict=OUT_OF_TIME if proxy.refused else cause,
            answer=message.get("answer"),
            requests=proxy.requests,
            tokens=proxy.tokens,
            steps=steps,
        )

    def _exchange(self, message: dict[str, Any]) -> Any:
        print(json.dumps(message), file=self.process.stdin, flush=True)
        return json.loads(line_from(self.process))


@contextmanager
def session(
    peer: Peer, engine: httpx.Client, limits: Limits, cache: Path | None = None
) -> Iterator[Session]:
    with (
        Proxy(engine, peer.reply_tokens, cache) as proxy,
        start(
            [python_of(peer), "-m", "benchmarks.peers.worker", peer.adapter, proxy.url]
        ) as process,
    ):
        try:
            line_from(process)  # its imports are no part of the first task's time
            yield Session(process, proxy, limits)
        finally:
            process.kill()


def _dated(task: Task) -> str:
    """A peer is told the day in the words that our own lean prompt uses."""
    if not task.today:
        return task.question
    prompts = load_prompts(None)[language_of(task.question)]
    return f"{prompts.render('today', today=task.today, coming=[], small=False)}\n{task.question}"


def _result(context: object, tool: Tool, args: dict[str, Any]) -> dict[str, str]:
    given = dict.fromkeys(tool._function.context_names, context)
    try:
        return {"result": as_text(tool(**check_arguments(tool, args), **given))}
    except Exception as error:
        return {"error": str(error)}
