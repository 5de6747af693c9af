"""`Tool` and `@tool`, and what a run does with a tool."""

import inspect
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    Generic,
    Literal,
    NoReturn,
    TypedDict,
    Unpack,
    cast,
    overload,
)

from typing_extensions import ParamSpec, TypeVar

from react_agent.errors import ToolError, UsageError
from react_agent.support import exact_json
from react_agent.support.checking import Flag, Text, Wanted, check
from react_agent.support.language import phrase, speaking, translated
from react_agent.toolkit import schema as schemas
from react_agent.toolkit.coercion import ReadData, coerce
from react_agent.toolkit.context import ToolContext
from react_agent.toolkit.declared import DeclaredArguments
from react_agent.toolkit.function import Function
from react_agent.toolkit.langchain import (
    LangChainTool,
    is_langchain_tool,
    parts_of,
)
from react_agent.toolkit.observation import blaming_arguments, log_failure
from react_agent.toolkit.patterns import sharing_time_limit
from react_agent.toolkit.schema import BadArguments, Schema, plain, problem

if TYPE_CHECKING:
    from pydantic import BaseModel

    from react_agent.toolkit.typed import TypedArguments

P = ParamSpec("P", default=...)
R = TypeVar("R", default=Any, covariant=True)

_LONGEST_NAME = 200
_PARAMETER_KEYS = ("parameters", "arguments", "inputSchema", "input_schema")  # as vendors spell it
NeedsApproval = bool | Literal["never"] | Callable[..., bool]
_Approval = Annotated[NeedsApproval | None, Wanted('True or False, "never", or a function')]
_BUILT_IN: set[int] = set()  # the identities of the built-in tools' functions


class ToolFlags(TypedDict, total=False):
    return_direct: bool
    needs_approval: NeedsApproval
    idempotent: bool
    repeatable: bool
    read_only: bool


class ToolOptions(ToolFlags, total=False):
    name: str | None
    description: str | None
    args_schema: "type[BaseModel] | Schema | None"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Tool(Generic[P, R]):
    """A function that a model may call. Make one with `@tool` or `Tool.from_schema`.

    You can still call a tool as you would call its function. The arguments are then not validated.

    Attributes:
        name: The name by which the model calls it.
        return_direct: Whether its result is the run's answer, with no further request.
        needs_approval: Whether its calls wait for approval. A function decides for each call, and
            gets the call's arguments by name. With "never", not even the small profile holds a
            call.
        idempotent: Whether a call that was interrupted is safe to make again.
        repeatable: Whether the model may repeat a call with the same arguments, as in polling.
        read_only: Whether it changes nothing. Such a tool is idempotent too, and its calls can run
            in parallel.
    """

    name: str
    return_direct: bool = False
    needs_approval: NeedsApproval = False
    idempotent: bool = False
    repeatable: bool = False
    read_only: bool = False

    _function: Function
    _description: str | None = None
    _args_schema: object = None
    _aliases: tuple[str, ...] | None = None  # Only a built-in tool has these, and translations.
    _qualified_name: str | None = None  # An MCP tool takes this name if another tool has its own.

    def __post_init__(self) -> None:
        if not _is_usable_name(self.name):
            raise UsageError(
                phrase(
                    'A model cannot call a tool named {!r}. Give a short one-line name="...".',
                    self.name,
                )
            )
        object.__setattr__(self, "idempotent", self.idempotent or self.read_only)
        if callable(self.needs_approval) and Function(self.needs_approval).is_async:
            raise UsageError(
                phrase("needs_approval of {} cannot be async. Use a plain function.", self.name)
            )

    @staticmethod
    def from_schema(
        schema: Mapping[str, Any],
        function: Callable[..., Any] | None = None,
        **flags: Unpack[ToolFlags],
    ) -> "Tool":
        """Make a tool from an OpenAI function definition.

        Args:
            schema: A dict with "name", "description" and "parameters".
            function: What to run. It gets the arguments as keywords. You can leave it out if the
                tool is only offered to `Agent.decide`.
            **flags: Any of `return_direct`, `needs_approval`, `idempotent`, `repeatable` and
                `read_only`, which `Tool` explains.

        Raises:
            UsageError: The definition or a flag cannot be used.
        """
        if isinstance(schema, Mapping) and isinstance(schema.get("function"), Mapping):
            schema = schema["function"]
        if not isinstance(schema, Mapping) or "name" not in schema:
            raise UsageError(
                'A tool\'s schema must be a dict with "name", "description" and "parameters".'
            )
        name = schema["name"] or ""
        description = schema.get("description") or ""
        parameters: Any = next((schema[key] for key in _PARAMETER_KEYS if schema.get(key)), {})
        target = _no_function if function is None else function
        return tool(target, name=name, description=description, args_schema=parameters, **flags)

    @property
    def description(self) -> str:
        """What the model is told that the tool does."""
        return self._function.documentation[0] if self._description is None else self._description

    @property
    def parameters(self) -> Schema:
        """The JSON Schema of the arguments. It is a copy: changing it changes nothing."""
        parameters: Schema = plain(self._arguments.schema)
        return parameters

    @property
    def schema(self) -> Schema:
        """The tool as an OpenAI function definition."""
        return {"name": self.name, "description": self.description, "parameters": self.parameters}

    def __call__(self, /, *args: P.args, **kwargs: P.kwargs) -> R:
        call = partial(self._function.target, *args, **kwargs)
        context = None if self._aliases is None else kwargs.get("context")
        return cast(R, _in_language_of(context, call, is_async=is_async(self)))

    def __repr__(self) -> str:
        return f"<Tool {self.name}>"

    @cached_property
    def _arguments(self) -> "DeclaredArguments | TypedArguments":
        if self._args_schema is None or inspect.isclass(self._args_schema):
            from react_agent.toolkit.typed import TypedArguments

            return TypedArguments(self._function, self._args_schema)
        return DeclaredArguments(self._function, self._args_schema)


