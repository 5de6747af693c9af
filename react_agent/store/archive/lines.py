"""Reads and checks one line of an export."""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError

from react_agent.run.codec import decode, dumps
from react_agent.run.records import Run
from react_agent.run.result import Status, result_of
from react_agent.store import traffic
from react_agent.store.archive.packing import FORMAT
from react_agent.support.language import phrase

_Object = dict[str, Any]
_Time = Annotated[float, Field(ge=0, lt=1e11)]
_Name = Annotated[str, Field(max_length=500)]


class ListPart(BaseModel):
    after: str = ""
    messages: list[_Object] = []


class _Sent(BaseModel, extra="allow"):
    messages: list[_Object]


class _Exchange(BaseModel):
    request: _Sent
    reply: _Object


class StoredRequest(_Exchange):
    record: Annotated[int, Field(ge=0)]
    shared: Annotated[int, Field(ge=0)]
    then: ListPart

    def wire(self) -> str:
        request = dict(self.request)
        return dumps({"shared": self.shared, "request": request, "reply": self.reply})


class _Stored(BaseModel):
    started: _Time
    turn: int
    history: ListPart
    requests: list[StoredRequest]
    error_kind: _Name | None = None


class Memory(BaseModel):
    owner: _Name
    text: str
    saved: _Time


class _RunLine(BaseModel):
    run_id: Annotated[str, Field(pattern=r"^\w[\w.-]{0,200}$")]  # It names a lock's file.
    status: Status
    question: str
    started: datetime
    folder: str
    conversation: Annotated[_Name, Field(min_length=1)] | None
    options: _Object | None
    error: str | None
    records: list[_Object]
    history: list[_Object] = []
    exchanges: list[_Exchange] = []
    stored: _Stored | None = None  # An older release wrote none.


class _Format(BaseModel):
    format: int


class _Envelope(BaseModel):
    """What a line says of the export itself."""

    stored: _Format | None = None
    more: bool = False  # The export has further lines.
    memories: list[Memory] | None = None


@dataclass(frozen=True, kw_only=True)
class ExportedRun:
    run: Run  # Its `history` is what the line spells out, which may be its session's earlier turns.
    status: Status
    error: str | None
    error_kind: str | None
    folder: str
    options: _Object | None
    started: float
    turn: int  # its place in its session, or 0 if that is not known
    own_history: ListPart
    requests: list[StoredRequest]

    @property
    def lists(self) -> list[ListPart]:
        return [self.own_history, *(request.then for request in self.requests)]


@dataclass(frozen=True)
class Line:
    run: ExportedRun | None
    memories: list[Memory] | None  # Only the last line of a whole journal has them.
    has_more: bool


def read_line(text: str) -> Line:
    """A line that cannot be used raises `ValueError`, with a phrase that says why."""
    try:
        data = json.loads(dumps(json.loads(text)))  # Writing it replaces any lone surrogate.
        if not isinstance(data, dict):
            raise ValueError("it is not a JSON object")
        envelope = _Envelope.model_validate(data)
        if envelope.stored and envelope.stored.format > FORMAT:
            raise ValueError("a newer react-agent wrote it, so upgrade this one")
        run = None if data.keys() == {"memories"} else _exported(_RunLine.model_validate(data))
    except json.JSONDecodeError as error:
        raise ValueError(
            phrase("it is cut short, or is not JSON ({})", phrase(error.msg))
        ) from None
    except ValidationError as error:
        fault = error.errors()[0]
        raise ValueError(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}") from None
    except (TypeError, LookupError, AttributeError, AssertionError, RecursionError):
        raise ValueError("its parts do not fit together") from None
    return Line(run, envelope.memories, envelope.more)


def _exported(line: _RunLine) -> ExportedRun:
    records = [decode(json.dumps(record)) for record in line.records]
    run = Run(line.run_id, line.question, line.history, records, line.conversation)
    stored = line.stored or _Stored(
        started=line.started.timestamp(),
        turn=0,
        history=ListPart(),
        requests=_packed(line.exchanges),
    )
    has_ended = line.status in (Status.ANSWERED, Status.GAVE_UP)
    status = result_of(run, Status.RUNNING if has_ended else line.status).status
    if status is not line.status or any(each.record >= len(records) for each in stored.requests):
        raise ValueError("a record is missing")
    return ExportedRun(
        run=run,
        status=status,
        error=line.error,
        error_kind=stored.error_kind,
        folder=line.folder,
        options=line.options,
        started=stored.started,
        turn=stored.turn,
        own_history=stored.history,
        requests=stored.requests,
    )


def _packed(exchanges: list[_Exchange]) -> list[StoredRequest]:
    """They do not say which record each belongs to, and only their order matters."""
    requests = []
    previous: traffic.Fields = {}
    for position, exchange in enumerate(exchanges):
        request = dict(exchange.request)
        stored, listed = traffic.packed(previous, request, exchange.reply)
        requests.append(StoredRequest(record=position, then=ListPart(messages=[*listed]), **stored))
        previous = request
    return requests
