"""Keeps options that may hold a secret out of a run's record, and finds them again to resume."""

import hashlib
import json
import os
from collections.abc import Iterable
from gettext import gettext as _
from typing import Any

from react_agent.cli import saved
from react_agent.cli.service_options import unrecordable
from react_agent.errors import UsageError
from react_agent.support.secrets import possible_secrets, secrets_in_address
from react_agent.tools.mcp import specs

Options = dict[str, Any]  # by the names of `AgentOptions`

_FLAGS = {
    "base_url": "--base-url",
    "extra_body": "--model-option extra_body",
    "mcp": "--mcp",
    "openapi": "--openapi",
    "openapi_urls": "--openapi-url",
    "openapi_headers": "--openapi-header",
}


def without_secrets(options: Options, *, also: Iterable[str] = ()) -> Options:
    """The options, with each that may hold a secret only named, under "withheld"."""
    record = _flattened(options)
    names = [*also, *unrecordable(record)]
    if secrets_in_address(record.get("base_url") or ""):
        names.append("base_url")
    if possible_secrets(record.get("extra_body")):
        names.append("extra_body")
    for name in names:
        del record[name]
        record["withheld"] = [*record.get("withheld", ()), name]
    return _nested(record)


def record_of(options: Options) -> Options:
    """What a new run records. A withheld value that is saved gets a digest, to know it again."""
    is_mcp_safe = all(map(specs.may_be_recorded, options.get("mcp", ())))
    record = without_secrets(options, also=() if is_mcp_safe else ["mcp"])
    values = _flattened(options)
    for name in record.get("withheld", ()):
        if _as_json(values[name]) == _as_json(_saved_value(name)):
            digest = _digest(values[name], record["model"], salt=os.urandom(16).hex())
            record.setdefault("saved_digests", {})[name] = digest
    return record


def restored(record: Options, given: Options) -> Options:
    """A record with its withheld values. Each must be given again, or be saved and unchanged."""
    options = _flattened(record)
    missing = []
    for name in record.get("withheld", ()):
        if name in _flattened(given):
            continue
        digest = record.get("saved_digests", {}).get(name)
        if digest and _matches(digest, _saved_value(name), record["model"]):
            options[name] = _saved_value(name)
        else:
            missing.append(_FLAGS[name])
    if missing:
        message = _("The {} of this run may hold a secret, so it was not recorded. Give it again.")
        raise UsageError("\n".join(message.format(flag) for flag in missing))
    return _nested(options)


def _saved_value(name: str) -> Any:
    wanted = "model_options" if name == "extra_body" else name
    return _flattened(saved.saved_options(saved.saved_names().keys() - {wanted})).get(name)


def _flattened(options: Options) -> Options:
    """A copy in which `extra_body` stands beside the other options."""
    flat = dict(options)
    if "extra_body" in options.get("model_options", {}):
        flat["model_options"] = dict(options["model_options"])
        flat["extra_body"] = flat["model_options"].pop("extra_body")
    return flat


def _nested(flat: Options) -> Options:
    options = dict(flat)
    if "extra_body" in options:
        extra_body = options.pop("extra_body")
        options["model_options"] = flat.get("model_options", {}) | {"extra_body": extra_body}
    return options


def _matches(digest: str, value: Any, model: str) -> bool:
    salt = digest.partition(":")[0]
    return digest == _digest(value, model, salt=salt)


def _digest(value: Any, model: str, *, salt: str) -> str:
    """A salted, slow digest, like a stored password's. It holds for one provider only."""
    provider = model.partition(":")[0]
    text = _as_json([provider, value])
    digest = hashlib.scrypt(text.encode(), salt=salt.encode(), n=2**14, r=8, p=1, dklen=16)
    return f"{salt}:{digest.hex()}"


def _as_json(value: Any) -> str:
    return json.dumps(value, sort_keys=True)
