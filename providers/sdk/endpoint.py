"""Describes where an SDK sends its requests, for messages."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

from react_agent.errors import AuthError, UsageError
from react_agent.providers.options import ModelOptions
from react_agent.providers.vendors.vendor import Vendor
from react_agent.providers.wire.endpoint import Endpoint
from react_agent.support.language import phrase, sentences

_SECRET_IN_URL = re.compile(r"\b(access_token|client_id|client_secret)=[^&\s'\")]*")


class SdkEndpoint(Endpoint):
    """`keys` are the credentials in use, each under the name of the setting that it came from."""

    def __init__(
        self, vendor: Vendor, options: ModelOptions, url: str, keys: Mapping[str, str]
    ) -> None:
        super().__init__(vendor, replace(options, api_key=""), {vendor.url_variables[0]: url})
        if re.search(r"[@?#]", url):
            raise UsageError(
                phrase("{} cannot use a base URL that has a password or a query.", vendor.name)
            )
        for name, key in keys.items():
            if not re.fullmatch(r"[ -~]+", key):
                raise AuthError(
                    phrase(
                        "The key in {} has a character that no key has. Copy the key again.", name
                    )
                )
        self.conceal(*keys.values())
        self.address = self.redact(url)
        advice = phrase("Check {}.", " and ".join(keys) or phrase("the keys"))
        self.key_advice = sentences(advice, vendor.key_hint)

    def redact(self, text: str, more_secrets: Iterable[str] = ()) -> str:
        return super().redact(_SECRET_IN_URL.sub(r"\1=***", text), more_secrets)
