"""A fruit farm."""

from react_agent.errors import ToolError
from react_agent.evals.suite.lookup import look_up

_FIELDS = {"Northcote": ("quince", 23), "Long Acre": ("damson", 41), "Withy": ("medlar", 17)}
_PRICES = {"quince": 4.6, "damson": 7.25, "medlar": 9.1}
_KEEPERS = {"Northcote": "Abel Roe", "Long Acre": "Sunniva Park", "Withy": "Jon Tesfaye"}
_PHONES = {"Abel Roe": "555-0141", "Sunniva Park": "555-0187", "Jon Tesfaye": "555-0122"}


def field_info(field: str) -> str:
    """Tell what a field grows and how large it is."""
    crop, hectares = look_up(_FIELDS, field, "There is no field {}.")
    return f"It grows {crop} on {hectares} hectares."


def field_keeper(field: str) -> str:
    """Tell who looks after a field."""
    return look_up(_KEEPERS, field, "There is no field {}.")


def crop_price(crop: str) -> str:
    """Today's price of a crop."""
    return f"{look_up(_PRICES, crop.rstrip('s'), 'No price is listed for {}.')} per kg"


def phone_number(person: str) -> str:
    """A worker's phone number."""
    return look_up(_PHONES, person, "Nobody here is named {}.")


def harvest(field: str, year: int) -> str:
    """The harvest of a field in a year."""
    if year < 2015:
        raise ToolError("Years before 2015 are in the archive. Use archived_harvest.")
    return archived_harvest(field, year)


def archived_harvest(field: str, year: int) -> str:
    """Read a harvest from the old paper records."""
    return f"{look_up(_FIELDS, field, 'There is no field {}.')[1] * 20 + year % 97 * 3} crates"
