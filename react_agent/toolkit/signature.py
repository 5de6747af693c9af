"""A schema as a one-line signature, which takes a third of the tokens of its JSON."""

import json
from collections.abc import Iterator

from react_agent.toolkit import schema as schemas
from react_agent.toolkit.schema import Schema

_DEEPEST = 6


def signature(name: str, parameters: Schema) -> str:
    """Such as `fare(to: string, seat?: "aisle" | "window")`."""
    return f"{name}({_fields(schemas.flatten(parameters, parameters), parameters, ())})"


def notes(parameters: Schema) -> list[str]:
    """What the signature leaves out: `path: description` for each argument that has one."""
    return list(_notes(parameters, parameters, "", ()))


def _fields(schema: Schema, root: Schema, above: tuple[object, ...]) -> str:
    required = schemas.required_of(schema)
    return ", ".join(
        f"{name}{'' if name in required else '?'}: {_type(part, root, above)}"
        for name, part in schemas.properties_of(schema).items()
    )


def _type(part: object, root: Schema, above: tuple[object, ...]) -> str:
    if _too_deep(part, above):
        return "any"
    above, names = (*above, part), []
    for branch in schemas.branches_of(schemas.flatten(part, root), root):
        if choices := schemas.choices_of(branch):
            names += [json.dumps(choice, ensure_ascii=False) for choice in choices]
        elif schemas.properties_of(branch):
            names.append(f"{{{_fields(branch, root, above)}}}")
        elif "array" in schemas.types_of(branch) and (item := schemas.items_of(branch)[1]):
            names.append(f"[{_type(item, root, above)}]")
        else:
            names += schemas.types_of(branch) or ["any"]
    return " | ".join(dict.fromkeys(names))


def _notes(part: object, root: Schema, path: str, above: tuple[object, ...]) -> Iterator[str]:
    if _too_deep(part, above):
        return
    schema, above = schemas.flatten(part, root), (*above, part)
    if path and (description := " ".join(str(schema.get("description") or "").split())):
        yield f"{path}: {description}"
    for branch in schemas.branches_of(schema, root):
        for name, inner in schemas.properties_of(branch).items():
            yield from _notes(inner, root, f"{path}.{name}".lstrip("."), above)
        if item := schemas.items_of(branch)[1]:
            yield from _notes(item, root, f"{path}[]", above)


def _too_deep(part: object, above: tuple[object, ...]) -> bool:
    """A schema may hold itself."""
    return len(above) > _DEEPEST or any(part is each for each in above)
