"""Reads what a server says when it fails, and decides what kind of failure that is."""

import json
import math
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from typing import Any

from react_agent import errors
from react_agent.errors import ServiceError

MAX_ERROR_BYTES = 64 * 1024  # No more than this is read of what a server says about a failure.

_UNKNOWN_MODEL = r"invalidmodel|modelnot(found|exist)"
# These match codes and types in lower case, with no punctuation. The first that matches decides.
# The numbers are Qianfan v1's.
_CODES: dict[type[ServiceError], str] = {
    errors.ContentFilterError: r"""
        unsafe | contentfilter | contentpolicy | datainspection | sensitivecontent
    """,
    errors.ContextError: r"""
        (characters|tokens)toolong | contextlengthexceeded | exceedcontextsize | ^336(007|103)$
    """,
    errors.QuotaError: r"""
        overdue | arrearage | insufficient(user)?(quota|balance) | exceededcurrentquota
        | billing | freetier | ^(17|19)$
    """,
    errors.RateLimitError: r"""
        ratelimit | throttling | toomanyrequests | limitrequests | ^(4|18|33650[12])$
    """,
    errors.AuthError: r"""
        invalid(apikey|iamtoken|appid|authentication) | authenticationerror
        | ^(6|13|14|110|111|336004)$
    """,
    errors.RequestError: rf"{_UNKNOWN_MODEL} | ^(3|100|336(00[12356]|10[145]))$",
}
_SPENT_OR_THROTTLED = r"(insufficient|allocation)quota"
_BAD_REQUEST = r"invalid(request|parameter|argument|messages)|badrequest|malformed|unsupported"

# These match messages.
_TOO_LONG = r"""(?x)
      maximum\ context\ length
    | context\ (length|size|window) .{0,40} exceed     # Context size has been exceeded
    | exceed .{0,60} context\ (length|size|window)     # Your input exceeds the context window
    | exceed\ max\ message\ tokens | exceeded\ model\ token\ limit
    | trying\ to\ keep\ the\ first                     # LM Studio: ... 9000 tokens
    | range\ of\ input\ length                         # DashScope: ... should be [1, 30720]
    | (prompt|input|messages?)\ (is\ |are\ )?too\ long
    | (prompt|input|message) .{0,30} exceed .{0,30} (length|limit|tokens)
    | longer\ than\ the\ (maximum\ model|(model's\ )?context)\ length
    | max\ length\ of | max(imum)?\ input\ (length|characters|tokens)
    | (prompt|input)\ (characters?|tokens?|length)\ limit(\ is|:)?\ \d  # input token limit is 5120
    | (prompt|输入|上下文) .{0,8} (超长|过长|超过|超出)  # Prompt 超长
"""
_UNPAID = r"insufficient (account )?balance|balance is insufficient|余额不足|欠费"
_NOT_ACTIVATED = r"not activated|eligible for using the model|未开通"
_MODERATED = (
    r"content exists risk|inappropriate content|considered high risk|new_sensitive|敏感内容"
)

_STATUSES: dict[type[ServiceError], tuple[int, ...]] = {
    errors.AuthError: (401, 403),
    errors.QuotaError: (402,),
    errors.UnavailableError: (408, 409, 425),
    errors.ContextError: (413,),
    errors.RateLimitError: (429,),
    errors.ContentFilterError: (451,),
    errors.RequestError: (501,),
}
# Validators quote the whole request after their message. That is cut off, as it names every field.
_ECHOED_REQUEST = re.compile(r"""(, )?['"]input['"]: ?(\{|\[\{)""")
_SUCCESS = (None, "", 0, "0", 200, "200")


