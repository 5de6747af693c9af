"""Tells a model that its vendor has retired from one whose name is mistyped."""

import re

from react_agent.providers.vendors.vendor import Vendor, name_matches
from react_agent.providers.wire.failures import ReportedFailure
from react_agent.support.language import phrase

_GONE = r"retired|deprecated|decommissioned|discontinued|sunset(ted)?|offline"
_GONE_CODE = rf"model(is)?({_GONE})|({_GONE})model"
# The words must all be in one clause.
_MODEL_IS_GONE = re.compile(
    rf"""
    (?<!\bfor\ this\ ) (?<!\bwith\ this\ )      # Not: For this model seed is deprecated
    (\bmodel\b|模型)                            # The model
    (?P<between> ((?!\.\s)[^,;，；。]){{0,100}}? )  # you asked for has been
    (
        \b({_GONE}|shut\ down|removed)\b        # retired
      | no\ longer\ (available|served|supported|offered|provided|exists|in\ service)
      | end.of.life
      | 下线|下架|停用|停服|弃用|废弃|退役|停止服务|不再(提供服务|可用)
    )
    | \b({_GONE})\ model\b                      # ernie-4.0 is a retired model
    """,
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
# Between "model" and "retired", these words show that the message says something else.
_SAYS_OTHERWISE = re.compile(
    r"""
      param|field|argument|option|feature|参数|字段|功能  # The model parameter stop is deprecated
    | ^['’]s | ^\s*的                                   # This model's stop is deprecated
    | \b(or|may|might|not)\b | 或|可能                  # The model does not exist or is retired
    | \b(will|to\ be)\b | 将                            # The model will be retired in May
    | temporar|currently|暂|临时                        # The model is temporarily offline
    """,
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)


def is_retired(failure: ReportedFailure, vendor: Vendor, model: str) -> bool:
    """Whether the server says so, or denies having a model that is known to be retired."""
    if failure.unreadable or failure.param not in ("", "model"):
        return False
    if failure.status == 410 or failure.has_code(_GONE_CODE) or _says_retired(failure, model):
        return True
    return failure.denies_model and _what_became_of(model, vendor) is not None


def retirement_advice(vendor: Vendor, model: str) -> str:
    cause = _what_became_of(model, vendor) or phrase("That model is retired.")
    if vendor.successor and vendor.successor != model:
        return phrase(
            "{} Name a current model, such as {}:{}.", cause, vendor.name, vendor.successor
        )
    return phrase(
        "{} Name a model from the service's current list, as in {}:MODEL.", cause, vendor.name
    )


def _what_became_of(model: str, vendor: Vendor) -> str | None:
    fates = (fate for names, fate in vendor.retired.items() if name_matches(names, model))
    return next(fates, None)


def _says_retired(failure: ReportedFailure, model: str) -> bool:
    # The model's name can stand for the word "model", and must not be searched for other words.
    name = rf"(?<![\w-]){re.escape(model)}(?![\w-])"
    message = re.sub(name, "model", failure.message[:2000], flags=re.IGNORECASE | re.ASCII)
    if failure.status >= 500 and re.search(r"offline|下线", message, re.IGNORECASE):
        return False  # A server that is in trouble uses this word for an outage.
    claims = _MODEL_IS_GONE.finditer(message)
    return any(not _SAYS_OTHERWISE.search(claim["between"] or "") for claim in claims)
