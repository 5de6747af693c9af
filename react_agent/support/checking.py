"""Checks users' arguments against their annotations with pydantic, and says what each must be.

Put `@checks_arguments()` on a function, a method or a dataclass.
Nothing is converted: "5" is no int.
Bounds and wordings go in the annotation, as those below show. For a lone value, call `check`.
"""

import functools
import inspect
import os
import typing
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from annotated_types import Ge, Gt, Le

from react_agent.errors import UsageError
from react_agent.support.language import phrase
from react_agent.support.secrets import mask_addresses

if TYPE_CHECKING:
    from pydantic import TypeAdapter

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class Wanted:
    """In an annotation, the words that follow "must be" in the error, in place of pydantic's."""

    words: str


@dataclass(frozen=True)
class Instance:
    """In an annotation, has pydantic check only the value's class, and not look inside it."""

    of: type | tuple[type, ...]

    def __get_pydantic_core_schema__(self, *_: object) -> Any:
        from pydantic_core import core_schema

        return core_schema.is_instance_schema(self.of, cls_repr=getattr(self.of, "__name__", "it"))


_FINITE = Le(1e300)
Count = Annotated[int, Gt(0), Wanted("a whole number above 0")]
Positive = Annotated[float, Gt(0), _FINITE, Wanted("a finite number above 0")]
Seconds = Annotated[float, Ge(0), _FINITE, Wanted("a number of seconds")]
Flag = Annotated[bool, Wanted("True or False")]
Text = Annotated[str, Wanted("text")]
PathLike = Annotated[str | os.PathLike[str], Instance((str, os.PathLike)), Wanted("a path")]


def check(name: str, value: object, annotation: Any, *, is_secret: bool = False) -> None:
    """Raise a `UsageError` unless the value fits the annotation. A secret value is not quoted."""
    from pydantic import ValidationError

    try:
        _adapter(annotation).validate_python((value,), strict=True)
        return
    except ValidationError as error:
        reasons = (each["msg"].removeprefix("Input should be ") for each in error.errors())
        wanted = phrase(_wording(annotation) or " or ".join(dict.fromkeys(reasons)))
    # Raised out here, the error does not hold pydantic's, which quotes the value.
    if is_secret:
        raise UsageError(phrase("{} must be {}.", name, wanted))
    given = mask_addresses(repr(value)[:1000])
    raise UsageError(phrase("{} must be {}, not {:.80}.", name, wanted, given))


def checks_arguments(*, but: tuple[str, ...] = ()) -> Callable[[F], F]:
    """Check each argument that is given, except those named in `but`."""

    def decorate(target: Any) -> Any:
        if inspect.isclass(target):
            target.__init__ = _checking(target.__init__, but)  # type: ignore[method-assign]
            return target
        return _checking(target, but)

    return decorate


def _checking(function: Callable[..., Any], unchecked: tuple[str, ...]) -> Callable[..., Any]:
    @functools.wraps(function)
    def checked(*args: Any, **keywords: Any) -> Any:
        names = function.__code__.co_varnames[: function.__code__.co_argcount]
        for name, value in (dict(zip(names, args, strict=False)) | keywords).items():
            if name in function.__annotations__ and name not in unchecked:
                check(name, value, function.__annotations__[name])
        return function(*args, **keywords)

    return checked


@functools.cache
def _adapter(annotation: Any) -> "TypeAdapter[Any]":
    from pydantic import ConfigDict, TypeAdapter

    # The value is checked inside a tuple, since a bare dataclass takes no config of ours.
    return TypeAdapter(tuple[annotation], config=ConfigDict(arbitrary_types_allowed=True))


def _wording(annotation: Any) -> str:
    """The words that the annotation gives, or that its alternatives give, as in `Count | None`."""
    for part in getattr(annotation, "__metadata__", ()):
        if isinstance(part, Wanted):
            return part.words
    return " or ".join(filter(None, map(_wording, typing.get_args(annotation))))
