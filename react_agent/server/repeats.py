"""A question that is sent again with the same Idempotency-Key belongs to the same run.

The run's id is worked out from the request. The journal takes an id only once, so this holds for
all the servers that share it, with nothing more to store.
"""

import asyncio
import hashlib
import json

from fastapi.concurrency import run_in_threadpool

from react_agent.run.result import Status
from react_agent.server.bodies import AgentChatRequest
from react_agent.server.elsewhere import POLL_SECONDS
from react_agent.server.served_runs import ServedRuns

CUT_SHORT = (Status.FAILED, Status.CANCELLED, "interrupted")  # A repeat resumes such a run.


def run_id_for(runs: ServedRuns, key: str, body: AgentChatRequest) -> str:
    """A key that is used again for another question gives another run."""
    request = [runs.prefix, key, body.session, body.query, body.history or []]
    text = json.dumps(request, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


async def was_cut_short(runs: ServedRuns, run_id: str) -> bool:
    run, _ = await run_in_threadpool(runs.find, run_id)
    return run["status"] in CUT_SHORT


async def wait_for_other_copy(runs: ServedRuns, run_id: str, *, until_joinable: bool) -> None:
    """Wait until the request that has the run lets go of it, or has put it in the background."""

    def must_wait() -> bool:
        if not runs.journal.has(run_id):  # It may be about to be stored.
            return runs.journal.is_busy(run_id)
        if until_joinable and runs.is_in_background(run_id):
            return False
        return runs.is_running(run_id)

    while await run_in_threadpool(must_wait):
        await asyncio.sleep(POLL_SECONDS)
