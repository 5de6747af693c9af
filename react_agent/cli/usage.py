"""Tells how many requests and tokens a run used."""

from gettext import gettext as _

from react_agent.support.text import one_line
from react_agent.usage import Usage


def describe_usage(usage: Usage) -> str:
    """A line for the total. If several models were used, a line for each follows."""
    lines = [_("Used: {}").format(_requests_and_tokens(usage))]
    if len(usage.by_model) > 1:
        for model, share in usage.by_model.items():
            lines.append(f"  {one_line(model)}: {_requests_and_tokens(share)}")
    return "\n".join(lines)


def describe_tokens(total: int, cached: int) -> str:
    if cached:
        return _("{:,} tokens, {:,} of them from the server's cache").format(total, cached)
    return _("{:,} tokens").format(total)


def _requests_and_tokens(usage: Usage) -> str:
    tokens = describe_tokens(usage.total_tokens, usage.cached_tokens)
    if usage.estimated:
        tokens = _("about {}").format(tokens)
    if usage.requests == 1:
        return _("1 request, {}").format(tokens)
    return _("{} requests, {}").format(usage.requests, tokens)
