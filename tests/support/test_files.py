import codecs
import io
import sys

import pytest

from react_agent.support.files import Encoding, decode, detect, detect_file

CHINESE = "一月的预算是 4200 元，房租另算。\n"
PLAIN = "id,question\n1,What is the capital of France?\n"


@pytest.mark.parametrize(
    "text", ["", "plain", "ID3,a\n", "a\r\nb\x1a", "\x1b[31mred\x1b[0m\a", "күн", "ѧУ"]
)
def test_valid_utf8_is_utf8(text):
    assert detect(text.encode()) == Encoding("utf-8")


@pytest.mark.parametrize(
    ("mark", "name"),
    [
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
        (codecs.BOM_UTF32_LE, "utf-32-le"),
        (codecs.BOM_UTF32_BE, "utf-32-be"),
    ],
)
@pytest.mark.parametrize("text", ["元", CHINESE, "字" * 99])
def test_a_mark_gives_the_byte_order_and_is_no_part_of_the_text(mark, name, text):
    assert detect(mark + text.encode(name)) == Encoding(name, mark)
    assert decode(mark + text.encode(name)) == text


@pytest.mark.parametrize("before", [0, 100, 65_535, 65_536, 131_071, 1_000_000])
@pytest.mark.parametrize("after", [0, 200_000])
@pytest.mark.parametrize(
    ("word", "name"), [("北京", "gb18030"), ("күн", "utf-8"), ("Größe", "cp1252")]
)
def test_one_word_among_much_ascii_decides(before, after, word, name):
    filler = PLAIN * 25_000
    text = filler[:before] + word + filler[:after]
    assert detect_file(io.BytesIO(text.encode(name)), within=sys.maxsize) == Encoding(name)
    assert decode(text.encode(name)) == text


def test_a_damaged_character_is_marked():
    assert decode(CHINESE.encode() + b"\xff" + CHINESE.encode()) == f"{CHINESE}\ufffd{CHINESE}"


def test_zeros_far_into_a_log_hide_nothing():
    log = PLAIN.encode() * 3000 + bytes(200_000) + CHINESE.encode("gbk")
    assert detect_file(io.BytesIO(log), within=sys.maxsize) == Encoding("gb18030")