@overload
def tool(function: Callable[P, R], /, **options: Unpack[ToolOptions]) -> Tool[P, R]: ...
@overload
def tool(function: LangChainTool, /, **options: Unpack[ToolOptions]) -> Tool: ...
@overload
def tool(**options: Unpack[ToolOptions]) -> Callable[[Callable[P, R]], Tool[P, R]]: ...
def tool(function: Any = None, /, **options: Unpack[ToolOptions]) -> Any:
    """Make a function into a tool. Write `@tool`, `@tool(read_only=True)` or `tool(function)`.

    The model is shown the function's name, its annotations and its docstring.

    Args:
        function: A sync or async function, a LangChain tool, or a `Tool` to copy with new options.

    Keyword Args:
        name: A name in place of the function's.
        description: A description in place of the docstring's.
        args_schema: A pydantic model or a JSON Schema, in place of the annotations.
        return_direct: Make the tool's result the run's answer.
        needs_approval: True, False, "never", or a function that decides for each call.
        idempotent: Declare that an interrupted call is safe to make again.
        repeatable: Let the model repeat a call with the same arguments.
        read_only: Declare that the tool changes nothing.

    Returns:
        A `Tool`, or a decorator that makes one if `function` is left out.

    Raises:
        UsageError: An option is unknown, or the function cannot be described to a model.
    """
    if unknown := options.keys() - ToolOptions.__optional_keys__:
        known = ", ".join(ToolOptions.__annotations__)
        raise UsageError(phrase("A tool has no option {}. Use {}.", min(unknown), known))
    if function is None:
        return lambda function: tool(function, **options)
    made = _define(function, None, **options)
    check(f"{made.name}'s description", made._description, Text | None)
    for flag in ToolFlags.__annotations__:
        check(flag, getattr(made, flag), _Approval if flag == "needs_approval" else Flag | None)
    _ = made._arguments  # A bad definition fails here, not in the middle of a run.
    return made


def builtin(
    *, aliases: tuple[str, ...] = (), **options: Unpack[ToolOptions]
) -> Callable[[Callable[P, R]], Tool[P, R]]:
    """`@tool` for our own tools, which have aliases and translations, and build schemas late."""

    def define(function: Callable[..., Any]) -> Any:
        _BUILT_IN.add(id(function))
        return _define(function, aliases, **options)

    return define


def _define(
    target: Callable[P, R], aliases: tuple[str, ...] | None, **options: Unpack[ToolOptions]
) -> Tool[P, R]:
    qualified_name = None
    kind: type[Tool[P, R]] = Tool
    if isinstance(target, Tool):
        kind = type(target)  # An OpenAPI operation still has no defaults filled in.
        if "name" not in options:
            qualified_name = target._qualified_name
        options = _kept_options(target, options) | options
        target = target._function.target
    elif is_langchain_tool(target):
        target, own = parts_of(target)
        options = own | options
    function = Function(target)
    flags: dict[str, Any] = dict(options)
    name = flags.pop("name", None)
    return kind(
        name=function.name if name is None else name,
        _function=function,
        _description=flags.pop("description", None),
        _args_schema=flags.pop("args_schema", None),
        _aliases=aliases,
        _qualified_name=qualified_name,
        **flags,
    )


def _kept_options(old: Tool, new: ToolOptions) -> Any:
    """The options that a tool passes on when it is made again with new ones."""
    kept = {flag: getattr(old, flag) for flag in ToolFlags.__annotations__}
    if "read_only" in new and old.read_only:
        del kept["idempotent"]  # It may only have followed from `read_only`.
    return kept | {
        "name": old.name,
        "description": old._description,
        "args_schema": old._args_schema,
    }


