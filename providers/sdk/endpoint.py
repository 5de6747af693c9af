"""Describes where an SDK sends its requests, for messages."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

from react_agent.errors import AuthError, UsageError
from react_agent.providers.options import ModelOptions
from react_agent.providers.vendors.vendor import Vendor
from react_agent.providers.wire.endpoint import Endpoint

_SECRET_IN_URL = re.compile(r"\b(access_token|client_id|client_secret)=[^&\s'\")]*")


class SdkEndpoint(Endpoint):
    """`keys` are the credentials in use, each under the name of the setting that it came from."""

    def __init__(
        self, vendor: Vendor, options: ModelOptions, url: str, keys: Mapping[str, str]
    ) -> None:
        super().__init__(vendor, replace(options, api_key=""), {vendor.url_variables[0]: url})
        if re.search(r"[@?#]", url):
            raise UsageError(f"{vendor.name} cannot use a base URL that has a password or a query.")
        for name, key in keys.items():
            if not re.fullmatch(r"[ -~]+", key):
                raise AuthError(
                    f"The key in {name} has a character that no key has. Copy the key again."
                )
        self.conceal(*keys.values())
        self.address = self.redact(url)
        self.key_advice = f"Check {' and '.join(keys) or 'the keys'}. {vendor.key_hint}".rstrip()

    def redact(self, text: str, more_secrets: Iterable[str] = ()) -> str:
        return super().redact(_SECRET_IN_URL.sub(r"\1=***", text), more_secrets)
