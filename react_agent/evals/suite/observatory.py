"""An observatory's catalogue."""

from typing import Literal

from react_agent.errors import ToolError
from react_agent.evals.suite.lookup import look_up

_STARS = {"Veshara": ("Tolmin", 86), "Orrix": ("Cadeus", 143), "Belune": ("Ysolt", 59)}
_PLANETS = {"Tolmin": (13, "Hana Drusk"), "Cadeus": (27, "Emil Sarto"), "Ysolt": (16, "Noor Quill")}
_TELESCOPES = {
    "Hana Drusk": "Kestrel Array",
    "Emil Sarto": "Longview Dish",
    "Noor Quill": "Ambler Mirror",
}


def _star(name: str) -> tuple[str, int]:
    if name.strip().upper() == "HX-12":
        raise ToolError("Catalogue numbers are not accepted. HX-12 is listed under the name Orrix.")
    return look_up(_STARS, name, "No star is named {}.")


def star_distance(star: str) -> str:
    """How far away a star is."""
    return f"{_star(star)[1]} light years"


def star_planet(star: str) -> str:
    """The name of the planet that orbits a star."""
    return _star(star)[0]


def planet_facts(planet: str) -> dict[str, object]:
    """A planet's number of moons, and who discovered it."""
    moons, discoverer = look_up(_PLANETS, planet, "No planet is named {}.")
    return {"moons": moons, "discoverer": discoverer}


def astronomer_telescope(astronomer: str) -> str:
    """The telescope that an astronomer works with."""
    return look_up(_TELESCOPES, astronomer, "No astronomer is named {}.")


def exposure_time(star: str, colour: Literal["red", "green", "blue"]) -> str:
    """The exposure needed to photograph a star through a colour filter."""
    return f"{_star(star)[1] * {'red': 3, 'green': 4, 'blue': 7}[colour] + 5} seconds"


def book_viewing(star: str, guests: int) -> str:
    """Book a public viewing of a star."""
    return f"Booked. The ticket number is {_star(star)[1] * 50 + guests * 13}."
