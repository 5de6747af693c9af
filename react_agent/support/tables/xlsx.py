"""What python-calamine leaves out of an .xlsx sheet: formulas, formats, tables and text boxes.

A sheet's XML is searched for the few cells that matter. Parsing it would take ten times as long.
"""

import html
import posixpath
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from xml.etree import ElementTree

from react_agent.errors import UsageError
from react_agent.support.language import say
from react_agent.support.tables.cells import MAX_ROW, too_long
from react_agent.support.tables.facts import DefinedTable, Facts, Range

FAULTS = (zipfile.BadZipFile, zlib.error, ElementTree.ParseError, EOFError)

_MOST_SHARED_TEXT = 200_000_000  # bytes
_MOST_SHEET_BYTES = 1_000_000_000  # of XML, with the shared text of each cell added
_SHORTEST_CELL = len('<c t="s"><v>0</v></c>')
_MOST_CELLS = 50_000_000  # python-calamine sets 32 bytes aside for each, even an empty one
_BUILT_IN_FORMATS = {"9": "0%", "10": "0.00%"}
_PREFIX = re.compile(rb"(?<=[</])\w+:")  # the x: of <x:c>
_ADDRESS = re.compile(r"\$?\b([A-Z]{1,3})\$?(\d+)\b(?!\()")  # B2 or $B$2, but not LOG10(
_CELL_ADDRESS = re.compile(rb'\br="([A-Z]+)(\d+)"')
_FAR_COLUMN = re.compile(rb' r="([A-Z]{2,3})\d+"[^>/]*><[vfi]')
_SHARED_TEXT_NUMBER = re.compile(rb' t="s"[^>]*>\s*<v>(\d+)')
_MERGED = re.compile(rb'<mergeCell\s+ref="([^"]+)"')
_FORMULA = re.compile(
    rb"""
    <c\b(?P<cell>[^>]*)> \s*                             # <c r="B5">
    <f\b(?P<options>[^>]*?) (?:/>|>(?P<text>[^<]*)</f>)  # <f>SUM(B2:B4)</f>
    \s* (?:<v\b[^>/]*>(?P<result>[^<]*))?                # <v>600
    """,
    re.VERBOSE,
)
_SHARED = re.compile(rb'\bsi="(\d+)"')
_TOTAL = re.compile(
    r"""
    (?:(?:ROUND|IFERROR)\()? \+?
    (?: (?: (?:SUM|SUBTOTAL|AGGREGATE|AVERAGE|MEDIAN|MAX|MIN|COUNT)\w*\([^()]*\)  # SUM(B2:B4)
          | \$?[A-Z]+\$?\d+                                                       # B5
        ) (?:\+|(?=,)|$)
    )++
    (?:,[^()]*\))?
    """,
    re.VERBOSE,
)


def check_shared_text(archive: zipfile.ZipFile) -> None:
    """Refuse a huge table of shared text, which is held whole in memory."""
    for part in archive.infolist():
        if "sharedStrings" in part.filename and part.file_size > _MOST_SHARED_TEXT:
            raise _too_much_text(_MOST_SHARED_TEXT)


def _too_much_text(limit: int) -> UsageError:
    return UsageError(say("Its text is over the limit of {:,} bytes. Save it as CSV.", limit))


def facts_of(archive: zipfile.ZipFile, sheet: str) -> Facts | None:
    """None means that the workbook is not made of XML, as .xlsb is not."""
    package = _Package(archive)
    main = next(iter(package.related("", "officeDocument").values()), "xl/workbook.xml")
    if not main.endswith(".xml"):
        return None
    book = package.xml(main)
    parts = package.related(main, "worksheet")
    entries = [each for each in book.iterfind(".//{*}sheet") if each.get("name") == sheet]
    found = [parts[value] for each in entries for value in _relation_ids(each) if value in parts]
    if not found:
        return None
    _check_size(package, main, found[0])
    styles = [package.xml(part) for part in package.related(main, "styles").values()]
    is_stale = any(
        each.get("fullCalcOnLoad") in ("1", "true") for each in book.iterfind("{*}calcPr")
    )
    scan = _Scan(_looks(styles[0]) if styles else {}, is_stale=is_stale)
    for block in package.blocks(found[0]):
        scan.read(block)
    facts = scan.finish()
    for part in package.related(found[0], "table").values():
        facts.tables.append(_defined_table(package.xml(part)))
    for part in package.related(found[0], "drawing").values():
        facts.remarks += _remarks(package.xml(part))
    return facts


