"""Turns a client's tools into plain functions, and names each call as the client does."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from react_agent.errors import UsageError
from react_agent.prompts import Prompts
from react_agent.protocols.choice import ToolChoice, choice_of
from react_agent.run.history import blaming
from react_agent.run.result import ToolCall
from react_agent.server.errors import JsonObject, invalid_request
from react_agent.support import exact_json
from react_agent.toolkit.tool import Tool
from react_agent.toolkit.toolbox import Toolbox

MOST_TOOLS = 1000  # Each is listed in the prompt.
# The client runs tools of these types, but only their vendor's own models know their parameters.
_UNDESCRIBED = (
    "apply_patch",
    "bash",
    "browser",
    "computer",
    "local_shell",
    "memory",
    "shell",
    "text_editor",
)


@dataclass(frozen=True)
class ClientName:
    """What the client calls a tool."""

    name: str
    namespace: str | None = None
    is_custom: bool = field(default=False, compare=False)  # It takes one string, and no JSON.

    def input_of(self, call: ToolCall) -> str:
        """A call's arguments, as the text that OpenAI's formats hold."""
        return call.args["input"] if self.is_custom else exact_json.dumps(call.args)


class ClientTools:
    """The tools of one request. `param` is what the client called their list."""

    def __init__(self, listed: Sequence[JsonObject], param: str, prompts: Prompts) -> None:
        self._prompts = prompts
        self._tools: dict[str, Tool] = {}  # by the name that the model is shown
        self._client_names: dict[str, ClientName] = {}
        self._model_names: dict[ClientName, str] = {}
        # Namespaces come last, so that a name that we make never displaces one of the client's.
        in_order = sorted(enumerate(listed), key=lambda pair: pair[1].get("type") == "namespace")
        try:
            for index, entry in in_order:
                with blaming(f"{param}[{index}]:", "a well-formed tool"):
                    self._add_entry(entry)
        except UsageError as error:
            raise invalid_request(str(error), param) from None

    def client_name(self, call: ToolCall) -> ClientName:
        return self._client_names[call.tool]

    def model_name(self, name: str, namespace: str | None = None) -> str:
        """The name that the model is shown, even for a tool that is no longer offered."""
        flat = f"{namespace.rstrip('_')}__{name}" if namespace else name
        return self._model_names.get(ClientName(name, namespace or None), flat)

    def offer(self, choice: Any, param: str) -> tuple[Toolbox, ToolChoice]:
        """The tools that the client's `tool_choice` allows, and what the model must do."""
        names = list(self._tools)
        try:
            with blaming(f"{param}:", "well formed"):
                if isinstance(choice, dict) and choice.get("type") == "allowed_tools":
                    allowed = choice.get("allowed_tools", choice)
                    chosen = {name for each in allowed["tools"] for name in self._named_by(each)}
                    names = [name for name in names if name in chosen]
                    choice = allowed["mode"]
                elif isinstance(choice, dict):
                    names_chosen = self._named_by(choice)
                    if len(names_chosen) != 1:
                        raise UsageError(
                            "Name exactly one of your own tools. "
                            "This server has none, such as web search."
                        )
                    choice = {"name": names_chosen[0]}
            toolbox = Toolbox(self._tools[name] for name in names)
            choice_of(choice, toolbox)
        except UsageError as error:
            raise invalid_request(str(error), param) from None
        return toolbox, choice

    def _named_by(self, reference: JsonObject) -> list[str]:
        """The model's names for the tools that an entry of `tool_choice` stands for."""
        name = _definition(reference).get("name")
        namespace = reference.get("namespace")
        known = self._client_names.items()
        if reference.get("type") == "namespace":
            return [shown for shown, each in known if each.namespace == name]
        if exact := self._model_names.get(ClientName(str(name), namespace)):
            return [exact]
        return [shown for shown, each in known if each.name == name and not namespace]

    def _add_entry(self, entry: JsonObject) -> None:
        if entry.get("type") != "namespace":
            self._add(entry, {})
            return
        for member in entry["tools"]:
            self._add(member, entry)

    def _add(self, entry: JsonObject, namespace: JsonObject) -> None:
        kind = entry.get("type") or "function"
        if kind.startswith(_UNDESCRIBED):
            raise UsageError(
                f"A tool of the type {kind!r:.60} has no schema to show the model. "
                "Offer it as a function."
            )
        if kind not in ("function", "custom"):  # It is hosted: only its vendor can run it.
            return
        schema = _definition(entry)
        if not isinstance(schema.get("name"), str) or not schema["name"]:
            raise UsageError("A tool needs a name.")
        client_name = ClientName(schema["name"], namespace.get("name"), is_custom=kind == "custom")
        if client_name in self._model_names:
            raise UsageError("Two tools have the same name. Rename one.")
        if len(self._tools) == MOST_TOOLS:
            raise UsageError(
                f"The limit is {MOST_TOOLS:,} tools, with those in namespaces. Send fewer."
            )
        name = self.model_name(client_name.name, client_name.namespace)
        while name in self._tools:
            name += "_"
        descriptions = [namespace.get("description"), schema.get("description")]
        shown = schema | {"name": name, "description": "\n".join(filter(None, descriptions))}
        if client_name.is_custom:
            shown["parameters"] = self._one_string(schema.get("format") or {})
        self._tools[name] = Tool.from_schema(shown)
        self._client_names[name] = client_name
        self._model_names[client_name] = name

    def _one_string(self, form: JsonObject) -> JsonObject:
        """The parameters of a custom tool, whose input may have to follow a grammar."""
        grammar = form.get("grammar", form)
        description = self._prompts.render(
            "custom_input", syntax=grammar.get("syntax"), grammar=grammar.get("definition")
        )
        return {
            "type": "object",
            "properties": {"input": {"type": "string", "description": description}},
            "required": ["input"],
            "additionalProperties": False,
        }


def _definition(entry: JsonObject) -> JsonObject:
    """Chat Completions puts a tool's fields one level down, and the other formats do not."""
    return entry.get("function") or entry.get("custom") or entry
