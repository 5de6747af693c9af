"""Holds the models that the operator listed. A caller can choose among these and no others."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from annotated_types import Predicate

from react_agent.errors import UsageError
from react_agent.providers.model import Model
from react_agent.server.errors import ApiError
from react_agent.support.checking import Instance, Wanted, check

_ByName = Annotated[
    Any,
    Instance(Mapping),
    Predicate(lambda names: all(name and isinstance(name, str) for name in names)),
    Wanted('a mapping of names to models, such as {"qianfan-api": "ernie"}'),
]


class ServedModels:
    def __init__(self, agents_own: Sequence[Model], models: Mapping[str, str | Model]) -> None:
        default, *self._stand_ins = agents_own
        check("models", models, _ByName)
        listed = {name: _model(given, default) for name, given in models.items()}
        self.listed = listed
        own = next((name for name, model in listed.items() if model is default), _name(default))
        if listed.setdefault(own, default) is not default:
            raise UsageError(
                f"{own} is the name of the agent's own model. Give the other one another name."
            )
        self.names = list(dict.fromkeys([own, *listed]))  # The default comes first.
        # A model may also be named as provider:name or as name alone. The first one listed wins.
        spellings = {
            spelling: name
            for name in reversed(self.names)
            for spelling in (listed[name].name.partition(":")[2], _name(listed[name]))
        }
        self._spellings = spellings | {name: name for name in listed}

    def with_fallbacks(self, name: str) -> list[Model]:
        """The listed model, and then the agent's fallbacks."""
        model = self.listed[name]
        return [model, *(each for each in self._stand_ins if each is not model)]

    def has(self, name: str | None) -> bool:
        return not name or name in self._spellings

    def find(self, name: str | None, *, param: str, lenient: bool = False) -> str:
        """The listed name for what a caller wrote. If `lenient`, a sole model takes any name."""
        if name and name in self._spellings:
            return self._spellings[name]
        if not name or (lenient and len(set(self.listed.values())) == 1):
            return self.names[0]
        message = f"There is no model {name!r:.100} here. Choose one of: {', '.join(self.names)}."
        raise ApiError(404, "model_not_found", message, param=param)


def _model(given: str | Model, default: Model) -> Model:
    """The agent's own model, named again, is an alias: it keeps its address and its options."""
    if isinstance(given, Model):
        return given
    if given == default.name:
        return default
    model = Model(given)
    return default if model.name == default.name else model


def _name(model: Model) -> str:
    return model.name.rstrip(":")
