"""Times one job through one interface, and checks that it was done right."""

import contextlib
import os
import shutil
import tempfile
import time
from collections import deque
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from benchmarks.interfaces.job import Job
from benchmarks.interfaces.ways import Place, Way
from tests.helpers.common import ROOT, prompt
from tests.helpers.model_server import ModelServer
from tests.helpers.rest_service import RestService


class Timing(NamedTuple):
    start: float  # seconds until the interface could take the job, as `serve` needs
    seconds: float


def timed(job: Job, inputs: Path, way: Way, database: str | None = None) -> Timing:
    """The job gets a copy of the inputs and a data folder of its own, so nothing is cached."""
    replies = deque(job.replies)
    with (
        tempfile.TemporaryDirectory() as scratch,
        mock.patch.dict(os.environ, _environment(scratch)),
        contextlib.chdir(shutil.copytree(inputs, Path(scratch, "work"))),
        ModelServer(lambda _: replies.popleft(), chunk_size=16) as model,
        RestService() as service,
    ):
        model.requests = deque(maxlen=1)
        service.routes |= job.routes
        place = Place(
            folder=Path.cwd(),
            store=database or str(Path(scratch, "runs.db")),
            model_url=model.url,
            service_url=service.url,
        )
        began = time.perf_counter()
        with way(job, place) as work:
            ready = time.perf_counter()
            results = work()
            ended = time.perf_counter()
        assert not replies, f"The model had {len(replies)} replies left."
        _check(job, results, "".join(map(prompt, model.requests)), place.folder)
    return Timing(start=ready - began, seconds=ended - ready)


def _environment(scratch: str) -> dict[str, str]:
    return {
        "REACT_AGENT_HOME": str(Path(scratch, "home")),
        "REACT_AGENT_SEARCH_MODEL": "none",
        "PYTHONPATH": str(ROOT),  # A job's file of tools may import this package.
    }


def _check(job: Job, results: list[dict], last_prompt: str, folder: Path) -> None:
    statuses = [result["status"] for result in results]
    assert statuses == ["answered"] * len(job.questions), statuses
    for step in (step for result in results for step in result["steps"]):
        assert step["outcome"] == "ok", step
    for text in job.shown:
        assert text in last_prompt, f"The model was not shown {text!r}."
    for text in job.hidden:
        assert text not in last_prompt, f"The model was shown {text!r}."
    assert job.has_right_files(folder), "The files are wrong."
