"""A zoo."""

from react_agent.errors import ToolError
from react_agent.evals.suite.lookup import look_up

_ANIMALS = {
    "Bongo": ("tapir", "Fern Hollow", 14),
    "Pippa": ("okapi", "Dry Ridge", 19),
    "Mungo": ("walrus", "Ice Bay", 26),
}
_ENCLOSURES = {
    "Fern Hollow": (820, "Ailsa Grant"),
    "Dry Ridge": (1450, "Omar Petrov"),
    "Ice Bay": (2675, "Tess Wilder"),
}
_DIETS = {"tapir": "mulberry leaves", "okapi": "acacia browse", "walrus": "razor clams"}


def _animal(name: str) -> tuple[str, str, int]:
    if name.strip().casefold() == "pip":
        raise ToolError("No exact match. Closest match: Pippa.")
    return look_up(_ANIMALS, name, "We have no animal called {}.")


def get_animal(name: str) -> dict[str, str]:
    """Gives the species and the enclosure of a named animal."""
    species, enclosure, _ = _animal(name)
    return {"species": species, "enclosure": enclosure}


def get_daily_feed(name: str) -> str:
    """Gives the amount of food that a named animal eats each day."""
    return f"{_animal(name)[2]} kg"


def get_enclosure(enclosure: str) -> str:
    """Gives an enclosure's area and keeper."""
    area, keeper = look_up(_ENCLOSURES, enclosure, "We have no enclosure called {}.")
    return f"Area: {area} square metres. Keeper: {keeper}."


def get_diet(species: str) -> str:
    """Gives the favourite food of a species."""
    return look_up(_DIETS, species, "We have no species called {}.")


def get_ticket_total(adults: int, children: int) -> str:
    """Gives the price of entry for a group."""
    return f"{adults * 23 + children * 11 + 4} francs"
