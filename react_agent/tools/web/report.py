"""The lines of a weather report, whichever service it is from. An unknown fact is left out."""

from react_agent.support.language import say
from react_agent.tools.web.values import figure, line

FORECAST_DAYS = 3


def fact(words: str, amount: object) -> str:
    """Such as "humidity 40%". It is empty if the service gave no number."""
    shown = figure(amount)
    return say(words, shown) if shown else ""


def describe_now(when: str, facts: list[str]) -> str:
    heading = say("Now") + (f" ({when})" if when else "")
    return _under(heading, facts)


def describe_day(*, date: object, sky: object, low: object, high: object) -> str:
    facts = [line(sky)]
    if figure(low) and figure(high):
        facts.append(say("{} to {}°C", figure(low), figure(high)))
    return _under(line(date), facts) if line(date) and any(facts) else ""


def note_on_namesakes(labels: str) -> str:
    return say("Other places that match: {}.", labels) if labels else ""


def _under(heading: str, facts: list[str]) -> str:
    return heading + say(": ") + say(", ").join(filter(None, facts))
