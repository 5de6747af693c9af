"""Whether an answer says that something has just been done."""

import re

from react_agent.loop.small.knowledge import Knowledge
from react_agent.loop.small.sources import folded

_CLAUSE = re.compile(r"(?:[^.,!?。;\n]|[.,](?=\w))+\??")
_DENIAL = re.compile(
    r"\b(?:not|no|nothing|never|cannot|unable|failed|already)\b|n['’]t|[不没未无]|失败"
)
_PARTICIPLE = r"(?: \w{2,}ed | sent | set | put | made | paid | given | frozen | taken | done )"
_OWN_DEED = re.compile(
    rf"""
    \b (?:i|we) (?: ['’]ve | [ ]have )? [ ] (?: (?:just|now|successfully) [ ] )?
       (?P<verb> {_PARTICIPLE} ) \b (?! [ ] (?:them[ ])? up \b )                   # I've booked
  | (?: 已经? [为帮给替] [您你] | 我已经? (?![为帮给替]) ) (?P<动词> \w{{1,2}} )    # 已为您取消
    """,
    re.VERBOSE,
)
_THING_DONE = re.compile(
    rf"""
    (?: \b (?: been | is | are | was | were | now ) [ ] (?: successfully [ ] )?    # It is booked
      | ^ \W* (?: \w+ [ ] )?                                                     # Refund issued
    ) (?P<verb> {_PARTICIPLE} ) \b
  | (?: 已经? (?:成功)? | 成功 ) (?P<动词> \w{{1,2}} ) | (?P<动作> \w{{1,2}} ) (?: 好了 | 成功 )
    """,
    re.VERBOSE,
)
# What an agent does in finding something out, or in writing its answer.
_HARMLESS = re.compile(
    r"check|look|search|used|calculat|count|compar|review|list|retriev|tried|need|locat|identifi"
    r"|verifi|determin|summari|translat|includ|convert|estimat|assum|provid|[查找计算为帮]|了解"
)
# What no agent does with words alone.
_NEEDS_TOOL = re.compile(
    r"cancel|book|sent|refund|schedul|paid|transfer|reserv|email|delet|取消|退款|预[订约]|发送|支付|删除"
)
_DONE = ("done", "set", "完成")
_STEM = 4  # letters, by which a verb is known in its other forms


def claims_change(known: Knowledge, answer: str) -> bool:
    for clause in _CLAUSE.findall(folded(answer)):
        if clause.endswith("?") or _DENIAL.search(clause):
            continue
        if any(_is_own_change(known, verb) for verb in _verbs(_OWN_DEED, clause)):
            return True
        if any(_is_unfounded(known, verb) for verb in _verbs(_THING_DONE, clause)):
            return True
    return False


def _verbs(pattern: re.Pattern[str], clause: str) -> list[str]:
    return [found[found.lastgroup or 0] for found in pattern.finditer(clause)]


def _is_own_change(known: Knowledge, verb: str) -> bool:
    return bool(_NEEDS_TOOL.match(verb) or (known.changers and not _HARMLESS.match(verb)))


def _is_unfounded(known: Knowledge, verb: str) -> bool:
    """Whether "it is booked" tells of a change, and not of what a result says."""
    stem = verb[:_STEM]
    if not known.changers or _HARMLESS.match(verb) or stem in _stated(known):
        return False
    tools = " ".join(f"{tool.name} {tool.description}" for tool in known.changers)
    if known.is_question:
        is_a_tools = stem in folded(" ".join(tool.name for tool in known.changers))
        return is_a_tools and not known.has_results and not known.history.exchanges
    is_wanted = stem in folded(f"{known.question} {tools}") or verb in _DONE
    # With no result to go by, "Refund issued" can only be about the request.
    is_about_request = not known.has_results and _shares_verb(known)
    return is_wanted or is_about_request or bool(_NEEDS_TOOL.match(verb))


def _stated(known: Knowledge) -> str:
    """The results' values. `{"refunded": true}` states its key, and `false` states nothing."""
    fields = (field for made in known.ever_made for field in made.fields)
    return folded(" ".join(each.name if each.value is True else str(each.value) for each in fields))


def _shares_verb(known: Knowledge) -> bool:
    """Whether the request has a word that a changing tool's name begins with."""
    return any(known.user_words.has(tool.name.partition("_")[0]) for tool in known.changers)
