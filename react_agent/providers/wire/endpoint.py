"""A model's address and credentials, and how the credentials are kept out of messages."""

import base64
import re
from collections.abc import Mapping
from urllib.parse import SplitResult, parse_qsl, quote, unquote, urlsplit

from react_agent.errors import AuthError, UsageError
from react_agent.providers.options import ModelOptions
from react_agent.providers.vendors.vendor import Vendor
from react_agent.support.secrets import hide

_PATH = "/chat/completions"


class Endpoint:
    """One vendor's chat address and credentials, from the options or else the environment."""

    def __init__(self, vendor: Vendor, options: ModelOptions, environ: Mapping[str, str]) -> None:
        self._vendor = vendor
        self._headers = dict(options.headers or {})
        base, base_source = _setting(options.base_url, "base_url", vendor.url_variables, environ)
        self._key, self._key_source = _setting(options.api_key, "api_key", vendor.key_variables, environ)
        parts = _split(base or vendor.base_url, base_source)
        login = unquote(f"{parts.username}:{parts.password or ''}")
        self._login = base64.b64encode(login.encode()).decode() if parts.username or parts.password else ""
        if self._login and not options.api_key:
            self._key = ""  # A password in the address wins over a key in the environment.
        self._secrets = _secrets(parts, [self._key, self._login, *self._headers.values()])

        self.host = parts.hostname or ""
        self.origin = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
        path = parts.path.rstrip("/").removesuffix(_PATH) + _PATH
        self.url = self.origin + path + (f"?{parts.query}" if parts.query else "")
        self.address = self.origin + self.redact(path)  # Unlike the URL, this is safe to show.
        other_service = vendor.generic and self.host != urlsplit(vendor.base_url).hostname
        self.self_hosted = vendor.self_hosted or other_service
        self.sends_finish_reasons = vendor.sends_finish_reasons and not other_service

    @property
    def has_credentials(self) -> bool:
        if self._key:
            return re.fullmatch(r"[ -~]+", self._key) is not None
        return self.self_hosted or bool(self._login) or "authorization" in map(str.lower, self._headers)

    def credentials_error(self) -> AuthError:
        if self._key:
            return AuthError(
                f"The key in {self._key_source} has a character that no key has, such as a curly quote, "
                "a Chinese character or a line break. Copy the key again."
            )
        return AuthError(f"There is no key for {self._vendor.name}. {self.key_advice}")

    @property
    def key_advice(self) -> str:
        variables = " or ".join(self._vendor.key_variables)
        if not self._key:
            advice = f"Set {variables}, or pass api_key= to Model."
        elif self._key_source in self._vendor.key_variables:
            advice = f"Check the key in {self._key_source}."
        else:
            advice = f"Check the key given as api_key, which is used in place of {variables}."
        return f"{advice} {self._vendor.key_hint}".rstrip()

    def headers(self) -> dict[str, str]:
        headers = {"content-type": "application/json", "user-agent": "react-agent"}
        if self._key or self._login:
            headers["authorization"] = f"Bearer {self._key}" if self._key else f"Basic {self._login}"
        return headers | {name.lower(): value for name, value in self._headers.items()}

    def conceal(self, *secrets: str) -> None:
        """Keep more credentials out of messages, such as a token that was fetched with the key."""
        self._secrets = self._secrets | _secrets(urlsplit(self.origin), list(secrets))

    def redact(self, text: str) -> str:
        return hide(text, self._secrets)


def _setting(
    given: str | None, option: str, variables: tuple[str, ...], environ: Mapping[str, str]
) -> tuple[str, str]:
    """A setting's value and the name it came under. An option, even an empty one, hides the environment."""
    if given is not None:
        return given.strip(), option
    for variable in variables:
        if value := environ.get(variable, "").strip():
            return value, variable
    return "", option


def _split(url: str, source: str) -> SplitResult:
    try:
        parts = urlsplit(url)
        host = (parts.hostname or "").encode("idna")
        usable = parts.scheme in ("http", "https") and host != b"" and parts.port != 0
    except ValueError:
        usable = False
    if not usable or not url.isprintable() or " " in url:
        # The address is not shown, as it may hold a password.
        raise UsageError(f"{source} must be an http:// or https:// address, like http://localhost:8000/v1.")
    return parts


def _secrets(parts: SplitResult, known: list[str]) -> set[str]:
    """Everything that may be a credential, in each spelling that a server may echo."""
    values = [*known, *(value.rpartition(" ")[2] for value in known), parts.query]
    values += [unquote(parts.password or parts.username or ""), *dict(parse_qsl(parts.query)).values()]
    return {
        spelling
        for value in values
        for spelling in (value, quote(value, safe="", errors="replace"), value.replace("/", r"\/"))
    }
