"""A music school."""

from typing import Literal

from react_agent.errors import ToolError
from react_agent.evals.suite.lookup import look_up

_STUDENTS = {
    "Imogen": ("cello", "Petra Valk"),
    "Kwame": ("oboe", "Luis Arden"),
    "Sora": ("harp", "Nell Duarte"),
}
_ROOMS = {"Petra Valk": "Cedar Room", "Luis Arden": "Larch Room", "Nell Duarte": "Rowan Room"}
_SEATS = {"Cedar Room": 34, "Larch Room": 58, "Rowan Room": 22}
_RENTS = {"cello": 47, "oboe": 29, "harp": 93}


def student_record(student: str) -> dict[str, str]:
    """Fetch a student's instrument and teacher."""
    if student.strip().casefold() == "immy":
        raise ToolError("Nicknames are not stored. The full name is Imogen.")
    instrument, teacher = look_up(_STUDENTS, student, "Unknown student: {}")
    return {"instrument": instrument, "teacher": teacher}


def teaching_room(teacher: str) -> str:
    """Fetch the room in which a teacher gives lessons."""
    return look_up(_ROOMS, teacher, "Unknown teacher: {}")


def room_capacity(room: str) -> str:
    """Fetch the number of seats in a room."""
    name = f"{room.casefold().removesuffix(' room')} room"
    return f"{look_up(_SEATS, name, 'Unknown room: {}')} seats"


def monthly_rent(instrument: str) -> str:
    """Fetch the monthly rent of an instrument."""
    return f"${look_up(_RENTS, instrument, 'Unknown instrument: {}')}"


def exam_mark(student: str, term: Literal["autumn", "spring", "summer"]) -> int:
    """Fetch a student's exam mark for a term."""
    instrument = student_record(student)["instrument"]
    # Any fixed formula will do, since the mark need only be hard to guess.
    return 50 + (_RENTS[instrument] * {"autumn": 2, "spring": 3, "summer": 5}[term]) % 47
