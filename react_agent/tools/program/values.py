"""Carries values between a program and its tools, with no digit changed."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from keyword import iskeyword
from typing import Any

from pydantic_core import to_jsonable_python

from react_agent.support.exact_json import Spelled
from react_agent.toolkit.observation import as_text
from react_agent.toolkit.results import CallResult
from react_agent.toolkit.schema import BadArguments, flatten, plain, properties_of
from react_agent.toolkit.tool import Tool, check_arguments


def python_name(name: str) -> str:
    """A tool's or a parameter's name as a program writes it: get-order is get_order."""
    name = re.sub(r"\W|^(?=\d)", "_", name)
    return f"{name}_" if iskeyword(name) else name


def arguments_for(tool: Tool, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """A call's arguments by name, checked as a model's own are. It may raise `BadArguments`."""
    parameters = tool.parameters
    names = list(properties_of(flatten(parameters, parameters)))
    real_names = {python_name(name): name for name in names} | {name: name for name in names}
    by_position = dict(zip(names, args, strict=False))
    by_name = {real_names.get(name, name): value for name, value in kwargs.items()}
    if len(args) > len(names) or by_position.keys() & by_name:
        raise BadArguments(f"it takes ({', '.join(names)})")
    try:
        data = to_jsonable_python(by_position | by_name)
    except ValueError:
        raise BadArguments("arguments must be plain data") from None
    checked: dict[str, Any] = plain(check_arguments(tool, data))
    return checked


def value_of(result: CallResult) -> Any:
    """What a program's call returns: the tool's own value, as far as its record tells."""
    if result.returned == "nothing" and result.text == as_text(None):
        return None
    data = data_in(result.text)
    if isinstance(data, list | dict):
        return _with_decimals(data, "", result.decimals) if result.decimals else data
    if result.decimals:
        return _with_decimals(result.text, "", result.decimals)
    return result.text if result.returned == "text" else data


def data_in(text: str) -> Any:
    """A list or an object in JSON is data. So is a number, if that would not respell it."""
    try:
        data = json.loads(text, parse_float=_number)
    except (ValueError, RecursionError):
        return text
    if isinstance(data, list | dict):
        return data
    is_same = not isinstance(data, str | Decimal) and json.dumps(data) == text
    return data if is_same else text


def _with_decimals(data: Any, key: str, keys: Sequence[str]) -> Any:
    if isinstance(data, dict):
        return {name: _with_decimals(item, name, keys) for name, item in data.items()}
    if isinstance(data, list):
        return [_with_decimals(item, key, keys) for item in data]
    if isinstance(data, str) and key in keys:
        with suppress(InvalidOperation):
            if str(Decimal(data)) == data:
                return Decimal(data)
    return data


def _number(spelling: str) -> float | Decimal:
    return float(spelling) if Spelled(spelling).fits_float else Decimal(spelling)
