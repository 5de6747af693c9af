"""Checks the address and the keys that an SDK has found for itself."""

import io
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from react_agent.errors import AuthError, UsageError
from react_agent.providers.options import ModelOptions
from react_agent.providers.vendors.vendor import Vendor
from react_agent.providers.wire.endpoint import Endpoint
from react_agent.support.files import read_settings

_SECRET_IN_URL = re.compile(r"\b(access_token|client_id|client_secret)=[^&\s'\")]*")


class SdkEndpoint(Endpoint):
    """Describes where an SDK goes, for messages. `keys` are the credentials in use, by their source."""

    def __init__(self, vendor: Vendor, options: ModelOptions, url: str, keys: Mapping[str, str]) -> None:
        source = vendor.url_variables[0]
        super().__init__(vendor, replace(options, api_key=""), {source: url})
        if re.search(r"[@?#]", url):
            raise UsageError(f"{vendor.name} cannot use a base URL that has a password or a query.")
        for name, key in keys.items():
            if not re.fullmatch(r"[ -~]+", key):
                raise AuthError(f"The key in {name} has a character that no key has. Copy the key again.")
        self.conceal(*keys.values())
        self.address = self.redact(url)
        self._sources = " and ".join(keys)

    @property
    def key_advice(self) -> str:
        return f"Check {self._sources or 'the keys'}. {self._vendor.key_hint}".rstrip()

    def redact(self, text: str) -> str:
        return super().redact(_SECRET_IN_URL.sub(r"\1=***", text))


def check_pairing(routing: Mapping[str, str | None], keys: Iterable[str]) -> None:
    """Refuse to send a key to an address from ./.env, unless the key is from that file too.

    The command, or the program's own use of an SDK, may have loaded the file into the environment.
    """
    from dotenv import dotenv_values

    path = Path(".env")
    try:
        text = read_settings(path) if path.is_file() else ""
    except (OSError, UsageError):
        return  # Nothing else can have read the file either.
    expanded = dotenv_values(stream=io.StringIO(text))
    written = dotenv_values(stream=io.StringIO(text), interpolate=False)
    if {(value or "").strip() for value in written.values()}.issuperset(keys):
        return
    for name, value in routing.items():
        if value and value in [(found.get(name) or "").strip() for found in (expanded, written)]:
            raise UsageError(
                f"{name} comes from .env, and would decide where a key from outside that file is sent. "
                "Put both in .env, or both in the environment."
            )
