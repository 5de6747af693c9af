"""Rewrites, as plain text, the things in a .docx file that anydoc would drop or get wrong."""

from collections.abc import Callable

from react_agent.tools.documents.formats.marks import not_read
from react_agent.tools.documents.formats.package import (
    Element,
    Package,
    attribute,
    child,
    local_name,
    new,
)
from react_agent.tools.documents.formats.symbols import is_symbol_font, shown_in
from react_agent.tools.documents.formats.word_numbers import Numbering

_OFF = ("0", "false", "off")


def prepare_word(package: Package) -> None:
    stories = list(package.roots("document", "footnotes", "endnotes"))
    margins = list(package.roots("header", "footer", "comments.xml"))
    for root in stories + margins:
        _unwrap_rows(root)
        for name, rewrite in _REWRITES.items():
            for element in list(root.iter("{*}" + name)):
                rewrite(element)
    definitions = next(package.roots("numbering"), None)
    if definitions is not None:
        numbering = Numbering(definitions, next(package.roots("styles.xml"), None))
        for root in stories:
            _write_numbers(root, numbering)
    for root in stories:
        if child(root, "body") is not None:
            _add_margins(child(root, "body"), margins)


def _write_numbers(root: Element, numbering: Numbering) -> None:
    for properties in root.findall(".//{*}p/{*}pPr"):
        is_gone = any(child(properties, f"rPr/{name}") is not None for name in ("del", "moveFrom"))
        if is_gone or _is_fallback(properties):
            continue
        label = numbering.next_label(properties)
        if label is None:
            continue
        for old in properties.findall("{*}numPr"):
            properties.remove(old)
        no_list = new(properties, "numPr/numId")
        no_list[0].set(properties.tag.replace("}pPr", "}val"), "0")
        properties.append(no_list)
        if label:
            properties.addnext(new(properties, "r/t", f"{label} "))


def _add_margins(body: Element, margins: list[Element]) -> None:
    """Each different header comes once before the text, and footers and comments come after it."""
    labels = {"hdr": "Header", "ftr": "Footer", "comments": "Comment"}
    lines = []
    for root in margins:
        name = local_name(root)
        for note in root if name == "comments" else [root]:
            text = _plain_text(note)
            if name in labels and text and not text.strip("-— ").isdecimal():  # a page's number
                lines.append(f"[{labels[name]}: {text}]")
    for line in dict.fromkeys(lines):
        position = 0 if line.startswith("[Header") else len(body)
        body.insert(position, new(body, "p/r/t", line))


def _plain_text(element: Element) -> str:
    pieces = (each for each in element.iter("{*}p", "{*}tab", "{*}t") if not _is_fallback(each))
    text = "".join(each.text or "" if local_name(each) == "t" else " " for each in pieces)
    return " ".join(text.split())


def _is_fallback(element: Element) -> bool:
    """A text box is stored twice, the second time for old programs."""
    return next(element.iterancestors("{*}Fallback"), None) is not None


def _unwrap_rows(root: Element) -> None:
    """anydoc skips the rows of a table that are inside a content control."""
    for row in list(root.iter("{*}tr")):
        wrapper = row
        while wrapper.getparent() is not None and local_name(wrapper.getparent()) != "tbl":
            wrapper = wrapper.getparent()
        if wrapper is not row and wrapper is not root:
            wrapper.addprevious(row)


def _write_beside(element: Element, text: str) -> None:
    """Add text to the run that holds the element, at the element's place."""
    while element.getparent() is not None:
        run = element.getparent()
        if local_name(run) == "r":
            element.addprevious(new(run, "t", text))
            return
        element = run


def _ruby(ruby: Element) -> None:
    words = "".join(each.text or "" for each in ruby.iterfind("{*}rubyBase//{*}t"))
    _write_beside(ruby, words)
    ruby.clear()


def _symbol(symbol: Element) -> None:
    character = chr(int(attribute(symbol, "char") or "20", 16))
    _write_beside(symbol, shown_in(attribute(symbol, "font"), character))


def _symbol_font(fonts: Element) -> None:
    font = attribute(fonts, "ascii")
    if is_symbol_font(font):
        for text in fonts.getparent().getparent().iterfind("{*}t"):
            text.text = shown_in(font, text.text or "")


def _check_box(box: Element) -> None:
    state = child(box, "checked")
    if state is None:
        is_checked = attribute(child(box, "default")) not in ("", *_OFF)
    else:
        is_checked = attribute(state) not in _OFF
    _write_beside(box, "☒" if is_checked else "☐")


def _drop_down(choices: Element) -> None:
    entries = choices.findall("{*}listEntry")
    chosen = int(attribute(child(choices, "result")) or 0)
    if chosen < len(entries):
        _write_beside(choices, attribute(entries[chosen]))


def _superscript(alignment: Element) -> None:
    """Otherwise 10⁶ would read as 106."""
    if attribute(alignment) == "superscript":
        for text in alignment.getparent().getparent().iterfind("{*}t"):
            if (text.text or "").strip():
                text.text = f"^{text.text}^"


def _word_art(path: Element) -> None:
    if attribute(path, "string") and not _is_fallback(path):
        _write_beside(path, attribute(path, "string"))


def _inserted_file(chunk: Element) -> None:
    chunk.addprevious(new(chunk, "p/r/t", not_read("an inserted file")))


_REWRITES: dict[str, Callable[[Element], None]] = {
    "rFonts": _symbol_font,
    "vertAlign": _superscript,
    "sym": _symbol,
    "ruby": _ruby,
    "checkBox": _check_box,
    "ddList": _drop_down,
    "textpath": _word_art,
    "noBreakHyphen": lambda hyphen: _write_beside(hyphen, "-"),
    "control": lambda control: _write_beside(control, not_read("a form control")),
    "altChunk": _inserted_file,
}
