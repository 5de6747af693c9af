"""Arguments described by Python types: pydantic gives their schema and builds their values."""

import sys
import typing
from collections.abc import Callable
from contextlib import suppress
from inspect import Parameter
from types import UnionType
from typing import Annotated, Any

import typing_extensions
from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError, create_model
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import PydanticSerializationError
from pydantic_core.core_schema import DecimalSchema, DictSchema

from react_agent.errors import UsageError
from react_agent.support.checking import Wanted, check
from react_agent.support.language import phrase
from react_agent.support.text import one_line
from react_agent.toolkit.function import Function
from react_agent.toolkit.schema import BadArguments, plain, problem, properties_of, tidy

# Fields are prefixed, so that a parameter may be called `json`, `model_name` or `_x`.
_FIELD = "argument_"
_ArgsSchema = Annotated[type[BaseModel] | None, Wanted("a pydantic model or a JSON Schema dict")]


class _Quiet(GenerateJsonSchema):
    def emit_warning(self, kind: str, detail: str) -> None:
        """What a schema has to leave out is of no use to a model."""

    def decimal_schema(self, schema: DecimalSchema) -> dict[str, Any]:
        """The format has coercion pass the number on as text, since a float would lose digits."""
        return super().decimal_schema(schema) | {"format": "decimal"}

    def dict_schema(self, schema: DictSchema) -> dict[str, Any]:
        """With whole numbers as keys, "1" and "01" would become one key, and a value be lost."""
        described = super().dict_schema(schema)
        if schema.get("keys_schema", {"type": "any"})["type"] == "int":
            described["propertyNames"] = {"pattern": "^(0|-?[1-9][0-9]*)$"}
        return described

    def encode_default(self, dft: Any) -> Any:
        """Leave out a default such as `math.inf`, like any other that has no JSON form."""
        try:
            return plain(super().encode_default(dft))
        except ValueError as error:
            raise PydanticSerializationError(str(error)) from error


class TypedArguments:
    """The arguments of a function, as its annotations or a pydantic model describe them."""

    for_pydantic = True

    def __init__(self, function: Function, model: Any = None) -> None:
        check("args_schema", model, _ArgsSchema)
        self._function = function
        self._keywords: Callable[[BaseModel], dict[str, Any]]
        try:
            if model is None:
                self._model = _model_of(function)
                self._keywords = self._signature_keywords
            else:
                self._model = model
                self._keywords = _model_keywords(function, model)
            schema = self._model.model_json_schema(schema_generator=_Quiet)
            self.schema = {"type": "object"} | tidy(schema)
        except UsageError:
            raise
        except Exception as error:
            reason = _first_sentence(error)
            raise UsageError(
                phrase(
                    "A parameter of {} has a type with no JSON Schema: {}. "
                    "Use plain data types, dataclasses or pydantic models, defined before the "
                    "tool, or bind the parameter with functools.partial.",
                    function.name,
                    reason,
                )
            ) from error
        for name, part in properties_of(self.schema).items():
            _, notes = function.documentation
            if note := notes.get(name):
                part.setdefault("description", note)

    def accepts(self, name: str) -> bool:
        is_open = self._model.model_config.get("extra") == "allow"
        return is_open and name not in self._function.parameters and self._function.accepts(name)

    def validate(self, args: dict[str, Any]) -> None:
        self.keywords(args)

    def keywords(self, args: dict[str, Any]) -> dict[str, Any]:
        return self._keywords(_validated(self._model.model_validate, args))

    def _signature_keywords(self, values: BaseModel) -> dict[str, Any]:
        # A plain default is left to the function, since pydantic would pass a copy of it.
        keywords = {
            name: getattr(values, _FIELD + name)
            for name, parameter in self._function.parameters.items()
            if _FIELD + name in values.model_fields_set
            or parameter.default is Parameter.empty
            or isinstance(parameter.default, FieldInfo)
        }
        return keywords | (values.model_extra or {})


