"""Checking what a caller passes."""

from react_agent.errors import UsageError


def expect(holds: bool, name: str, wanted: str, value: object) -> None:
    """Raise a `UsageError` that says what the argument should be, unless `holds` is true."""
    if not holds:
        raise UsageError(f"{name} must be {wanted}, not {value!r:.80}.")
