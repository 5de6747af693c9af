"""The parts of a message, as the formats hand them to a `Conversation`."""

import base64
import re

from react_agent.errors import UsageError
from react_agent.support.content import Part

_TEXT_FILE = re.compile(r"data:text/[^,]*;base64,")


def text(words: str) -> Part:
    return {"type": "text", "text": words}


def image(url: str) -> Part:
    return {"type": "image_url", "image_url": {"url": url}}


def other(kind: str, *labels: str | None, words: str | None = None) -> Part:
    """Anything else, which the model is shown as a note. `words` is its text, if it has any."""
    return {"type": "other", "kind": kind, "labels": list(filter(None, labels)), "text": words}


def file(kind: str, fields: Part) -> Part:
    """A file in either of OpenAI's formats."""
    data = fields.get("file_data") or ""
    words = None
    if heading := _TEXT_FILE.match(data):
        try:
            words = base64.b64decode(data[heading.end() :]).decode()
        except ValueError:
            raise UsageError("has a text file that is not UTF-8 in base64. Encode it so.") from None
    return other(kind, fields.get("filename"), fields.get("file_url"), words=words)
