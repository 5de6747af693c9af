"""The three interfaces. Each takes a job, and gives a function that does it and is timed.

That function returns each question's result, as `ask --json` prints it. It approves any call that
waits, and replies to any question from the model.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.interfaces.job import USER_REPLY, Job
from react_agent import Agent, Limits, Model
from react_agent.cli.loading import load_tools, with_absolute_path
from react_agent.tools import openapi_tools, search_files
from tests.helpers.common import Command
from tests.helpers.serving import serve_command

OLD = "old.db"  # the journal that is exported
_MODEL = "openai:scripted"


@dataclass(frozen=True, kw_only=True)
class Place:
    """Where a job is done. `folder` is the current one."""

    folder: Path
    store: str
    model_url: str
    service_url: str


Work = Callable[[], list[dict]]
Way = Callable[[Job, Place], AbstractContextManager[Work]]


@contextmanager
def in_python(job: Job, place: Place) -> Iterator[Work]:
    def work() -> list[dict]:
        tools = load_tools(map(with_absolute_path, job.tools))
        if job.openapi:
            tools += openapi_tools(job.openapi, base_url=place.service_url)
        if job.documents:
            tools.append(search_files)
        agent = Agent(
            Model(_MODEL, base_url=place.model_url, context=job.context),
            tools=tools,
            hooks=job.hooks,
            profile=job.profile,
            limits=Limits(steps=job.steps),
            workdir=job.documents,
            store=place.store,
        )
        return [ask(agent, question) for question in job.questions]

    def ask(agent: Agent, question: str) -> dict:
        result = agent.run(question, session=_session(job))
        if result.status == "needs_approval":
            result = agent.resume(result.run_id, approve=True)
        elif result.status == "needs_input":
            result = agent.resume(result.run_id, reply=USER_REPLY)
        return result.to_dict()

    yield work


@contextmanager
def at_command(job: Job, place: Place) -> Iterator[Work]:
    def results_of(*args: object, stdin: str = "") -> list[dict]:
        return _json_lines(_output(place, *args, "--json", stdin=stdin))

    def work() -> list[dict]:
        if _session(job):
            return results_of("chat", *_options(job, place), stdin="\n".join(job.questions))
        [result] = results_of("ask", *job.questions, *_options(job, place))
        resume = ["resume", result["run_id"], "--store", place.store]
        if result["status"] == "needs_approval":
            return results_of(*resume, "--approve")
        if result["status"] == "needs_input":
            return results_of(*resume, "--reply", USER_REPLY)
        return [result]

    yield work


@contextmanager
def over_http(job: Job, place: Place) -> Iterator[Work]:
    def post(path: str, **body: object) -> dict:
        return client.post(path, json=body, timeout=None).raise_for_status().json()

    def ask(question: str) -> dict:
        result = post("/chat/agent_chat", query=question, session=_session(job))
        if result["status"] == "needs_approval":
            return post(f"/runs/{result['run_id']}/approve")
        if result["status"] == "needs_input":
            return post(f"/runs/{result['run_id']}/resume", reply=USER_REPLY)
        return result

    with serve_command(Command(place.folder), *_options(job, place)) as (_, client):
        client.get("/health").raise_for_status()
        yield lambda: list(map(ask, job.questions))


@contextmanager
def moving_journal(job: Job, place: Place) -> Iterator[Work]:
    exported = []

    def work() -> list[dict]:
        exported.append(_output(place, "runs", "export", "--store", OLD))
        _output(place, "runs", "import", "--store", place.store, stdin=exported[0])
        return _json_lines(exported[0])

    yield work
    moved = _output(place, "runs", "export", "--store", place.store)
    assert [moved] == exported, "The new journal differs from the old one."


ALL: dict[str, Way] = {"Python": in_python, "Command": at_command, "HTTP": over_http}


def _session(job: Job) -> str | None:
    return "customer" if len(job.questions) > 1 else None


def _options(job: Job, place: Place) -> list[object]:
    options = [
        ("--model", _MODEL),
        ("--base-url", place.model_url),
        ("--model-option", f"context={job.context}"),
        ("--profile", job.profile),
        ("--max-steps", job.steps),
        ("--store", place.store),
        ("--file", job.attachment),
        ("--docs", job.documents),
        ("--openapi", job.openapi),
        ("--openapi-url", job.openapi and place.service_url),
        *(("--tool", each) for each in job.tools),
    ]
    return [word for name, value in options if value for word in (name, value)]


def _output(place: Place, *args: object, stdin: str = "") -> str:
    done = Command(place.folder)(*args, stdin=stdin)
    assert done.returncode in (0, 4), done.stderr  # With 4, a run waits for the user.
    return done.stdout


def _json_lines(text: str) -> list[dict]:
    return list(map(json.loads, text.splitlines()))