class _Package:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._parts = {name.replace("\\", "/").lower(): name for name in archive.namelist()}

    def xml(self, part: str) -> ElementTree.Element:
        if part not in self._parts:
            return ElementTree.Element("missing")
        with self._archive.open(self._parts[part]) as file:
            return ElementTree.fromstring(file.read(2 * MAX_ROW))

    def size(self, part: str) -> int:
        return self._archive.getinfo(self._parts[part]).file_size

    def related(self, part: str, kind: str) -> dict[str, str]:
        """The parts of one kind that a part refers to, by their ids."""
        folder, name = posixpath.split(part)
        found = {}
        for each in self.xml(posixpath.join(folder, "_rels", f"{name}.rels")):
            path = posixpath.normpath(posixpath.join(folder, each.get("Target", "")))
            path = path.lstrip("/").lower()
            if each.get("Type", "").endswith(f"/{kind}") and path in self._parts:
                found[each.get("Id", "")] = path
        return found

    def blocks(self, part: str, closing: bytes = b"</c>") -> Iterator[bytes]:
        """A part's XML in pieces that end at a closing tag, with no prefixes on the tags."""
        rest = b""
        has_prefixes = None
        with self._archive.open(self._parts[part]) as file:
            while block := file.read(1 << 22):
                if has_prefixes is None:
                    has_prefixes = b":worksheet" in block[:2000] or b":sst" in block[:2000]
                block = _PREFIX.sub(b"", rest + block) if has_prefixes else rest + block
                whole, end, rest = block.rpartition(closing)
                if len(rest) > MAX_ROW and b"<" not in rest[-MAX_ROW:]:
                    raise too_long(say("A cell"))
                yield whole + end
        yield rest


def _check_size(package: _Package, main: str, sheet: str) -> None:
    """python-calamine copies a shared text into each cell that has it, however small the file."""
    lengths = [
        len(text)
        for part in package.related(main, "sharedStrings").values()
        for block in package.blocks(part, b"</si>")
        for text in block.split(b"</si>")[:-1]
    ]
    size = package.size(sheet)
    at_worst = size + size // _SHORTEST_CELL * max(lengths, default=0)
    if size <= _MOST_SHEET_BYTES < at_worst:
        for block in package.blocks(sheet):
            numbers = map(int, _SHARED_TEXT_NUMBER.findall(block))
            size += sum(lengths[number] for number in numbers if number < len(lengths))
    if size > _MOST_SHEET_BYTES:
        raise _too_much_text(_MOST_SHEET_BYTES)


class _Scan:
    """Collects a sheet's facts. In a workbook that `is_stale`, a program wrote the formulas."""

    def __init__(self, looks: dict[bytes, tuple[str, bool]], *, is_stale: bool) -> None:
        self._facts = Facts()
        self._looks = looks
        self._is_stale = is_stale
        self._styled = re.compile(rb' s="(%b)"[^>/]*>' % b"|".join(looks))
        self._shared: dict[bytes, tuple[str, str]] = {}  # each shared formula's text and kind
        self._zeros: defaultdict[int, list[tuple[int, str]]] = defaultdict(list)
        self._calculated: set[int] = set()  # columns in which a formula has a real result
        self._height = 1
        self._width = 26

    def read(self, block: bytes) -> None:
        self._measure(block)
        self._facts.merged += [_range(each.decode()) for each in _MERGED.findall(block)]
        if b"<f" in block:
            for formula in _FORMULA.finditer(block):
                self._add_formula(formula)
        for styled in self._styled.finditer(block) if self._looks else ():
            start = block.rfind(b"<", 0, styled.start())
            address = _CELL_ADDRESS.search(block, start, styled.end())
            if address:
                self._add_look(*_place(address), *self._looks[styled[1]])

    def finish(self) -> Facts:
        """Programs that cannot calculate save 0 as the result of every formula."""
        for column, zeros in self._zeros.items():
            for row, text in zeros if column not in self._calculated else ():
                self._facts.unsaved.setdefault(row, []).append((column, text))
        return self._facts

    def _measure(self, block: bytes) -> None:
        last_value = max(block.rfind(b"</v>"), block.rfind(b"</is>"), 0)
        address = _CELL_ADDRESS.search(
            block, max(block.rfind(b"<c ", 0, last_value), 0), last_value
        )
        if address:
            self._height = max(self._height, int(address[2]))
        for letters in set(_FAR_COLUMN.findall(block)):
            self._width = max(self._width, _column(letters.decode()) + 1)
        if self._height * self._width > _MOST_CELLS:
            raise UsageError(
                say(
                    "It is too large: a sheet spans over {:,} cells. "
                    "Delete any stray cell that is far from the rest, or save it as CSV.",
                    _MOST_CELLS,
                )
            )

    def _add_look(self, row: int, column: int, code: str, is_bold: bool) -> None:
        if is_bold:
            self._facts.bold[column].add(row)
        if code == "%":
            self._facts.percent[column].add(row)
        elif code:
            self._facts.padded.setdefault(row, []).append((column, len(code)))

    def _add_formula(self, formula: re.Match[bytes]) -> None:
        result = formula["result"]
        is_unsaved = not result and b't="str"' not in formula["cell"]
        address = _CELL_ADDRESS.search(formula["cell"])
        if not address:
            if is_unsaved:
                raise UsageError(
                    say("A formula has no saved result. Open the file and save it again.")
                )
            return
        row, column = _place(address)
        text = html.unescape((formula["text"] or b"").decode(errors="replace"))
        kind = _kind_of_formula(text, row, column)
        shared = _SHARED.search(formula["options"])
        if shared:
            text, kind = self._shared.setdefault(shared[1], (text, kind))
        if kind:
            (self._facts.totals if kind == "total" else self._facts.derived)[column].add(row)
        if is_unsaved:
            self._facts.unsaved.setdefault(row, []).append((column, f"={text}"))
        elif result == b"0.0" or (result == b"0" and self._is_stale):
            self._zeros[column].append((row, f"={text}"))
        elif not kind:
            self._calculated.add(column)


