"""The lines of a weather report, whichever service it is from. An unknown fact is left out."""

from react_agent.tools.web.call import WebCall
from react_agent.tools.web.values import figure, line

FORECAST_DAYS = 3


def fact(call: WebCall, words: str, amount: object) -> str:
    """Such as "humidity 40%". It is empty if the service gave no number."""
    shown = figure(amount)
    return call.say(words, shown) if shown else ""


def describe_now(call: WebCall, when: str, facts: list[str]) -> str:
    heading = call.say("Now") + (f" ({when})" if when else "")
    return _under(call, heading, facts)


def describe_day(call: WebCall, *, date: object, sky: object, low: object, high: object) -> str:
    facts = [line(sky)]
    if figure(low) and figure(high):
        facts.append(call.say("{} to {}°C", figure(low), figure(high)))
    return _under(call, line(date), facts) if line(date) and any(facts) else ""


def note_on_namesakes(call: WebCall, labels: str) -> str:
    return call.say("Other places that match: {}.", labels) if labels else ""


def _under(call: WebCall, heading: str, facts: list[str]) -> str:
    return heading + call.say(": ") + call.say(", ").join(filter(None, facts))
