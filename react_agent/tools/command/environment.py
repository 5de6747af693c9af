"""Which environment variables are kept from a command."""

import re

from react_agent.support.secrets import is_secret_name

_SECRET_VALUE = re.compile(
    r"://[^/\s]+@|[?&;][\w-]*(key|token|secret|password|pwd|sig|signature)="  # in an address
    r"|^\s*(sk-|tvly-|bce-v3/|bearer )\S{8}|PRIVATE KEY-----",
    re.IGNORECASE,
)
# These only sound secret, and ssh and git fail without them.
_HARMLESS_NAME = re.compile(r"SSH_AUTH_SOCK|GIT_CONFIG_KEY_\d+")


def is_withheld(name: str, value: str) -> bool:
    """Whether a variable looks secret, or is a setting of a vendor's SDK."""
    if _HARMLESS_NAME.fullmatch(name):
        return False
    is_sdk_setting = name.upper().startswith(("QIANFAN_", "DASHSCOPE_"))
    return is_sdk_setting or is_secret_name(name) or bool(_SECRET_VALUE.search(value))
