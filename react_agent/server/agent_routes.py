"""The operator's agent: asking it, and coming back to its runs."""

from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field, field_validator

from react_agent.agent import Agent
from react_agent.drivers.config import Hosting
from react_agent.run.history import checked_question, read_history
from react_agent.run.result import run_of
from react_agent.server.failures import Failure
from react_agent.server.live import Capacity, Live
from react_agent.server.menu import Menu
from react_agent.server.run_work import RunWork, describe, pending_id
from react_agent.server.runs import Choices, Heading, Runs
from react_agent.server.wire import Data, json_response

_ROLES = {"human": "user", "ai": "assistant"}
_VERDICTS = {"approve": True, "refuse": False, "resume": None}


class AgentChat(BaseModel):
    query: str = Field(examples=["What is 37593 * 67?"])
    history: list[dict[str, Any]] | None = Field(None, description="Earlier messages.", examples=[[]])
    stream: bool | None = False
    model_name: str | None = Field(None, description="A name from /v1/models.", examples=[""])
    temperature: float | None = Field(None, ge=0, le=2, examples=[0])

    @field_validator("history", mode="before")
    @classmethod
    def _as_messages(cls, history: Any) -> Any:
        return list(map(_as_message, history)) if isinstance(history, list) else history


class GoOn(BaseModel):
    stream: bool | None = False
    pending_id: str | None = Field(
        default=None,
        description="The `pending.id` that you saw, so that a verdict cannot fall on a later call.",
    )


def router(agent: Agent, menu: Menu, runs: Runs, capacity: Capacity) -> APIRouter:
    routes = APIRouter(tags=["agent"])

    @routes.post("/chat/agent_chat")
    async def agent_chat(body: AgentChat) -> Response:
        """Run the agent. With `stream`, the `answer` fields of the events join to the answer."""
        choices = Choices(menu.find(body.model_name, param="model_name"), body.temperature)
        model = menu[choices.model_name]
        hosting = Hosting(
            model=model, temperature=body.temperature, journal=runs.journal_for(model.name, choices)
        )
        read_history(body.history or [])  # a bad request is refused before it counts as a run
        call = partial(agent.arun, checked_question(body.query), history=body.history)
        return Live(RunWork(call, hosting, runs, choices, stream=bool(body.stream)), capacity)

    @routes.get("/runs")
    def list_runs(limit: Annotated[int, Query(ge=1, le=1000)] = 50) -> Response:
        """This server's latest runs, newest first."""
        return json_response({"runs": [_listed(heading) for heading in runs.recent(limit)]})

    @routes.get("/runs/{run_id}")
    def read_run(run_id: str) -> Response:
        """A run as it stands, with the call that it is waiting on, if any."""
        heading, result = runs.find(run_id)
        whole = {
            "query": run_of(result).question,
            "history": run_of(result).history,
            "failure": heading.failure,
        }
        return json_response(describe(result) | _listed(heading) | whole)

    @routes.post("/runs/{run_id}/{action}")
    async def go_on(
        run_id: str, action: Literal["approve", "refuse", "resume"], body: GoOn | None = None
    ) -> Response:
        """Approve or refuse the waiting call, or resume a run that was cut short."""
        heading, result = await run_in_threadpool(runs.find, run_id)
        body, verdict, choices = body or GoOn(), _VERDICTS[action], heading.choices
        if verdict is not None and not (result.pending and body.pending_id in (None, pending_id(result))):
            message = f"Run {run_id} is not waiting on that call; it is {heading.status}. Read it again."
            raise Failure(409, "not_waiting", message)
        model = menu[menu.find(choices.model_name, param="model_name")]
        hosting = Hosting(model=model, temperature=choices.temperature)
        call = partial(agent.aresume, result, approve=verdict)
        return Live(RunWork(call, hosting, runs, choices, stream=bool(body.stream), resumes=result), capacity)

    return routes


def _as_message(given: Any) -> Any:
    """Langchain-Chatchat also takes pairs, and LangChain's names for the roles."""
    if isinstance(given, list) and len(given) == 2:
        given = {"role": given[0], "content": given[1]}
    if isinstance(given, dict) and isinstance(role := given.get("role"), str):
        return given | {"role": _ROLES.get(role, role)}
    return given


def _listed(heading: Heading) -> Data:
    return {
        "run_id": heading.run_id,
        "query": heading.query,
        "status": heading.status,
        "created": heading.created,
        "model_name": heading.choices.model_name,
    }
