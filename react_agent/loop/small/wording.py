"""What the wording of a message shows, in English and in Chinese."""

import re
from collections.abc import Sequence

from react_agent.loop.small.moments import is_moment
from react_agent.loop.small.sources import folded
from react_agent.support.figures import with_digits

# "Can you book it?" and 能帮我订一下吗 are requests in the form of a question.
_POLITE_REQUEST = re.compile(
    r"""
    \b (?: (?:can|could|would|will) [ ] (?:you|u) | (?:can|could) [ ] (?:we|i) [ ] please )
       \b (?P<wish> [^?.]* ) \??
  | (?: 能不能 | 能否 | 可不可以 | 能 | 可以 ) (?P<愿望> [帮给把替][^?吗。]* ) 吗? \??
  | [好行]吗 \??
    """,
    re.VERBOSE,
)
_QUESTION = re.compile(
    r"""
    \?
  | (?: ^ | [.!,] [ ] ) \W* (?: (?:and|so|hey|hi|please|pls) ,? [ ] )*
    (?: wh(?:at|o|en|ere|ich|y|ose)s? | hows? | is | are | was | were | does | did | has | any
      | (?:do|have|can|could|should|will|would) [ ] (?:i|we|you|they|he|she|the)
      | (?:tell|show|give(?=[ ]\w+[ ](?:the|his|her|their)\b)) [ ] (?:me|us) | list ) \b
  | \b how [ ] (?:many|much|long) \b
  | 吗 | 多少 | 多[大久长重高] | 几(?!乎) | 哪 | 谁 | 什么 | 啥 | 怎[么样] | 是否 | 请问
  | 告诉我 | [给发]我 (?:一下)? \W* $                   # 把电话给我
  | (\w) [不没] \1                                   # 有没有, 是不是
  | (?: 呢 | 了没有? ) \W* $
    """,
    re.VERBOSE,
)
# "Check order 7" and 查一下订单 only ask too, unless something more follows.
_READING = re.compile(
    r"""
    ^ \W* (?: (?:please|pls|just) [ ] )*
    (?: check (?![ -](?:in|out)\b) | see (?![ ]to\b) | look | find | search | show | read ) \b
  | (?<![检审排抽调]) 查[一查询下看] | ^ \W* (?:请|帮我|帮忙|麻烦)* 查 | 看[一看下]
    """,
    re.VERBOSE,
)
_SEQUEL = re.compile(r"\b(?:and|then)\b|[再并就把]|然后|顺便")
_SEVERAL = re.compile(r"\b(?:and|then|also)\b|[.;。] ?\w|[再并也]|然后|顺便|同时")
_PROHIBITION = re.compile(
    r"\b(?:don['’]?t|do not|never|no need)\b|(?<![级类性特分区识告])别(?![人的])|不要|不用|先不"
)
_PRONOUN = re.compile(r"\b(?:it|that|this|him|her|his|them|their)\b|[它他她那这]")
_BETWEEN_CLAUSES = re.compile(r"(?<=[?!;。])|[,.] |\b(?:and )?then\b|\band (?=tell|let)|然后|顺便")
_COURTESY = re.compile(r"\b(?:please|pls)\b|^\W*(?:请|麻烦|帮我|帮忙)+(?=[把给])")
_FAVOUR = re.compile(r"\W*(?:请|麻烦)?帮[我忙他她](?![算数问找看查想确核])")  # 帮忙报个修
# 把它退了, 给老王下单
_CHINESE_ORDER = re.compile(r"(?:把|给(?!我))(?!.*(?:[查看念报]|告诉|发我|给我))")
_ASKING = re.compile(
    r"\?|please (?:provide|specify|tell|confirm|give|let)|请(?:问|提供|告|确认|指定|说明)"
)
_REFUSAL = re.compile(
    r"\bi (?:can ?not|can['’]t|do(?: not|n['’]t) (?:have|know))|\bunable\b"
    r"|please (?:provide|specify)|无法|不知道|请提供|没有.{0,10}信息"
)
_ABOUT_ANOTHER = re.compile(r"(?:ok,? )?(?:and|(?:what|how) about) .{1,40}|.{1,20}呢\W*")
_FIGURE = re.compile(
    r"""
    \d | \b(?: half | double | twice | couple | dozen | all | same | rest | end | another )\b
  | \b (?:an?|next) [ ] (?: day | night | week | fortnight | month | year | hour ) | [半倍全满底俩]
    """,
    re.VERBOSE,
)
_LONGEST_MESSAGE = 1000  # characters at its end, after any document in it


def has_question(message: str) -> bool:
    """Whether a user's message asks for facts, whatever else it does."""
    text = _plain(message)
    return bool(_QUESTION.search(text) or (_READING.search(text) and not _SEQUEL.search(text)))


def asks_for_facts(message: str, verbs: Sequence[str]) -> bool:
    """Whether a user's message only asks, and does not also tell the agent to do something.

    `verbs` are those that the changing tools' names begin with.
    """
    if not has_question(message):
        return False
    text = _plain(message)
    orders = {*map(folded, verbs)}
    for clause in _BETWEEN_CLAUSES.split(text):
        words = _COURTESY.sub("", clause).strip()
        is_order = words.partition(" ")[0] in orders or _CHINESE_ORDER.match(words)
        is_favour = _FAVOUR.match(clause) and not _READING.search(clause)
        if (is_order or is_favour) and not _QUESTION.search(words):
            return False
    return True


def has_spare_figure(message: str, used: Sequence[object]) -> bool:
    """Whether a message has a number besides these values, or a word that stands for one."""
    text = with_digits(folded(message))
    copied = [folded(str(value)) for value in used if not is_moment(value)]
    for value in sorted(copied, key=len, reverse=True):
        text = re.sub(rf"(?<![\d-]){re.escape(value)}(?![\d-])", " ", text, count=1)
    return bool(_FIGURE.search(text))


def asks_back(answer: str) -> bool:
    return bool(_ASKING.search(folded(answer)))


def declines(answer: str) -> bool:
    return bool(_REFUSAL.search(folded(answer)))


def asks_the_same_again(message: str) -> bool:
    """Whether it puts the last question about something else, as in "and Tom?" or 那李四呢."""
    return bool(_ABOUT_ANOTHER.fullmatch(folded(message)))


def forbids(message: str) -> bool:
    """Whether a message tells the agent not to do something."""
    return bool(_PROHIBITION.search(_plain(message)))


def may_ask_for_several(message: str) -> bool:
    return bool(_SEVERAL.search(_plain(message)))


def refers_back(message: str) -> bool:
    return bool(_PRONOUN.search(_plain(message)))


def _plain(message: str) -> str:
    """The message's end, with each polite request as the order that it is."""
    text = folded(message[-_LONGEST_MESSAGE:])
    return _POLITE_REQUEST.sub(lambda found: found["wish"] or found["愿望"] or "", text)