class TypedValue:
    """A value of any type that pydantic validates."""

    def __init__(self, annotation: Any) -> None:
        try:
            self._adapter: TypeAdapter[Any] = TypeAdapter(_supported(annotation, {}))
            self.titled_schema = self._adapter.json_schema(schema_generator=_Quiet)
            self.schema = tidy(self.titled_schema)
        except Exception as error:
            raise UsageError(
                phrase(
                    "output must be a type that pydantic validates, or a JSON Schema dict, "
                    "not {!r:.80}: {}.",
                    annotation,
                    _first_sentence(error),
                )
            ) from error

    def build(self, given: Any) -> tuple[Any, Any]:
        """The value, and JSON data that builds it again: its own, or else what it was given."""
        value = _validated(self._adapter.validate_python, given)
        with suppress(Exception):
            data = self._adapter.dump_python(value, mode="json", by_alias=True, warnings=False)
            if data == given or _validated(self._adapter.validate_python, data) == value:
                return value, data
        return value, given


def _validated(validate: Callable[..., Any], data: Any) -> Any:
    try:
        # Even a strict type is validated laxly, since JSON has no dates or tuples.
        return validate(plain(data), strict=False)
    except ValidationError as error:
        problems = (problem(each["loc"], each["msg"]) for each in error.errors())
        raise BadArguments(*problems) from error


def _first_sentence(error: Exception) -> str:
    return one_line(str(error).partition("\n")[0].partition(". ")[0], 200)


def _model_of(function: Function) -> type[BaseModel]:
    if variadic := function.variadic(Parameter.VAR_POSITIONAL):
        raise UsageError(
            phrase(
                "{} takes *{}, but a model passes arguments by name. "
                "Use named parameters or a list, or give args_schema.",
                function.name,
                variadic.name,
            )
        )
    if next(iter(function.parameters), None) == "self":
        raise UsageError(
            phrase(
                "{} is a method. Use tool(instance.{}) on an instance.",
                function.name,
                function.name,
            )
        )

    def type_of(parameter: Parameter) -> Any:
        return _supported(function.annotation(parameter), {})

    fields: dict[str, Any] = {
        _FIELD + name: (type_of(each), ... if each.default is each.empty else each.default)
        for name, each in function.parameters.items()
    }
    config = ConfigDict(alias_generator=lambda field: field.removeprefix(_FIELD))
    if extras := function.variadic(Parameter.VAR_KEYWORD):
        config["extra"] = "allow"
        fields["__pydantic_extra__"] = dict[str, type_of(extras)]  # type: ignore[misc]
    return create_model("Arguments", __config__=config, **fields)


def _supported(annotation: Any, copies: dict[type, Any]) -> Any:
    """Swap each `typing.TypedDict`, which pydantic refuses before Python 3.12, for a copy.

    `copies` has those that are made or begun, since a TypedDict may hold itself.
    """
    if sys.version_info >= (3, 12):
        return annotation
    if typing.is_typeddict(annotation):
        if annotation not in copies:
            make_class: Any = typing_extensions.TypedDict
            copy = make_class(annotation.__name__, {})
            copies[annotation] = copy
            types = typing.get_type_hints(annotation, include_extras=True)
            copy.__annotations__ = {name: _supported(each, copies) for name, each in types.items()}
            copy.__required_keys__ = annotation.__required_keys__
            copy.__doc__ = annotation.__doc__
        return copies[annotation]
    origin = typing.get_origin(annotation)
    old = typing.get_args(annotation)
    new = tuple(_supported(argument, copies) for argument in old)
    if new == old:
        return annotation
    generic: Any = typing.Union if origin is UnionType else origin
    return generic[new if len(new) > 1 else new[0]]


def _model_keywords(
    function: Function, model: type[BaseModel]
) -> Callable[[BaseModel], dict[str, Any]]:
    """A function takes an `args_schema` model's fields as keywords, or else the model whole."""
    needed = {name for name, each in function.parameters.items() if each.default is each.empty}
    if all(map(function.accepts, model.model_fields)) and needed <= model.model_fields.keys():
        return dict
    match list(function.parameters.values()):
        case [only] if function.annotation(only) is model:
            return lambda values: {only.name: values}
    fields = ", ".join(model.model_fields)
    raise UsageError(
        phrase(
            "{} must take the fields of {} ({}), or one parameter annotated {}.",
            function.name,
            model.__name__,
            fields,
            model.__name__,
        )
    )
