"""When an answer is taken back, and what is drawn in its place."""

from react_agent.loop.small import lookups, moments, wording
from react_agent.loop.small.claims import claims_change
from react_agent.loop.small.data import data_of, fields_of, is_id, is_number, lengths_in
from react_agent.loop.small.knowledge import Knowledge
from react_agent.loop.small.redraw import Draft, Redraw, answer, look
from react_agent.loop.small.sources import Sources, folded
from react_agent.protocols.choice import Choice, Offer
from react_agent.support.figures import numbers_in
from react_agent.toolkit.roles import is_calculator

_LONGEST_CHAIN = 2  # calls, after which no answer is taken for an early one
_MOST_TOLD = 5  # figures, in a thought that is put in the model's mouth
# This draw is as free as the first was. It urges nothing, and only starts from a true thought.
_AFRESH = Choice(cue="not_yet")


def false_claim(known: Knowledge, draft: Draft) -> Redraw | None:
    """An answer may say that something was done only if a call did it."""
    if _may_have_changed(known) or not claims_change(known, draft.facts):
        return None
    draws = [_AFRESH] if _is_request_open(known) else []
    return Redraw("false_claim", [*draws, answer("unchanged")], can_stand=False)


def made_up_number(known: Knowledge, draft: Draft) -> Redraw | None:
    """A number in an answer must have a source, unless it may be common knowledge."""
    if not (_could_guess(known) and known.all_told.made_up_numbers(draft.facts)):
        return None
    sums = [Offer(tool.name) for tool in known.lookups if is_calculator(tool)]
    if not known.has_results:
        return Redraw("made_up_number", look([*lookups.relevant(known), *sums], "work"))
    draws = [*look([*lookups.following(known), *sums], "work"), answer("exact")]
    return Redraw("made_up_number", draws, can_stand=False)


def miscopied_figure(known: Knowledge, draft: Draft) -> Redraw | None:
    """The answer has none of the results' figures, and has another that comes from nowhere."""
    if any(_can_be_counted(each.result.text) for each in known.made):
        return None
    values = (field.value for each in known.made for field in each.fields if not is_id(field.name))
    figures = [value for value in values if is_number(value) and not known.user_words.has(value)]
    if not figures or any(map(Sources(draft.facts).has, figures)):
        return None
    if not known.sources.unknown_numbers(draft.facts):
        return None
    return Redraw("made_up_number", [answer("copy", ", ".join(map(str, figures[-_MOST_TOLD:])))])


def tools_not_searched(known: Knowledge, draft: Draft) -> Redraw | None:
    """The model turns the user down, and most of the tools are ones that it has not seen."""
    if not (known.finder and wording.declines(draft.facts)):
        return None
    called = {call.tool for move in known.moves for call in move.reading.calls}
    if known.finder.name in called:
        return None
    return Redraw("early_answer", look([Offer(known.finder.name)]))


def nothing_tried(known: Knowledge, draft: Draft) -> Redraw | None:
    """The model turns a question down, or follows one up, without looking."""
    if known.made:
        return None
    said = f"{draft.reading.thought} {draft.facts}"
    named = [tool for tool in known.lookups if "_" in tool.name and tool.name in said]
    is_evasion = wording.asks_back(draft.facts) or wording.declines(draft.facts)
    if named:
        offers = lookups.from_question(known, named)
    elif (is_evasion and known.is_question) or _is_follow_up(known):
        offers = lookups.relevant(known)
    else:
        return None
    return Redraw("early_answer", look(offers)) if offers else None


def stops_short(known: Knowledge, draft: Draft) -> Redraw | None:
    """The answer tells nothing from the results, and there is more to look up."""
    offers = lookups.after_miss(known)
    if not offers and known.is_question and 0 < len(known.made) <= _LONGEST_CHAIN:
        offers = [] if _tells_something(known, draft.facts) else lookups.following(known)
    return Redraw("early_answer", look(offers)) if offers else None


def gives_up_midway(known: Knowledge, draft: Draft) -> Redraw | None:
    """The model says that it lacks something, and a result has led to a lookup not yet made."""
    is_refusal = draft.lacks_something and wording.declines(draft.facts)
    if not (is_refusal and known.is_question and len(known.made) <= 2 * _LONGEST_CHAIN):
        return None
    offers = lookups.not_followed(known)
    return Redraw("early_answer", look(offers)) if offers else None


def passed_on(known: Knowledge, draft: Draft) -> Redraw | None:
    """The model tells the user to use a tool that it has itself."""
    is_named = any("_" in tool.name and tool.name in draft.facts for tool in known.changers)
    return Redraw("early_answer", [_AFRESH]) if is_named and _is_request_open(known) else None


def gives_up_early(known: Knowledge, draft: Draft) -> Redraw | None:
    """The model stops short of a `get_…` that speaks of the question, and no tool may be urged.

    That is so in the gateway, and where none is marked `read_only`. The step is only drawn again
    without the thought that led astray.
    """
    if known.lookups or not known.is_question:
        return None
    if not (known.made or wording.declines(draft.facts)):
        return None
    unused = [tool for tool in known.changers if not known.has_used(tool)]
    readers = [tool for tool in unused if lookups.seems_to_read(tool.name)]
    is_covered = lookups.sharing_words(readers, known.question)
    return Redraw("early_answer", [Choice(cue="none")]) if is_covered else None


RULES = (
    false_claim,
    made_up_number,
    miscopied_figure,
    nothing_tried,
    stops_short,
    gives_up_midway,
    passed_on,
    gives_up_early,
    tools_not_searched,
)


def is_in_doubt(known: Knowledge) -> bool:
    """Whether the next answer may well be taken back, whatever it says."""
    could_claim_falsely = bool(known.changers) and not _may_have_changed(known)
    has_cause = could_claim_falsely or _could_guess(known) or _is_follow_up(known)
    return has_cause or bool(known.made or known.finder)


def _could_guess(known: Knowledge) -> bool:
    """Whether there are results to go by, or figures that have not been looked into."""
    has_figures = any(map(str.isdecimal, known.question + known.history.text()))
    return known.has_results or (has_figures and bool(known.lookups) and not known.made)


def _can_be_counted(result: str) -> bool:
    """Whether it has a list, a date or a time, from which the model may work out a small number."""
    return bool(lengths_in(data_of(result))) or moments.left_out_of(result) != result


def _may_have_changed(known: Knowledge) -> bool:
    """A question may be about what an earlier turn did."""
    calls = known.ever_made if known.is_question else known.made
    return any(map(known.has_changed, calls))


def _is_request_open(known: Knowledge) -> bool:
    has_tried = any(known.is_change(each.call) for each in known.made)
    return bool(known.changers) and not (known.is_question or has_tried)


def _is_follow_up(known: Knowledge) -> bool:
    return bool(known.history.exchanges) and wording.asks_the_same_again(known.question)


def _tells_something(known: Knowledge, text: str) -> bool:
    """Whether an answer has a value from the results, besides ids and what was searched for."""
    stated = Sources(text)
    ids = [values for offer in lookups.following(known) for _, values in offer.values]
    old = Sources(f"{known.restated} {ids}")
    if not set(numbers_in(stated.text)) <= set(numbers_in(old.text)):
        return True
    for made in known.made:
        searched = [folded(str(field.value)) for field in fields_of(made.call.args)]
        for field in made.fields:
            if isinstance(field.value, bool):  # It is told in other words.
                return True
            is_echo = any(words and words in folded(str(field.value)) for words in searched)
            if not is_echo and stated.has(field.value) and not old.has(field.value):
                return True
    return False
