"""Whether a call found nothing."""

import re
from typing import Any

from react_agent.loop.small.data import data_of, fields_of, words_of
from react_agent.run.reading import Call
from react_agent.run.records import Observed

# The names of what a service says about its reply, as opposed to what was asked for.
_ENVELOPE = frozenset(
    words_of(
        "code status ok success error err errcode errmsg msg message detail reason hint "
        "found total count page size limit offset has more next"
    )
)
_NOTHING_FOUND = re.compile(
    r"""
    \b(?: not[ ]found | no[ ]such | unknown | invalid | error | does(?:[ ]not|n't)[ ]exist )\b
  | ^(?: no | nothing | none )\b
  | 未找到 | 未查到 | [没沒]有?[找查]到 | [找查]不到 | 不存在 | 查无 | 无此 | ^(?: 没有 | 暂?无 )
    """,
    re.VERBOSE | re.IGNORECASE,
)
_LONGEST_MESSAGE = 200  # characters; a longer text is a finding, whatever words it has


def is_miss(call: Call, result: Observed) -> bool:
    """It is if it failed, or if only an envelope and the call's own values came back."""
    if result.outcome != "ok":
        return result.outcome == "error"
    data = data_of(result.text)
    if isinstance(data, str):
        return not data.strip() or says_nothing_found(data)
    asked = [field.value for field in fields_of(call.args)]
    in_envelope = []
    for field in fields_of(data):
        if field.value in asked:
            continue
        if not (field.name and _ENVELOPE.issuperset(words_of(field.name))):
            return False
        in_envelope.append(field.value)
    # {"status": "shipped"} and {"count": 3} are findings.
    return _has_empty_part(data) or any(map(says_nothing_found, in_envelope))


def has_failed(result: Observed) -> bool:
    """Whether a call did not go through. A service may say so in an ordinary result."""
    data = data_of(result.text) if result.outcome == "ok" else None
    if not isinstance(data, dict):
        return result.outcome != "ok"
    return data.get("ok") is False or data.get("success") is False or bool(data.get("error"))


def says_nothing_found(value: Any) -> bool:
    is_message = isinstance(value, str) and len(value) <= _LONGEST_MESSAGE
    return is_message and bool(_NOTHING_FOUND.search(value))


def _has_empty_part(data: Any) -> bool:
    if isinstance(data, dict) and data:
        return any(map(_has_empty_part, data.values()))
    return data in (None, [], {})
