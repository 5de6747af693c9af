"""The qianfan SDK's settings, and the API version and credentials that they imply for a model."""

import os
from dataclasses import dataclass, field
from typing import Any

from react_agent.errors import AuthError, UsageError
from react_agent.providers.options import ModelOptions
from react_agent.providers.sdk.settings import check_pairing

ENDPOINT_PREFIX = "endpoint/"

_IAM = ("ACCESS_KEY", "SECRET_KEY")
# Each API's kinds of credentials are tried in this order.
_V2_KEYS = (("BEARER_TOKEN",), _IAM)
_V1_KEYS = (("AK", "SK", "ACCESS_TOKEN"), ("AK", "SK"), ("ACCESS_TOKEN",), _IAM)
_PRIVATE_KEYS = (("ACCESS_CODE",), ("AK", "SK"))
ALL_KEYS = ("BEARER_TOKEN", *_IAM, "AK", "SK", "ACCESS_TOKEN", "ACCESS_CODE")
_PATHS = ("MODEL_API_PREFIX", "CHAT_V2_API_ROUTE")
_ROUTING = ("BASE_URL", "CONSOLE_API_BASE_URL", "IAM_BASE_URL", "PROXY", *_PATHS)
_ENV_FILE = "QIANFAN_DOT_ENV_CONFIG_FILE"


@dataclass(frozen=True, slots=True)
class QianfanSettings:
    v1: bool
    url: str = field(repr=False)
    keys: dict[str, str] = field(repr=False)  # Each is listed under the setting that it came from.
    config: Any = field(repr=False)  # This is the SDK's own object, with every other key removed.


def settings_for(name: str, options: ModelOptions) -> QianfanSettings:
    shared = _shared_config()
    values = _values(shared)
    sources = {key: f"QIANFAN_{key}" for key in ALL_KEYS}
    if options.api_key is not None:
        values |= dict.fromkeys(ALL_KEYS) | {"BEARER_TOKEN": options.api_key.strip()}
        sources["BEARER_TOKEN"] = "api_key"
    elif key := os.environ.get("QIANFAN_API_KEY", "").strip():
        values["BEARER_TOKEN"], sources["BEARER_TOKEN"] = key, "QIANFAN_API_KEY"
    v1, used = _choose(name, values)
    if v1 and options.thinking:
        raise UsageError("Qianfan v1 has no thinking switch. Leave `thinking` out, or use a v2 model.")
    if shared.ENABLE_PRIVATE and (options.base_url or options.api_key):
        raise UsageError(
            "With QIANFAN_ENABLE_PRIVATE, the SDK takes no `base_url` or `api_key`. "
            "Set QIANFAN_BASE_URL and QIANFAN_ACCESS_CODE."
        )
    keys = {sources[key]: values[key] for key in used}
    values |= {key: None for key in ALL_KEYS if key not in used}

    address = "BASE_URL" if v1 else "CONSOLE_API_BASE_URL"
    if options.base_url:
        values[address] = options.base_url.strip().rstrip("/").removesuffix("/chat/completions")
    # Some of the SDK's requests go by the shared settings, whatever a model's own say.
    for found in (values, shared.dict()):
        changed = [key for key in _ROUTING if found[key] != shared.__fields__[key].default]
        check_pairing({f"QIANFAN_{key}": found[key] for key in changed}, keys.values())
    for path in _PATHS:
        if values[path][:1] not in ("", "/"):  # It would become part of the host.
            raise UsageError(f"QIANFAN_{path} must start with a slash.")
    values[address] = values[address].rstrip("/").removesuffix("/v2")
    if "AK" in used:  # By default the SDK goes on sending an expired token for up to an hour.
        values["ACCESS_TOKEN_REFRESH_MIN_INTERVAL"] = 0
    return QianfanSettings(v1, values[address], keys, shared.copy(update=values))


def _shared_config() -> Any:
    """The SDK's one global object. If it is made now, it is made without reading ./.env."""
    before = os.environ.get(_ENV_FILE)
    os.environ[_ENV_FILE] = os.devnull
    try:
        import qianfan

        return qianfan.get_config()
    finally:
        if before is None:
            del os.environ[_ENV_FILE]
        else:
            os.environ[_ENV_FILE] = before


def _values(shared: Any) -> dict[str, Any]:
    """The shared settings, and over them the environment, which may have changed since they were made."""
    values = shared.dict() | type(shared)(_env_file=None).dict(exclude_unset=True)
    values["ENABLE_PRIVATE"] = shared.ENABLE_PRIVATE
    return {name: value.strip() if isinstance(value, str) else value for name, value in values.items()}


def _choose(name: str, values: dict[str, Any]) -> tuple[bool, tuple[str, ...]]:
    """Whether to speak v1, and the credentials to use."""
    # v2 spells its models in lower case, and v1 has capitals.
    v1_name = name != name.lower() or name.startswith(ENDPOINT_PREFIX)
    choices: list[tuple[bool, tuple[str, ...]]] = [(False, keys) for keys in _V2_KEYS]
    choices += [(True, keys) for keys in _V1_KEYS]
    choices.sort(key=lambda choice: choice[0] != v1_name)
    if values["ENABLE_PRIVATE"]:
        choices = [(True, keys) for keys in (*_PRIVATE_KEYS, ())]
    elif values["NO_AUTH"]:
        return v1_name, ()
    for v1, keys in choices:
        if all(values[key] for key in keys):
            return v1, keys
    raise AuthError(
        "There is no key for qianfan-sdk. Set QIANFAN_BEARER_TOKEN (or QIANFAN_API_KEY), both "
        "QIANFAN_ACCESS_KEY and QIANFAN_SECRET_KEY, both QIANFAN_AK and QIANFAN_SK, or QIANFAN_ACCESS_TOKEN; "
        "or pass api_key= to Model."
    )
