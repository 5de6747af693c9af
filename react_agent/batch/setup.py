"""The settings of an agent that must be the same for all the answers in one file."""

import hashlib
import json
from pathlib import Path

from react_agent.agent import Agent, config_of
from react_agent.providers.model import options_of
from react_agent.providers.options import ModelOptions
from react_agent.support.secrets import hide, possible_secrets


def setup_of(agent: Agent) -> dict[str, str]:
    """Each setting as text, which is empty for a default. The progress file stores these."""
    options = options_of(agent.model)
    examples = config_of(agent).examples
    return {
        "model": agent.model.name,
        "tools": ", ".join(sorted(tool.name for tool in agent.tools)),
        "instructions": agent.instructions,
        "protocol": agent.protocol,
        "language": agent.language or "",
        "temperature": f"{options.temperature:g}" if options.temperature else "",
        "thinking": "" if options.thinking is None else str(options.thinking).lower(),
        "extra_body": _without_secrets(options),
        "profile": {True: "small", False: "lean", None: ""}[config_of(agent).small],
        "examples": _digest([each.question.encode(errors="replace") for each in examples]),
        "prompts": _digest([path.read_bytes() for path in _own_templates(agent)]),
    }


def _without_secrets(options: ModelOptions) -> str:
    """A key is never stored, and may be replaced in the middle of a batch."""
    if not options.extra_body:
        return ""
    body = dict(options.extra_body)
    as_written = [json.dumps(secret)[1:-1] for secret in possible_secrets(body)]
    return hide(json.dumps(dict(sorted(body.items()))), as_written)


def _own_templates(agent: Agent) -> list[Path]:
    """The built-in templates are left out, so that a batch goes on after an upgrade."""
    languages = config_of(agent).prompts.values()
    return sorted({path.resolve() for prompts in languages for path in prompts.own_files})


def _digest(parts: list[bytes]) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:12] if parts else ""
