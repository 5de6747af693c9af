"""Records as JSON, and back."""

import json
from functools import cache
from typing import Annotated, Any

from pydantic import Field, TypeAdapter

from react_agent.run.records import Record
from react_agent.support.text import well_formed


@cache
def _adapter() -> TypeAdapter[Record]:
    return TypeAdapter(Annotated[Record, Field(discriminator="type")])


def to_data(record: Record) -> Any:
    return _adapter().dump_python(record)


def encode(record: Record) -> str:
    return dumps(to_data(record))


def decode(text: str) -> Record:
    return _adapter().validate_python(json.loads(text))


def dumps(data: Any) -> str:
    """JSON text that any database can hold. Pydantic's own writer would refuse a lone surrogate."""
    return well_formed(json.dumps(data, ensure_ascii=False))
