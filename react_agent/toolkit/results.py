"""What the built-in tools are given of other calls: earlier results, and a program's own."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, fields, is_dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any, Literal, NamedTuple, Protocol

from react_agent.toolkit.toolbox import Toolbox


class CallResult(Protocol):
    """How a call ended. The run's `Observed` record is one."""

    @property
    def outcome(self) -> str: ...
    @property
    def text(self) -> str: ...
    @property
    def omitted(self) -> int: ...
    @property
    def withheld(self) -> bool: ...
    @property
    def returned(self) -> Literal["text", "nothing"] | None: ...
    @property
    def decimals(self) -> Sequence[str]: ...


class ProgramCall(NamedTuple):
    tool: str
    args: dict[str, Any]  # checked


@dataclass(frozen=True, kw_only=True)
class ProgramAccess:
    """All that a program depends on. It is recorded, so the program can be run again exactly."""

    tools: Toolbox
    now: datetime
    seed: int
    call: Callable[[Sequence[ProgramCall]], Future[Sequence[CallResult]]]
    abandoned: Future[Any]  # is settled when the run no longer waits for the program


def kind_of(value: object) -> Literal["text", "nothing"] | None:
    if value is None:
        return "nothing"
    return "text" if isinstance(value, str) else None


def decimal_keys(value: object) -> tuple[str, ...]:
    """The keys under which a value has a `Decimal`, which its JSON shows as a string.

    A list's items have the list's key, and the value itself has "".
    """
    try:
        return tuple(sorted(set(_decimal_keys(value, ""))))
    except RecursionError:  # It holds itself, and so is not shown as JSON either.
        return ()


def _decimal_keys(value: Any, key: str) -> Iterator[str]:
    if is_dataclass(value) and not isinstance(value, type):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    elif hasattr(type(value), "model_fields"):  # a pydantic model
        value = dict(value)
    if isinstance(value, Decimal):
        yield key
    elif isinstance(value, Mapping):
        for name, item in value.items():
            yield from _decimal_keys(item, str(name))
    elif isinstance(value, list | tuple | set | frozenset):
        for item in value:
            yield from _decimal_keys(item, key)
