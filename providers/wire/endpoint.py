"""A model's address and credentials, and how those are kept out of messages."""

import base64
import ipaddress
from collections.abc import Iterable, Mapping
from urllib.parse import SplitResult, parse_qsl, quote, unquote, urlsplit

from react_agent.errors import UsageError
from react_agent.providers.options import ModelOptions
from react_agent.providers.vendors.vendor import Vendor
from react_agent.support.language import either, phrase, sentences
from react_agent.support.secrets import hide, possible_secrets, secrets_in_address
from react_agent.support.text import is_web_address

_CHAT_PATH = "/chat/completions"


class Endpoint:
    """One vendor's chat address and credentials, from the options or else the environment.

    Attributes:
        origin: The scheme, the host and the port.
        url: Where a request goes. Its path or its query may hold a key.
        address: The URL in a form that is safe to show.
        key_advice: What to tell a user whose key is missing or wrong.
        key_problem: Why no request can be sent. It is empty if one can.
    """

    def __init__(self, vendor: Vendor, options: ModelOptions, environ: Mapping[str, str]) -> None:
        base, base_source = _setting(options.base_url, "base_url", vendor.url_variables, environ)
        key, key_source = _setting(options.api_key, "api_key", vendor.key_variables, environ)
        parts = _split(base or vendor.base_url, base_source)
        login = _basic_login(parts)
        if login and not options.api_key:
            key = ""  # A password in the address wins over a key in the environment.

        own_headers = options.headers or {}
        self.headers = {"content-type": "application/json"}
        if key or login:
            self.headers["authorization"] = f"Bearer {key}" if key else f"Basic {login}"
        self.headers |= {name.lower(): value for name, value in own_headers.items()}

        self._secrets: set[str] = set()
        self.conceal(key, login, *own_headers.values(), *possible_secrets(options.extra_body))
        self.conceal(*secrets_in_url(parts.geturl()))

        path = parts.path.rstrip("/").removesuffix(_CHAT_PATH) + _CHAT_PATH
        self.origin = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
        self.url = self.origin + path + (f"?{parts.query}" if parts.query else "")
        self.address = self.origin + self.redact(path)
        self.is_loopback = _is_loopback(parts.hostname or "")

        is_other_service = vendor.generic and parts.hostname != urlsplit(vendor.base_url).hostname
        self.self_hosted = vendor.self_hosted or is_other_service
        self.sends_finish_reasons = vendor.sends_finish_reasons and not is_other_service

        # A user's own client may sign requests, or have a certificate, in place of a key.
        needs_key = not (self.self_hosted or options.own_clients)
        self.key_advice = sentences(_key_advice(vendor, key, key_source), vendor.key_hint)
        self.key_problem = ""
        if not (key.isascii() and key.isprintable()):
            self.key_problem = phrase(
                "The key in {} has a character that no key has, such as a curly quote, a Chinese "
                "character or a line break. Copy the key again.",
                key_source,
            )
        elif needs_key and "authorization" not in self.headers:
            self.key_problem = phrase("There is no key for {}. {}", vendor.name, self.key_advice)

    def conceal(self, *secrets: str) -> None:
        """Keep credentials out of all later messages, such as a token that an SDK has fetched."""
        self._secrets = self._secrets | _spellings(secrets)  # Other threads may read the old set.

    def redact(self, text: str, more_secrets: Iterable[str] = ()) -> str:
        return hide(text, self._secrets | _spellings(more_secrets))


def secrets_in_url(url: str) -> list[str]:
    """Each part of a URL that could be a key, both whole and value by value."""
    parts = urlsplit(url)
    password = unquote(parts.password or parts.username or "")
    in_query = [value for _name, value in parse_qsl(parts.query)]
    return [*secrets_in_address(url), password, *in_query]


def _spellings(secrets: Iterable[str]) -> set[str]:
    """The ways in which a server may echo each secret."""
    spellings = set()
    for secret in secrets:
        without_scheme = secret.rpartition(" ")[2]  # The KEY of "Bearer KEY".
        for value in (secret, without_scheme):
            in_url = quote(value, safe="", errors="replace")
            in_json = value.replace("/", r"\/")
            spellings |= {value, in_url, in_json}
    return spellings


def _setting(
    given: str | None, option: str, variables: tuple[str, ...], environ: Mapping[str, str]
) -> tuple[str, str]:
    """A setting's value and where it came from. Even an empty option hides the environment."""
    if given is not None:
        return given.strip(), option
    for variable in variables:
        value = environ.get(variable, "").strip()
        if value:
            return value, variable
    return "", option


def _split(url: str, source: str) -> SplitResult:
    if not is_web_address(url) or not url.isprintable() or " " in url:
        # The address is not shown, as it may hold a password.
        raise UsageError(
            phrase(
                "{} must be an http:// or https:// address, like http://localhost:8000/v1.", source
            )
        )
    return urlsplit(url)


def _basic_login(parts: SplitResult) -> str:
    """The user and password in an address as Basic authentication spells them, or nothing."""
    if not (parts.username or parts.password):
        return ""
    login = unquote(f"{parts.username}:{parts.password or ''}")
    return base64.b64encode(login.encode()).decode()


def _key_advice(vendor: Vendor, key: str, source: str) -> str:
    variables = either(vendor.key_variables)
    if not key:
        return phrase("Set {}, or pass api_key= to Model.", variables)
    if source in vendor.key_variables:
        return phrase("Check the key in {}.", source)
    return phrase("Check the key given as api_key, which is used in place of {}.", variables)


def _is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return f".{host}".rstrip(".").endswith(".localhost")
    return address.is_loopback or address.is_unspecified
