"""The characters that symbol fonts show, such as the ticked boxes of a form."""

_FONTS = {
    "wingdings": {
        **dict.fromkeys(b"\x6f\x70\x71\x72\xa8", "☐"),
        **dict.fromkeys(b"\x78\xfd", "☒"),
        **dict.fromkeys(b"\x6c\x9f\xa7\xb7\xd8\x75\x76", "•"),
        **dict(zip(b"\xfe\xfc\xfb\x6e\xa1\xa4\xab", "☑✓✗■○◉★", strict=True)),
        **dict(zip(b"\xdf\xe0\xe1\xe2\xe7\xe8\x4a\x4c\x28", "←→↑↓←→☺☹☎", strict=True)),
        **dict(enumerate("①②③④⑤⑥⑦⑧⑨⑩", 0x81)),
    },
    "wingdings 2": {
        **dict.fromkeys(b"\x2a\xa3", "☐"),
        **dict.fromkeys(b"\x51\x53\x54", "☒"),
        **dict(zip(b"\x52\x50\x4f\xa2", "☑✓✗■", strict=True)),
        **dict(enumerate("①②③④⑤⑥⑦⑧⑨⑩", 0x6A)),
    },
    "symbol": {
        **{code: chr(code) for code in b"!#%&()+,./0123456789:;<=>?[]_{|}"},
        **dict(enumerate("ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ", ord("A"))),
        **dict(enumerate("αβχδεφγηιϕκλμνοπθρστυϖωξψζ", ord("a"))),
        **dict(enumerate("′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…", 0xA2)),
        **dict(zip(b"\x2a\x2d\x7e\xd2\xd3\xd4\xd6\xd7\xe5\xde", "∗−∼®©™√⋅∑⇒", strict=True)),
    },
}


def is_symbol_font(font: str) -> bool:
    return font.lower() in _FONTS


def shown_in(font: str, text: str) -> str:
    """Word stores a symbol's code either as it is, or added to U+F000."""
    characters = _FONTS.get(font.lower(), {}) | {ord(" "): " "}
    return "".join(
        characters.get(ord(each) & 0xFF, "\ufffd") if ord(each) >> 8 in (0, 0xF0) else each
        for each in text
    )
