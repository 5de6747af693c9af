"""A web service and its settings, which are read at each use."""

import os
from dataclasses import dataclass
from urllib.parse import quote, quote_plus


def setting(variable: str) -> str:
    return os.environ.get(variable, "").strip()


@dataclass(frozen=True)
class Service:
    name: str
    default_url: str
    url_variable: str
    key_variable: str = ""
    key_parameter: str = ""  # where in the query the key goes, if it is not a bearer token
    unreachable: tuple[str, str] = ("", "")  # advice in English and in Chinese
    language: str = "en"  # for an address that holds {language}

    @property
    def url(self) -> str:
        return (setting(self.url_variable) or self.default_url).replace("{language}", self.language)

    @property
    def key(self) -> str:
        return setting(self.key_variable) if self.key_variable else ""

    @property
    def key_spellings(self) -> tuple[str, ...]:
        """The key in each form that a server may echo it."""
        return self.key, quote(self.key, safe=""), quote_plus(self.key)
