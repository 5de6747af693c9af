"""Puts an agent through the jobs, and keeps its shortest run of each."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import ModuleType

from benchmarks.jobs import (
    script_langchain,
    script_langchain_interpreter,
    script_react_agent,
    script_smolagents,
)
from benchmarks.jobs.jobs import JOBS, REPORT
from benchmarks.jobs.model import ScriptedModel
from benchmarks.jobs.prompt import Prompt, Written
from benchmarks.peers.install import Peer, line_from, python_of, start
from tests.helpers.model_server import ModelServer

_LANGCHAIN = Peer(
    "LangChain-agents",
    "with_langchain",
    "langchain==1.7.1 langchain-core==1.9.6 langchain-openai==1.8.11 openai==3.76.1 "
    "langchain-quickjs==0.3.10 deepagents==0.7.32",
)
_SMOLAGENTS = Peer("smolagents", "with_smolagents", "smolagents==1.26.0 openai==3.76.1")
_MOST_PAGES_AT_ONCE = 8  # More cannot fit the report's context.


@dataclass(frozen=True)
class Entrant:
    name: str
    adapter: str
    scripts: ModuleType
    peer: Peer | None = None  # whose environment it runs in, if not in ours


OURS = Entrant("react-agent", "with_react_agent", script_react_agent)
LANGCHAIN = Entrant("LangChain", "with_langchain", script_langchain, _LANGCHAIN)
INTERPRETER = Entrant(
    "LangChain, interpreter", "with_langchain_interpreter", script_langchain_interpreter, _LANGCHAIN
)
SMOLAGENTS = Entrant("smolagents", "with_smolagents", script_smolagents, _SMOLAGENTS)
PRUNED = Entrant("smolagents, pruned", "with_smolagents_pruned", script_smolagents, _SMOLAGENTS)


@dataclass(frozen=True, kw_only=True)
class Outcome:
    tokens: int
    requests: int
    failure: str  # empty if the job was done right


def outcomes_of(entrant: Entrant, most_pages: int = _MOST_PAGES_AT_ONCE) -> dict[str, Outcome]:
    python = python_of(entrant.peer) if entrant.peer else sys.executable
    scripts = entrant.scripts
    with start([python, "-m", "benchmarks.jobs.worker", entrant.adapter]) as worker:
        reports = [
            _run(worker, "report", partial(scripts.report, pages_at_once=pages), pages)
            for pages in range(1, most_pages + 1)
        ]
        finished = [each for each in reports if not each.failure]
        return {
            "lookup": _run(worker, "lookup", scripts.lookup),
            "fan-out": _run(worker, "fan-out", scripts.fan_out),
            "needle": _run(worker, "needle", scripts.needle),
            "report": min(finished, key=lambda each: each.tokens, default=reports[0]),
        }


def _run(
    worker: "subprocess.Popen[str]",
    job: str,
    script: Callable[[Prompt], Written],
    pages_at_once: int = 1,
) -> Outcome:
    model = ScriptedModel(script, JOBS[job].context)
    with ModelServer(model, chunk_size=400) as server, tempfile.TemporaryDirectory() as folder:
        report = Path(folder, REPORT)
        report.touch()
        task = {"job": job, "url": server.url, "folder": folder, "pages_at_once": pages_at_once}
        print(json.dumps(task), file=worker.stdin, flush=True)
        ending = json.loads(line_from(worker))
        is_right = JOBS[job].is_right(ending.get("answer"), report.read_text(encoding="utf-8"))
    failure = "" if is_right else model.refusal or ending.get("error", "The work is wrong")
    return Outcome(tokens=model.tokens, requests=model.requests, failure=failure)
