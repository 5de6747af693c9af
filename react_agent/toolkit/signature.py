"""A schema as a one-line signature, which takes a third of the tokens of its JSON."""

import json
from collections.abc import Iterator

from react_agent.toolkit import schema as schemas
from react_agent.toolkit.schema import Schema

_DEEPEST = 6
_LIMITS = [
    *("format", "pattern", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
    *("minLength", "maxLength", "minItems", "maxItems"),
]


def signature(name: str, parameters: Schema) -> str:
    """Such as `fare(to: string, seat?: "aisle" | "window")`."""
    return f"{name}({_fields(schemas.flatten(parameters, parameters), parameters, ())})"


def shape(part: object, root: Schema, above: tuple[object, ...] = ()) -> str:
    """Such as `[{to: string, seat?: "aisle" | "window"}]`."""
    if _too_deep(part, above):
        return "any"
    above = (*above, part)
    names = []
    for branch in schemas.branches_of(part, root):
        if choices := schemas.choices_of(branch):
            names += [json.dumps(choice, ensure_ascii=False) for choice in choices]
        elif schemas.properties_of(branch):
            names.append(f"{{{_fields(branch, root, above)}}}")
        elif "array" in schemas.types_of(branch) and (item := schemas.items_of(branch)[1]):
            names.append(f"[{shape(item, root, above)}]")
        elif branch.get("format") == "date":
            names.append("date")
        else:
            names += schemas.types_of(branch) or ["any"]
    return " | ".join(dict.fromkeys(names))


def notes(root: Schema, *, with_limits: bool = False) -> list[str]:
    """What a signature or a shape leaves out: `path: description` for each part that has one."""
    lines = []
    for path, schema in _parts(root, root, "", ()):
        remarks = [" ".join(str(schema.get("description") or "").split())]
        if with_limits:
            for branch in schemas.branches_of(schema, root):
                remarks += [f"{key} {branch[key]}" for key in _LIMITS if key in branch]
        note = "; ".join(filter(None, remarks))
        if note and path:
            lines.append(f"{path}: {note}")
        elif note and with_limits:  # It is about the whole value.
            lines.append(note)
    return lines


def _fields(schema: Schema, root: Schema, above: tuple[object, ...]) -> str:
    required = schemas.required_of(schema)
    return ", ".join(
        f"{name}{'' if name in required else '?'}: {shape(part, root, above)}"
        for name, part in schemas.properties_of(schema).items()
    )


def _parts(
    part: object, root: Schema, path: str, above: tuple[object, ...]
) -> Iterator[tuple[str, Schema]]:
    if _too_deep(part, above):
        return
    schema = schemas.flatten(part, root)
    above = (*above, part)
    yield path, schema
    for branch in schemas.branches_of(schema, root):
        for name, inner in schemas.properties_of(branch).items():
            yield from _parts(inner, root, f"{path}.{name}".lstrip("."), above)
        if item := schemas.items_of(branch)[1]:
            yield from _parts(item, root, f"{path}[]", above)


def _too_deep(part: object, above: tuple[object, ...]) -> bool:
    """`above` has the schemas that enclose this part, which may be one of them."""
    return len(above) > _DEEPEST or any(part is each for each in above)