@dataclass
class ReportedFailure(Exception):
    """A failure in the server's own words. It may echo a key, so it never leaves the transport."""

    message: str
    status: int = 200
    codes: tuple[str, ...] = ()  # The most exact code comes first.
    param: str = ""
    unreadable: bool = False  # Whether the message is whatever came in place of a reply.

    def kind(self, vendor_codes: Mapping[type[ServiceError], str]) -> type[ServiceError]:
        if self.unreadable:
            return errors.UnavailableError
        # Under HTTP 200 the failure came inside a stream, and its own status is not known.
        may_be_throttled = self.status in (200, 429)
        if self.has_code(_SPENT_OR_THROTTLED) and not may_be_throttled:
            return errors.QuotaError
        by_code = self._kind_by_code(vendor_codes)
        if by_code and by_code is not errors.RequestError:
            return by_code
        # A bad request's wording may say more than its code.
        return self._kind_by_wording() or by_code or self._kind_by_status()

    def _kind_by_code(
        self, vendor_codes: Mapping[type[ServiceError], str]
    ) -> type[ServiceError] | None:
        for kind, pattern in vendor_codes.items():
            if any(re.fullmatch(pattern, code) for code in self.codes):
                return kind
        for kind, pattern in _CODES.items():
            if self.has_code(pattern):
                return kind
        return None

    def _kind_by_wording(self) -> type[ServiceError] | None:
        if self._says(_UNPAID):
            return errors.QuotaError
        if self.status not in (401, 429) and self._says(_TOO_LONG):
            return errors.ContextError
        if self._says(_MODERATED):
            return errors.ContentFilterError
        if self.needs_activation:
            return errors.RequestError
        return None

    def _kind_by_status(self) -> type[ServiceError]:
        for kind, statuses in _STATUSES.items():
            if self.status in statuses:
                return kind
        if 300 <= self.status < 500 or (self.status < 300 and self.has_code(_BAD_REQUEST)):
            return errors.RequestError
        return errors.UnavailableError

    @property
    def needs_activation(self) -> bool:
        """Whether the key is good, but the account has not turned this model or service on."""
        if self.has_code(r"unpurchased|(model|service)notopen"):
            return True
        return self.status in (403, 404) and self._says(_NOT_ACTIVATED)

    @property
    def denies_model(self) -> bool:
        """Whether the server says that it has no such model for this account."""
        return (
            self.status == 404
            or self.has_code(rf"{_UNKNOWN_MODEL}|accessdenied")
            or self._says(r"model.{0,80}not (exist|found)|模型.{0,80}不存在")
        )

    def has_code(self, pattern: str) -> bool:
        """Search the codes, in lower case and with their punctuation removed."""
        bare_codes = (re.sub(r"[\W_]", "", code.lower()) for code in self.codes)
        return any(re.search(pattern, code, re.VERBOSE) for code in bare_codes)

    def _says(self, pattern: str) -> bool:
        return re.search(pattern, self.message[:2000], re.IGNORECASE) is not None


def is_error(frame: Mapping[str, Any]) -> bool:
    """Whether a frame that came under HTTP 200 reports a failure."""
    minimax = frame.get("base_resp")
    return bool(
        frame.get("error")
        or frame.get("error_code") not in _SUCCESS
        or (frame.get("code") not in _SUCCESS and not frame.get("choices"))
        or frame.get("object") == "error"
        or (isinstance(minimax, dict) and minimax.get("status_code"))
    )


def failure_in(frame: Mapping[str, Any], status: int) -> ReportedFailure:
    inner = frame.get("error") or frame.get("base_resp")
    fields = {**frame, **inner} if isinstance(inner, dict) else frame
    codes = [fields.get(name) for name in ("code", "error_code", "status_code", "type")]
    statuses = [int(str(code)) for code in codes if re.fullmatch(r"[45]\d\d", str(code))]
    if status < 300 and statuses:
        status = statuses[0]
    names = ("message", "error_msg", "status_msg", "msg", "detail", "error_description", "error")
    message = next((fields[name] for name in names if fields.get(name)), frame)
    text = message if isinstance(message, str) else json.dumps(message, ensure_ascii=False)
    numbered = re.search(r"\((\d{4})\)$", text)  # MiniMax gives its exact code only here.
    if numbered:
        codes.insert(0, numbered[1])
    return ReportedFailure(
        _ECHOED_REQUEST.split(text, maxsplit=1)[0],
        status=status,
        codes=tuple(str(code) for code in codes if code),
        param=str(fields.get("param") or ""),
    )


def failure_in_body(body: bytes, status: int) -> ReportedFailure:
    """Read an HTTP error's body, which may be JSON, JSON framed as an event, or anything else."""
    text = body.decode(errors="replace")
    framed = re.search(r"^data:(.*)", text, re.MULTILINE)
    try:
        value = json.loads(framed[1] if framed else text.removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        value = None
    if isinstance(value, list) and value:
        value = value[0]
    return failure_in(value, status) if isinstance(value, dict) else ReportedFailure(text, status)


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that the server asks us to wait."""
    for name, scale in (("retry-after-ms", 1000), ("retry-after", 1)):
        value = headers.get(name, "").strip()
        try:
            date = parsedate_tz(value)
            seconds = mktime_tz(date) - time.time() if date else float(value) / scale
        except (ValueError, OverflowError):
            continue
        if math.isfinite(seconds):
            return max(seconds, 0)
    return None