def _is_usable_name(name: object) -> bool:
    if not isinstance(name, str) or name == "<lambda>":
        return False
    # These are control codes, halves of surrogate pairs, and line and paragraph breaks.
    is_one_line = all(unicodedata.category(char) not in ("Cc", "Cs", "Zl", "Zp") for char in name)
    return 0 < len(name) <= _LONGEST_NAME and name == name.strip() and is_one_line


def check_arguments(
    tool: Tool, args: dict[str, Any], read: ReadData = exact_json.loads
) -> dict[str, Any]:
    """The given arguments as JSON data that fits the tool's schema, or `BadArguments`."""
    arguments = tool._arguments
    schema = schemas.flatten(arguments.schema, arguments.schema)
    valid = schemas.properties_of(schema)
    if schemas.is_empty_object(schema) or (not valid and tool._function.takes_nothing):
        return {}
    unknown = [name for name in args if name not in valid and not arguments.accepts(name)]
    if unknown:
        listing = ", ".join(valid or tool._function.parameters)
        complaint = f"unknown argument, the valid ones are {listing}"
        raise BadArguments(*(problem([str(name)], complaint) for name in unknown))
    with blaming_arguments(f"A validator of {tool.name}"), sharing_time_limit():
        checked: dict[str, Any] = coerce(
            args, arguments.schema, for_pydantic=arguments.for_pydantic, read=read
        )
        arguments.validate(checked)
    return checked


def invoke(tool: Tool, args: dict[str, Any], context: ToolContext) -> Any:
    """Call the tool with checked arguments. The result may be awaitable."""
    call = partial(tool._function.call, _keywords(tool, args), context)
    return _in_language_of(context, call, is_async=is_async(tool))


def _in_language_of(context: object, call: Callable[[], Any], *, is_async: bool) -> Any:
    """Make a call in which the built-in tools' own words are in the context's language, if any."""
    if not isinstance(context, ToolContext):
        return call()

    async def awaited() -> Any:
        with speaking(context.language):
            return await call()

    if is_async:
        return awaited()
    with speaking(context.language):
        return call()


def function_of(tool: Tool) -> Callable[..., Any]:
    return tool._function.target


def is_async(tool: Tool) -> bool:
    return tool._function.is_async


def is_built_in(tool: Tool) -> bool:
    """Whether it is one of ours, under whatever name or description."""
    return id(function_of(tool)) in _BUILT_IN


def may_ask_approval(tool: Tool) -> bool:
    return bool(tool.needs_approval) and tool.needs_approval != "never"


def asks_approval(tool: Tool, args: dict[str, Any], context: ToolContext) -> bool:
    """Whether this call must wait for approval. It must if the function that decides fails."""
    if not callable(tool.needs_approval):
        return may_ask_approval(tool)
    decides = Function(tool.needs_approval)
    try:
        keywords = {
            name: value for name, value in _keywords(tool, args).items() if decides.accepts(name)
        }
        if "context" in decides.parameters:  # a lambda has no annotations to ask for it by
            keywords.setdefault("context", context)
        return bool(decides.call(keywords, context))
    except Exception as error:
        log_failure(f"needs_approval of {tool.name}", error)
        return True


def schema_in(tool: Tool, language: str) -> Schema:
    """The tool's schema, described in Chinese if it is a built-in and the language is "zh"."""
    schema = tool.schema
    if tool._aliases is not None:
        for part in (schema, *schemas.properties_of(schema["parameters"]).values()):
            part["description"] = translated(part["description"], language)
    return schema


def parameters_in(tool: Tool) -> Schema:
    """The tool's own `parameters`, which must not be changed. A copy of a large schema is slow."""
    return tool._arguments.schema


def aliases_of(tool: Tool) -> tuple[str, ...]:
    return tool._aliases or ()


def qualified_name_of(tool: Tool) -> str | None:
    return tool._qualified_name


def _keywords(tool: Tool, args: dict[str, Any]) -> dict[str, Any]:
    return tool._function.with_defaults(tool._arguments.keywords(args))


def _no_function(**_: Any) -> NoReturn:
    raise ToolError("This tool cannot be run, because it was defined without a function.")


def is_same_call(tool: Tool, args: dict[str, Any], others: dict[str, Any]) -> bool:
    """Whether two sets of arguments mean the same, once the defaults are filled in."""
    schema = tool._arguments.schema
    try:
        first, second = (coerce(each, schema, fill_defaults=True) for each in (args, others))
    except BadArguments:
        return False
    return bool(first == second)
