"""Importing httpx without its command line."""

import importlib
import sys
import threading
from typing import Any

_lock = threading.Lock()


def load_httpx() -> None:
    """httpx loads rich, click and pygments when they are installed, which is most of its import time."""
    with _lock:
        if "httpx" in sys.modules:
            return
        modules: dict[str, Any] = sys.modules
        modules["httpx._main"] = None  # the import fails, which httpx allows for
        try:
            httpx: Any = importlib.import_module("httpx")
        finally:
            del modules["httpx._main"]
        httpx.main = lambda *args, **options: importlib.import_module("httpx._main").main(*args, **options)
