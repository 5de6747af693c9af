"""A regional railway."""

from typing import Literal

from react_agent.errors import ToolError
from react_agent.evals.suite.lookup import look_up

_TRAINS = {
    "Comet": ("Harrowgate", 312, "Mats Iversen"),
    "Heron": ("Velden", 188, "Lucia Bright"),
    "Zephyr": ("Oxmere", 246, "Sam Okoro"),
}
_STATIONS = {
    "Harrowgate": (14, "Blue Anchor", 0),
    "Velden": (9, "Old Granary", 37),
    "Oxmere": (21, "Three Lanterns", 92),
}
_HOTELS = {"Blue Anchor": 118, "Old Granary": 74, "Three Lanterns": 139}
_SERVICE = {"Mats Iversen": 19, "Lucia Bright": 26, "Sam Okoro": 12}


def _station(name: str) -> tuple[int, str, int]:
    name = name.casefold().removesuffix(" station")
    if name == "oxmere junction":
        raise ToolError("Unknown station. Did you mean Oxmere?")
    return look_up(_STATIONS, name, "There is no station {}.")


def train_info(train: str) -> str:
    """Return a train's destination, seats and driver."""
    destination, seats, driver = look_up(_TRAINS, train, "No train is named {}.")
    return f"Destination: {destination}\nSeats: {seats}\nDriver: {driver}"


def platform_count(station: str) -> int:
    """Return the number of platforms at a station."""
    return _station(station)[0]


def nearest_hotel(station: str) -> str:
    """Return the hotel nearest to a station."""
    return _station(station)[1]


def room_rate(hotel: str) -> str:
    """Return a hotel's price for one night."""
    return f"{look_up(_HOTELS, hotel, 'No hotel is named {}.')} pounds"


def years_of_service(driver: str) -> int:
    """Return how many years a driver has worked for the railway."""
    return look_up(_SERVICE, driver, "No driver is named {}.")


def fare(origin: str, destination: str, travel_class: Literal["first", "standard"]) -> str:
    """Return the price of a ticket between two stations."""
    distance = abs(_station(origin)[2] - _station(destination)[2])
    return f"{distance * (3 if travel_class == 'first' else 1) + 6} pounds"
