"""A lending library."""

from typing import Literal

from react_agent.errors import ToolError
from react_agent.evals.suite.lookup import look_up

_TITLES = {"Salt Winter": "K-204", "Glass Orchard": "M-771", "Ninth Ferry": "T-058"}
_BOOKS = {
    "K-204": ("Oda Lindqvist", 388, 12),
    "M-771": ("Pell Amari", 527, 83),
    "T-058": ("Wen Calloway", 214, 46),
}
_BORN = {"Oda Lindqvist": 1951, "Pell Amari": 1978, "Wen Calloway": 1934}
_MEMBERS = {"Dario": ("M-771", 14.5), "Freya": ("T-058", 6.25), "Kofi": ("K-204", 22.0)}
_BRANCHES = {"Eastgate": 17, "Millbrook": 19}


def search_catalogue(title: str) -> str:
    """Find a book's code from its title."""
    return f"Code: {look_up(_TITLES, title, 'No book has the title {}.')}"


def book_details(code: str) -> str:
    """Get the author, page count and shelf of the book with this code."""
    author, pages, shelf = look_up(
        _BOOKS, code, "{} is not a book code. Find the code with search_catalogue."
    )
    return f"Author: {author}. Pages: {pages}. Shelf: {shelf}."


def author_birth_year(author: str) -> int:
    """Get the year in which an author was born."""
    return look_up(_BORN, author, "No author is named {}.")


def member_account(member: str) -> dict[str, object]:
    """Get a member's borrowed book and unpaid fines."""
    if member.strip().casefold() == "freya holm":
        raise ToolError("Accounts go by first name only.")
    code, fines = look_up(_MEMBERS, member, "No member is named {}.")
    return {"borrowed_book": code, "fines": fines}


def closing_time(branch: str, day: Literal["weekday", "saturday", "sunday"]) -> str:
    """Get the time at which a branch closes."""
    minutes = {"weekday": 45, "saturday": 20, "sunday": 10}[day]
    return f"{look_up(_BRANCHES, branch, 'There is no branch {}.')}:{minutes}"


def reserve_room(branch: str, people: int, hours: int) -> str:
    """Reserve a study room."""
    code = look_up(_BRANCHES, branch, "There is no branch {}.") * 300 + people * 37 + hours
    return f"Reserved. The door code is {code}."