def _kind_of_formula(text: str, row: int, column: int) -> str:
    """ "total" or "derived" for one that draws on several other rows of its own column."""
    if "!" in text or "@" in text or "#This Row" in text:
        return ""
    cells = _ADDRESS.findall(text)
    rows = [int(number) for letters, number in cells if _column(letters) == column]
    is_whole_column = "[" in text and text.startswith("SUBTOTAL")  # SUBTOTAL(109,Sales[amount])
    if row in rows or not (rows or is_whole_column):
        return ""
    if _TOTAL.fullmatch(text.replace(" ", "").upper()) and (len(rows) > 1 or "(" in text):
        return "total"
    return "derived" if len(rows) == len(cells) > 1 else ""


def _looks(styles: ElementTree.Element) -> dict[bytes, tuple[str, bool]]:
    """For each style that matters: "%", the zeros of a padded number or "", and if it is bold."""
    codes = _BUILT_IN_FORMATS | {
        each.get("numFmtId", ""): each.get("formatCode", "")
        for each in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    bold_fonts = {
        str(number)
        for number, font in enumerate(styles.iterfind("{*}fonts/{*}font"))
        if any(each.get("val") not in ("0", "false") for each in font.iterfind("{*}b"))
    }
    looks = {}
    for number, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")):
        code = re.sub(r'"[^"]*"|[\\_].', "", codes.get(style.get("numFmtId", ""), ""))
        if not re.fullmatch("000+", code):
            code = "%" if "%" in code else ""
        if code or style.get("fontId") in bold_fonts:
            looks[b"%d" % number] = (code, style.get("fontId") in bold_fonts)
    return looks


def _defined_table(table: ElementTree.Element) -> DefinedTable:
    return DefinedTable(
        name=table.get("displayName", ""),
        cells=_range(table.get("ref", "")),
        has_header=table.get("headerRowCount") != "0",
        has_totals=table.get("totalsRowCount", "0") != "0",
    )


def _remarks(drawing: ElementTree.Element) -> Iterator[str]:
    for shape in drawing.iterfind(".//{*}txBody"):
        lines = (
            "".join(run.text or "" for run in paragraph.iterfind(".//{*}t"))
            for paragraph in shape.iterfind("{*}p")
        )
        text = " ".join(lines).strip()
        if text:
            yield say("[text box: {}]", text)
    yield from ("[chart]" for _ in drawing.iterfind(".//{*}chart"))
    yield from ("[picture]" for _ in drawing.iterfind(".//{*}pic"))


def _relation_ids(element: ElementTree.Element) -> list[str]:
    return [value for name, value in element.items() if name.endswith("}id")]


def _place(address: re.Match[bytes]) -> tuple[int, int]:
    return int(address[2]), _column(address[1].decode())


def _range(text: str) -> Range:
    corners = _ADDRESS.findall(text) or [("A", "0")]
    return Range(
        top=int(corners[0][1]),
        left=_column(corners[0][0]),
        bottom=int(corners[-1][1]),
        right=_column(corners[-1][0]),
    )


def _column(letters: str) -> int:
    number = 0
    for letter in letters:
        number = 26 * number + ord(letter) - ord("A") + 1
    return number - 1
