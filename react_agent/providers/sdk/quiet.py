"""Silences the SDKs during our requests, because they log URLs and headers, which hold keys."""

import logging
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_LOGGERS = (
    "qianfan",
    "dashscope.v2.transport",
    "urllib3.connection",
    "urllib3.connectionpool",
    "dotenv.main",
)

_ours = ContextVar("ours", default=False)
_loading = threading.Lock()


def _is_not_ours(record: logging.LogRecord) -> bool:
    return not _ours.get()


@contextmanager
def unlogged() -> Iterator[None]:
    """Drop this thread's records. The program's own use of an SDK is logged as before."""
    for name in _LOGGERS:
        logging.getLogger(name).addFilter(_is_not_ours)
    token = _ours.set(True)
    try:
        yield
    finally:
        _ours.reset(token)


@contextmanager
def loading() -> Iterator[None]:
    """Also drop warnings. Their filters are global, so one thread loads at a time."""
    with _loading, unlogged(), warnings.catch_warnings(action="ignore"):
        yield
