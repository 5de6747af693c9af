"""What the agent asks of the process that answers a query."""

from dataclasses import dataclass, field


@dataclass
class Location:
    path: str
    name: str  # the file's name, as the model knows it
    place: str = ""  # a sheet or a table in the file
    is_guess: bool = False  # The query named no file, but perhaps a sheet of the first one.


@dataclass
class Job:
    sql: str | None  # None asks for the table's description.
    room: int  # tokens
    tables: dict[str, Location] = field(default_factory=dict)  # by their names in the query
    assume: str = ""
    save_as: str = ""  # the path at which to write the whole result
    chart: str = ""
    cache: str = ""
    scratch: str = ""
    seconds: float = 0
    language: str = "en"
