"""The process that answers one query. Its job comes on stdin, and its reply goes to stdout."""

import faulthandler
import json
import sys
from contextlib import suppress
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from pathlib import Path
from typing import Any

_MOST_BYTES = 3 << 30  # for the whole process, of which DuckDB's own limit counts only a part


def main() -> None:
    data = json.load(sys.stdin)
    faulthandler.dump_traceback_later(data["seconds"], exit=True)  # The agent may have been killed.
    with suppress(ImportError, ValueError):  # Windows and macOS have no such limit.
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (_MOST_BYTES, _MOST_BYTES))
    _skip_package_imports()
    print(json.dumps(_reply(data)), flush=True)


def _skip_package_imports() -> None:
    """These two packages import the whole agent, which takes longer than most queries do."""
    tools = Path(__file__).parents[1]
    for name, folder in {"react_agent": tools.parent, "react_agent.tools": tools}.items():
        spec = ModuleSpec(name, None, is_package=True)
        spec.submodule_search_locations = [str(folder)]
        sys.modules[name] = module_from_spec(spec)


def _reply(data: dict[str, Any]) -> dict[str, Any]:
    import duckdb

    from react_agent.errors import ToolError, UsageError
    from react_agent.support.language import speaking
    from react_agent.support.tables.workbook import TOO_LARGE
    from react_agent.tools.tables.job import Job, Location
    from react_agent.tools.tables.sql import answer

    data["tables"] = {name: Location(**each) for name, each in data["tables"].items()}
    try:
        job = Job(**data)
        with speaking(job.language):
            return answer(job)
    except ToolError as error:
        return {"refused": str(error)}
    except (MemoryError, duckdb.OutOfMemoryException):
        return {"unreadable": TOO_LARGE}
    except (UsageError, OSError, duckdb.Error) as error:
        return {"unreadable": str(getattr(error, "strerror", error)).partition("\n")[0]}


if __name__ == "__main__":
    main()
