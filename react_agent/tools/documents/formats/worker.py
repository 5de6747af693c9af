"""The process that reads documents, under limits of memory and time.

A request names a file and the part to start at. The answer has the parts that were read in about
half a second, so that a caller who needs only the first pages does not wait for the rest.
"""

import faulthandler
import json
import os
import sys
import time
from contextlib import suppress
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import Any

from react_agent.errors import UsageError
from react_agent.support.language import say, speaking
from react_agent.tools.documents.formats.parts import TOO_LARGE, LazyPart
from react_agent.tools.documents.formats.problems import DAMAGED, NO_READER

_MOST_BYTES = 3 << 30
_MOST_SECONDS = 600  # for one answer
_BATCH_SECONDS = 0.5


@lru_cache(maxsize=1)
def _open(path: Path, version: str, kind: str, use_ocr: bool) -> list[LazyPart]:
    """`version` changes with the file, so that a changed one is opened again."""
    if kind == "picture":
        from react_agent.tools.documents.formats.ocr import picture_parts

        return picture_parts(path)
    with path.open("rb") as file:
        is_pdf = file.read(5) == b"%PDF-"
    if is_pdf or kind == "pdf":
        from react_agent.tools.documents.formats.pdf import pdf_parts

        return pdf_parts(path, use_ocr=use_ocr)
    from react_agent.tools.documents.formats.office import office_parts

    return office_parts(path, is_html=kind == "html", use_ocr=use_ocr)


def _read(*, path: str, version: str, kind: str, use_ocr: bool, start: int) -> dict[str, Any]:
    began = time.monotonic()
    lazy_parts = _open(Path(path), version, kind, use_ocr)
    deadline = time.monotonic() + _BATCH_SECONDS
    parts = []
    for read_part in lazy_parts[start:]:
        parts.append(asdict(read_part()))
        if time.monotonic() > deadline:
            break
    if start + len(parts) == len(lazy_parts):
        _open.cache_clear()
    return {"parts": parts, "total": len(lazy_parts), "seconds": time.monotonic() - began}


def _answer(request: dict[str, Any]) -> dict[str, Any]:
    try:
        return _read(**request)
    except UsageError as error:
        return {"unreadable": str(error)}
    except ModuleNotFoundError as error:
        return {"missing": error.name}
    except ImportError as error:
        return {"unreadable": say(NO_READER, error)}
    except Exception as error:  # Each library has its own kinds.
        if _is_out_of_memory(error):
            return {"unreadable": TOO_LARGE}
        suffix = Path(request["path"]).suffix
        return {"unreadable": say(DAMAGED, suffix, error)}


def _is_out_of_memory(error: BaseException | None) -> bool:
    """Libraries wrap the error in one of their own."""
    return error is not None and (
        isinstance(error, MemoryError) or _is_out_of_memory(error.__context__)
    )


def main() -> None:
    with suppress(ImportError, ValueError):  # Windows has no such limit, or a lower one is set.
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (_MOST_BYTES, _MOST_BYTES))
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # What a library prints must not be taken for an answer.
    for line in sys.stdin:
        faulthandler.dump_traceback_later(_MOST_SECONDS, exit=True)
        request = json.loads(line)
        with speaking(request.pop("language")):
            print(json.dumps(_answer(request)), file=answers, flush=True)
        faulthandler.cancel_dump_traceback_later()


if __name__ == "__main__":
    main()
