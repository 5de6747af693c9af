"""A port's ships and berths."""

from react_agent.errors import ToolError
from react_agent.evals.suite.lookup import look_up

_SHIPS = {
    "Marlin": ("Ines Brandt", "B4", 1840),
    "Petrel": ("Tomas Oyelaran", "C2", 965),
    "Halcyon": ("Ruth Vesely", "A9", 2310),
}
_CAPTAINS = {"Ines Brandt": "Skarvik", "Tomas Oyelaran": "Port Ellery", "Ruth Vesely": "Dunmarrow"}
_DEPTHS = {"B4": 11.5, "C2": 8.2, "A9": 14.7}
_MILES = {"Skarvik": 0, "Port Ellery": 412, "Dunmarrow": 977}


def _ship(name: str) -> tuple[str, str, int]:
    if name.strip().casefold().removeprefix("the ") == "osprey":
        raise ToolError("The Osprey has been renamed. Ask again with its new name, Halcyon.")
    return look_up(_SHIPS, name, "No ship is named {}.")


def get_ship(name: str) -> dict[str, str]:
    """Get a ship's captain and berth."""
    captain, berth, _ = _ship(name)
    return {"captain": captain, "berth": berth}


def get_cargo_weight(ship: str) -> str:
    """Get the weight of a ship's cargo."""
    return f"{_ship(ship)[2]} tonnes"


def get_berth_depth(berth: str) -> str:
    """Get the depth of the water at a berth, given its code."""
    return f"{look_up(_DEPTHS, berth, 'There is no berth {}.')} metres"


def get_home_port(captain: str) -> str:
    """Get a captain's home port."""
    return look_up(_CAPTAINS, captain, "No captain is named {}.")


def sailing_distance(origin: str, destination: str) -> str:
    """Get the distance by sea between two ports."""
    start, end = (look_up(_MILES, port, "There is no port {}.") for port in (origin, destination))
    return f"{abs(start - end)} nautical miles"


def mooring_fee(berth: str, nights: int) -> str:
    """Quote the fee for staying at a berth."""
    return f"{int(look_up(_DEPTHS, berth, 'There is no berth {}.') * 10) * nights + 35} crowns"
