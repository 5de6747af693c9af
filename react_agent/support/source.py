"""Where a tool found what it returned."""

from dataclasses import dataclass

from react_agent.support.checking import checks_arguments


@checks_arguments()  # A wrong type would be stored, and the run could then not be loaded.
@dataclass(frozen=True, slots=True, kw_only=True)
class Source:
    """A passage or a web page that a tool's result came from. It has either a `file` or a `url`.

    Attributes:
        file: The file's name within its folder.
        url: The web page's address.
        page: The number of a PDF's page, or of a slide.
        title: The title of a web page, the name of a sheet, or the heading above a passage.
        text: The passage itself.
    """

    file: str | None = None
    url: str | None = None
    page: int | None = None
    title: str = ""
    text: str = ""
