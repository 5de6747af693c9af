"""Where a tool found what it returned."""

from dataclasses import dataclass

from react_agent.support.checking import checks_arguments


@checks_arguments()  # A wrong type would be stored, and the run could then not be loaded.
@dataclass(frozen=True, slots=True, kw_only=True)
class Source:
    """A passage or a page. It has either a `file` or a `url`."""

    file: str | None = None  # its name within the folder
    url: str | None = None
    page: int | None = None  # of a PDF, or a slide's number
    title: str = ""  # a web page's, a sheet's, or the heading above a passage
    text: str = ""
