"""Which of an agent's models a run asks, and which failures move it on to the next."""

import logging
from collections.abc import Sequence

from react_agent import events
from react_agent.errors import QuotaError, ServiceError, UnavailableError
from react_agent.providers.model import Model

_log = logging.getLogger("react_agent")


def models_left(models: Sequence[Model], down: tuple[str, ...]) -> Sequence[Model]:
    """Those after the ones that a run found down. A run that is resumed on other models has them all."""
    is_same_list = tuple(model.name for model in models[:-1][: len(down)]) == down
    return models[len(down) :] if is_same_list else models


def falls_back(error: ServiceError, left: Sequence[Model]) -> bool:
    """Any other failure is for the user to put right, and another model would only hide it."""
    return len(left) > 1 and isinstance(error, UnavailableError | QuotaError)


def notice(error: ServiceError, left: Sequence[Model]) -> events.Fallback:
    """The event. It is also logged, for a batch or a worker, whose events nobody sees."""
    event = events.Fallback(left[1].name, left[0].name, str(error))
    _log.info(f"Falling back from {event.failed} to {event.model}: {event.reason}")
    return event
