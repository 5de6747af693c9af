"""These routes ask the operator's agent, and resume its runs."""

from dataclasses import dataclass, replace
from typing import Annotated

from fastapi import APIRouter, Header, Response
from fastapi.concurrency import run_in_threadpool

from react_agent import events
from react_agent.agent import Agent, config_of, hosted
from react_agent.drivers.driver import Emit
from react_agent.drivers.host import Host
from react_agent.errors import RunBusyError
from react_agent.providers.model import Model
from react_agent.run.going_on import once_more
from react_agent.run.history import checked_question, read_history
from react_agent.run.result import Result, run_of
from react_agent.run.state import State
from react_agent.server import repeats
from react_agent.server.background import BackgroundRuns, HostedCall
from react_agent.server.bodies import Action, AgentChatRequest, ResumeRequest, RunRequest
from react_agent.server.errors import ApiError, JsonObject
from react_agent.server.exact_route import ExactRoute
from react_agent.server.models import ServedModels
from react_agent.server.reading import Reading
from react_agent.server.run_frames import RunResponse, result_body
from react_agent.server.run_schema import A_FILE, A_RUN, A_RUN_OR_ITS_EVENTS
from react_agent.server.served_runs import ServedRuns
from react_agent.server.tasks import RunningTasks
from react_agent.store.in_memory import InMemoryJournal
from react_agent.store.memories import NOBODY

_Key = Annotated[
    str | None,
    Header(max_length=255, description="A question that is sent again with this key runs once."),
]


def router(
    agent: Agent, models: ServedModels, tasks: RunningTasks, *, shared_memory: bool
) -> APIRouter:
    runs = ServedRuns(agent.store or InMemoryJournal(), config_of(agent), models)
    background = BackgroundRuns(runs, tasks)
    driving = _Driving(
        agent=agent,
        models=models,
        runs=runs,
        tasks=tasks,
        background=background,
        shared_memory=shared_memory,
    )
    reading = Reading(runs)
    routes = APIRouter(tags=["agent"], route_class=ExactRoute)
    routes.post("/chat/agent_chat", responses=A_RUN_OR_ITS_EVENTS)(driving.agent_chat)
    routes.get("/runs")(reading.list_runs)
    routes.get("/runs/{run_id}", responses=A_RUN)(reading.read_run)
    routes.get("/runs/{run_id}/events")(background.join_run)
    routes.get("/runs/{run_id}/files/{number}", responses=A_FILE)(reading.download_file)
    routes.post("/runs/{run_id}/stop", responses=A_RUN)(background.stop_run)
    routes.post("/runs/{run_id}/{action}", responses=A_RUN_OR_ITS_EVENTS)(driving.resume_run)
    routes.get("/sessions")(reading.list_sessions)
    routes.get("/sessions/{session}")(reading.read_session)
    routes.delete("/sessions/{session}", status_code=204)(reading.delete_session)
    return routes


