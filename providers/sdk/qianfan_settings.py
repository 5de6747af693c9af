"""Chooses which of Qianfan's APIs a model speaks, at which address and with which credentials."""

import os
from typing import Any, NamedTuple

from react_agent.errors import AuthError, UsageError
from react_agent.providers.key_scope import check_pairing
from react_agent.providers.options import ModelOptions
from react_agent.support.language import phrase

ENDPOINT_PREFIX = "endpoint/"

_IAM = ("ACCESS_KEY", "SECRET_KEY")
# Each API's kinds of credentials are tried in this order.
_V2_KEYS = (("BEARER_TOKEN",), _IAM)
_V1_KEYS = (("AK", "SK", "ACCESS_TOKEN"), ("AK", "SK"), ("ACCESS_TOKEN",), _IAM)
_PRIVATE_KEYS = (("ACCESS_CODE",), ("AK", "SK"), ())
_ALL_KEYS = ("BEARER_TOKEN", *_IAM, "AK", "SK", "ACCESS_TOKEN", "ACCESS_CODE")
_PATHS = ("MODEL_API_PREFIX", "CHAT_V2_API_ROUTE")
_ROUTING = ("BASE_URL", "CONSOLE_API_BASE_URL", "IAM_BASE_URL", "PROXY", *_PATHS)
_ENV_FILE = "QIANFAN_DOT_ENV_CONFIG_FILE"


class Settings(NamedTuple):
    is_v1: bool
    url: str
    keys: dict[str, str]  # Each is under the name of the setting that it came from.
    config: Any  # The SDK's own settings, with no key but those.


def settings_for(name: str, options: ModelOptions) -> Settings:
    shared = _shared_config()
    values = _current_values(shared)
    origins = {key: f"QIANFAN_{key}" for key in _ALL_KEYS}
    api_key = os.environ.get("QIANFAN_API_KEY", "").strip()
    if options.api_key is not None:
        values |= dict.fromkeys(_ALL_KEYS) | {"BEARER_TOKEN": options.api_key.strip()}
        origins["BEARER_TOKEN"] = "api_key"
    elif api_key:
        values["BEARER_TOKEN"] = api_key
        origins["BEARER_TOKEN"] = "QIANFAN_API_KEY"

    is_v1, used = _choose_api(name, values)
    _check_options(options, is_v1=is_v1, is_private=shared.ENABLE_PRIVATE)
    keys = {origins[key]: values[key] for key in used}
    values |= {key: None for key in _ALL_KEYS if key not in used}
    if "AK" in used:  # By default the SDK goes on sending an expired token for up to an hour.
        values["ACCESS_TOKEN_REFRESH_MIN_INTERVAL"] = 0

    address = "BASE_URL" if is_v1 else "CONSOLE_API_BASE_URL"
    if options.base_url:
        values[address] = options.base_url.strip().rstrip("/").removesuffix("/chat/completions")
    _check_routing(values, shared, keys)
    values[address] = values[address].rstrip("/").removesuffix("/v2")
    return Settings(is_v1=is_v1, url=values[address], keys=keys, config=shared.copy(update=values))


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


def _current_values(shared: Any) -> dict[str, Any]:
    """The shared settings, with whatever the environment has gained since they were made."""
    from_environment = type(shared)(_env_file=None).dict(exclude_unset=True)
    values = {
        key: value.strip() if isinstance(value, str) else value
        for key, value in (shared.dict() | from_environment).items()
    }
    values["ENABLE_PRIVATE"] = shared.ENABLE_PRIVATE  # The SDK fixes this when it loads.
    return values


def _choose_api(name: str, values: dict[str, Any]) -> tuple[bool, tuple[str, ...]]:
    """Whether to speak v1, and the names of the credentials to use."""
    # v2 spells its models in lower case, and v1 has capitals.
    has_v1_name = name != name.lower() or name.startswith(ENDPOINT_PREFIX)
    choices: list[tuple[bool, tuple[str, ...]]]
    if values["ENABLE_PRIVATE"]:
        choices = [(True, keys) for keys in _PRIVATE_KEYS]
    elif values["NO_AUTH"]:
        choices = [(has_v1_name, ())]
    else:
        v1 = [(True, keys) for keys in _V1_KEYS]
        v2 = [(False, keys) for keys in _V2_KEYS]
        choices = [*v1, *v2] if has_v1_name else [*v2, *v1]
    for is_v1, keys in choices:
        if all(values[key] for key in keys):
            return is_v1, keys
    raise AuthError(
        "There is no key for qianfan-sdk. Set QIANFAN_BEARER_TOKEN (or QIANFAN_API_KEY), both "
        "QIANFAN_ACCESS_KEY and QIANFAN_SECRET_KEY, both QIANFAN_AK and QIANFAN_SK, or "
        "QIANFAN_ACCESS_TOKEN; or pass api_key= to Model."
    )


def _check_options(options: ModelOptions, *, is_v1: bool, is_private: bool) -> None:
    if is_v1 and options.thinking:
        raise UsageError(
            "Qianfan v1 has no thinking switch. Leave `thinking` out, or use a v2 model."
        )
    if is_private and (options.base_url or options.api_key):
        raise UsageError(
            "With QIANFAN_ENABLE_PRIVATE, the SDK takes no `base_url` or `api_key`. "
            "Set QIANFAN_BASE_URL and QIANFAN_ACCESS_CODE."
        )


def _check_routing(values: dict[str, Any], shared: Any, keys: dict[str, str]) -> None:
    """Refuse settings that would send the keys somewhere that the user did not choose."""
    # Some of the SDK's requests go by the shared settings, whatever a model's own say.
    for settings in (values, shared.dict()):
        changed = [key for key in _ROUTING if settings[key] != shared.__fields__[key].default]
        check_pairing({f"QIANFAN_{key}": settings[key] for key in changed}, keys.values())
    for path in _PATHS:
        if values[path] and not values[path].startswith("/"):  # It would become part of the host.
            raise UsageError(phrase("QIANFAN_{} must start with a slash.", path))
