"""The optional package for workbooks."""

from typing import Any

from react_agent.errors import UsageError


def openpyxl() -> Any:
    try:
        import openpyxl.utils.escape
    except ImportError:
        raise UsageError(
            'Workbooks need openpyxl. In a clone of react-agent, run: pip install ".[xlsx]"'
        ) from None
    return openpyxl
