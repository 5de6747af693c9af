"""The estimate of tokens, beside Qwen's real count."""

import json
import random
import uuid

import pytest

from react_agent.support.text import estimate_tokens, head, one_line, tail
from tests.helpers.common import ROOT
from tests.helpers.qwen import qwen_tokenizer

chance = random.Random(7)
TEXTS = {
    "figures": "\n".join(
        f"{n};{chance.uniform(-9, 9e5):.3f};{chance.randrange(99)}%" for n in range(200)
    ),
    "records": json.dumps(
        [{"sku": f"A-{chance.randrange(10**6)}", "stock": n} for n in range(100)]
    ),
    "ids": " ".join(str(uuid.UUID(int=chance.getrandbits(128))) for _ in range(50)),
    "prose": (ROOT / "LICENSE").read_text(),
    "code": (ROOT / "react_agent" / "errors.py").read_text(),
    "Chinese": (ROOT / "README.zh.md").read_text(),
}


@pytest.mark.parametrize("text", TEXTS.values(), ids=TEXTS)
def test_the_estimate_is_never_far_too_low_or_twice_too_high(text):
    assert 0.6 < len(qwen_tokenizer().encode(text)) / estimate_tokens(text) < 1.15


@pytest.mark.parametrize("text", TEXTS.values(), ids=TEXTS)
def test_a_cut_takes_as_much_as_fits(text):
    start, end = head(text, 100), tail(text, 100)
    assert text.startswith(start) and text.endswith(end)
    assert 97 <= estimate_tokens(start) <= 100 and 97 <= estimate_tokens(end) <= 100
    assert head(text, 0) == tail(text, -1) == ""


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (" a\r\n\tb\u2028c ", "a b c"),
        ("\x1b[2Ja\x9b\u202eb", "[2Ja b"),
        ("half \ud83d", "half ?"),
        ("می\u200cروم", "می\u200cروم"),
        ("0123456789", "0123456789"),
        ("0123456789a", "012345678…"),
        ("a" + " " * 5000 + "b", "a b"),
    ],
    ids=range(7),
)
def test_one_line_is_short_and_safe_to_print(text, line):
    assert one_line(text, 10) == line
