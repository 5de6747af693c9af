"""`Worker`: serves an agent to a cluster."""

import asyncio
import logging
from concurrent.futures import Future
from datetime import timedelta
from typing import Annotated

from temporalio import worker

from react_agent.agent import Agent
from react_agent.drivers.background import BackgroundTask
from react_agent.drivers.host import Host
from react_agent.drivers.throttle import Pace
from react_agent.errors import UnavailableError
from react_agent.providers.model import backend_of
from react_agent.support.checking import Wanted, checks_arguments
from react_agent.support.language import phrase
from react_agent.support.threads import in_thread, off_loop
from react_agent.temporal.activities import Activities
from react_agent.temporal.cluster import Cluster
from react_agent.temporal.workflow import (
    RunWorkflow,
)

_log = logging.getLogger("react_agent")


class Worker:
    """Serves an agent to a task queue, a step at a time. The model's key stays in this process.

    Args:
        agent: The agent to serve. Its runs are recorded in Temporal, and not in its `store`.
        cluster: The task queue that the runs come from.
        concurrency: How many steps it works on at once. Calls that run in parallel are one step.
        rpm: The most requests that this worker sends in a minute.
        tpm: The most tokens that this worker uses in a minute.
        grace: The seconds that running steps get to finish when the worker is stopped.
    """

    @checks_arguments(but=("concurrency", "rpm", "tpm", "grace"))  # `Pace` checks these.
    def __init__(
        self,
        agent: Annotated[Agent, Wanted("an Agent")],
        cluster: Annotated[Cluster, Wanted("a Cluster")],
        *,
        concurrency: int = 8,
        rpm: float | None = None,
        tpm: float | None = None,
        grace: float = 20,
    ) -> None:
        self._agent = agent
        self._cluster = cluster
        self._pace = Pace(concurrency=concurrency, rpm=rpm, tpm=tpm, grace=grace)

    def run(self) -> None:
        """Serve until the process is interrupted, as by Ctrl-C.

        Raises:
            AgentError: The model's key is missing, or Temporal cannot be reached.
        """
        task = BackgroundTask(self.arun())
        try:
            task.result()
        finally:
            task.cancel(seconds=self._pace.grace + 10)

    async def arun(self) -> None:
        """The async form of `run`. It serves until its task is cancelled."""
        host = Host(throttle=self._pace.throttle())
        await off_loop(backend_of(self._agent.model).prepare)
        stop: Future[None] = Future()
        activities = Activities(self._agent, host, asyncio.get_running_loop())
        # The SDK gets an event loop of its own, so that a tool that blocks this one cannot
        # hold up the heartbeats.
        serving = asyncio.wrap_future(in_thread(asyncio.run, self._serve(activities, stop)))
        try:
            await asyncio.shield(serving)
        except asyncio.CancelledError:
            stop.set_result(None)
            await serving
            raise

    async def _serve(self, activities: Activities, stop: Future[None]) -> None:
        cluster = self._cluster
        pace = self._pace
        slots = backend_of(self._agent.model).slots
        serving = worker.Worker(
            await cluster.connect(),
            task_queue=cluster.task_queue,
            workflows=[RunWorkflow],
            activities=[activities.advance, activities.call],
            max_concurrent_activities=min(pace.concurrency, slots or pace.concurrency),
            # A heartbeat may hold a result, so it must go out at once.
            max_heartbeat_throttle_interval=timedelta(milliseconds=50),
            graceful_shutdown_timeout=timedelta(seconds=pace.grace),
        )
        try:
            async with serving:
                _log.info(
                    phrase("Serving the task queue {} at {}.", cluster.task_queue, cluster.address)
                )
                await asyncio.wrap_future(stop)
                _log.info(
                    phrase("Stopping. Running steps have {:g} seconds to finish.", pace.grace)
                )
        except RuntimeError as error:
            raise UnavailableError(
                phrase("The worker stopped: {}: {}", error, error.__cause__)
            ) from None