@dataclass(frozen=True, kw_only=True, eq=False)
class _Driving:
    """The routes that start a run or resume one. Their docstrings are shown at /docs."""

    agent: Agent
    models: ServedModels
    runs: ServedRuns
    tasks: RunningTasks
    background: BackgroundRuns
    shared_memory: bool

    async def agent_chat(self, body: AgentChatRequest, idempotency_key: _Key = None) -> Response:
        """Run the agent. With `stream`, the `answer` fields of the events join to the answer."""
        models, host = self._chosen(body.model_name, body.temperature, idempotency_key)
        if body.history:  # A bad one is refused before the request counts as a run.
            await run_in_threadpool(read_history, body.history)
        question = checked_question(body.query)
        session = body.session and await run_in_threadpool(self.runs.stored_name, body.session)
        host = replace(host, memory=await self._memory_for(body, session))

        async def begin(host: Host) -> Result:
            agent = hosted(self.agent, host)
            return await agent.arun(question, history=body.history, session=session, model=models)

        if not idempotency_key:
            return await self._respond(begin, host, body)
        run_id = await run_in_threadpool(repeats.run_id_for, self.runs, idempotency_key, body)
        host = replace(host, run_id=run_id, begins_once=True)
        if body.background:
            return await self._once_in_background(begin, host, run_id)
        return await self._respond(self._once(begin, run_id), host, body)

    async def resume_run(
        self,
        run_id: str,
        action: Action,
        body: ResumeRequest | None = None,
    ) -> Response:
        """Approve or refuse the waiting call, or resume the run.

        `resume` takes the `reply` to a question, or `go_on` after a limit. With neither, it
        resumes a run that was cut short. `refuse` also declines to answer a question.
        """
        run, result = await run_in_threadpool(self.runs.find, run_id)
        body = body or ResumeRequest.model_validate({})
        body.check(action, run)
        if run["can_go_on"] and not body.go_on:  # even if the server's limits have been raised
            if body.background:
                return await self.background.join_run(run_id)
            return await self._respond(lambda host: _as_it_stands(result, host), Host(), body)
        verdict = body.verdict(action)
        limits = once_more(self.agent.limits, State(run_of(result).records)) if body.go_on else None
        # No other model may take the run over, so without its own it stops after the refusal.
        only_refuses = action == "refuse" and not run["has_model"]
        models, host = self._chosen(None if only_refuses else run["model_name"], run["temperature"])
        # A run keeps the memories that it recorded. One with none must not get the operator's.
        host = replace(host, refuses_late_verdicts=True, only_refuses=only_refuses, memory=NOBODY)

        async def resume(host: Host) -> Result:
            return await hosted(self.agent, host).aresume(
                result, approve=verdict, reply=body.reply, limits=limits, model=models
            )

        return await self._respond(resume, host, body)

    async def _once_in_background(self, begin: HostedCall, host: Host, run_id: str) -> Response:
        """Begin the run, or else join the one that an earlier copy of the request began."""
        try:
            if not await run_in_threadpool(self.runs.journal.has, run_id):
                return await self.background.start(begin, host)
            if await repeats.was_cut_short(self.runs, run_id):
                body = ResumeRequest.model_validate({"background": True})
                return await self.resume_run(run_id, "resume", body)
        except ApiError as error:
            if error.code != "run_busy":  # With that, another copy has got in first.
                raise
        await repeats.wait_for_other_copy(self.runs, run_id, until_joinable=True)
        return await self.background.join_run(run_id)

    def _once(self, begin: HostedCall, run_id: str) -> HostedCall:
        """Begin the run, or else wait for the one that an earlier copy of the request began."""

        async def call(host: Host) -> Result:
            try:
                if not await run_in_threadpool(self.runs.journal.has, run_id):
                    return await begin(host)
            except RunBusyError as error:
                if error.run_id != run_id:
                    raise
            await repeats.wait_for_other_copy(self.runs, run_id, until_joinable=False)
            run, result = await run_in_threadpool(self.runs.find, run_id)
            if run["status"] not in repeats.CUT_SHORT:
                return await _as_it_stands(result, host)
            models, _ = self._chosen(run["model_name"], run["temperature"])
            return await hosted(self.agent, host).aresume(result, model=models)

        return call

    def _chosen(
        self, model_name: str | None, temperature: float | None, key: str | None = None
    ) -> tuple[list[Model], Host]:
        """The models that a caller chose, and a host that uses its choices and records them."""
        name = self.models.find(model_name, param="model_name")
        models = self.models.with_fallbacks(name)
        choices = {"model_name": name, "temperature": temperature}
        if key:
            choices["idempotency_key"] = key
        journal = self.runs.recording(models[0].name, choices)
        return models, Host(temperature=temperature, journal=journal)

    async def _memory_for(self, body: AgentChatRequest, session: str | None) -> str:
        """Whose memories a caller gets. They are never the operator's."""
        if body.shared_memory and self.shared_memory:
            return await run_in_threadpool(self.runs.owner_of_shared_memories)
        if body.shared_memory is True:
            message = (
                "Callers share no memories. Leave out shared_memory, or serve with --shared-memory."
            )
            raise ApiError(403, "shared_memory_off", message)
        return session or NOBODY

    async def _respond(self, call: HostedCall, host: Host, body: RunRequest) -> Response:
        if body.background:
            return await self.background.start(call, host)
        config = self.runs.config

        async def described(emit: Emit) -> JsonObject:
            result = await call(replace(host, on_event=emit))
            return await run_in_threadpool(result_body, result, config)

        return RunResponse(described, self.tasks, bool(body.stream), config)


async def _as_it_stands(result: Result, host: Host) -> Result:
    """Tell a caller of a run, and take it no further."""
    await host.on_event(events.Started(result.run_id))
    if result.answer:
        await host.on_event(events.AnswerText(result.answer))
    return result
