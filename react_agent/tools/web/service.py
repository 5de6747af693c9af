"""A web service, and the environment variables that configure it."""

import os
from dataclasses import dataclass


def setting(variable: str) -> str:
    return os.environ.get(variable, "").strip()


@dataclass(frozen=True, kw_only=True)
class Service:
    """Its settings are read at each use."""

    name: str
    default_url: str
    url_variable: str
    key_variable: str = ""
    key_parameter: str = ""  # where in the query the key goes, if it is not a bearer token
    contact_variable: str = ""  # for a service that allows more to a client that gives a contact
    advice_if_unreachable: str = ""
    language: str = "en"  # for an address that holds {language}

    @property
    def url(self) -> str:
        return (setting(self.url_variable) or self.default_url).replace("{language}", self.language)

    @property
    def key(self) -> str:
        return setting(self.key_variable)
