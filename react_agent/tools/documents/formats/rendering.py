"""Writes anydoc's model of a document as text.

Its own Markdown escapes punctuation, so that 1_000 or a*b would not arrive as they were written.
"""

import re
from collections.abc import Iterable

import anydoc

from react_agent.tools.documents.formats.marks import not_read
from react_agent.tools.documents.formats.numerals import numeral
from react_agent.tools.documents.formats.parts import table_text

# A picture is written as its number between two private characters, until its part is read.
PICTURE = re.compile("\uf8f1([0-9]+)\uf8f2")
_NUMBER_STYLES = {
    "lower_alpha": "lowerLetter",
    "upper_alpha": "upperLetter",
    "lower_roman": "lowerRoman",
    "upper_roman": "upperRoman",
}
_MOST_REPEATED = 200  # characters of a cell that spans rows


class Renderer:
    def __init__(self, document: anydoc.Document, *, separator: str = "\n\n") -> None:
        self.pictures: list[tuple[str, bytes]] = []  # the description and the data of each
        self._document = document
        self._separator = separator
        self._assets = document.assets
        self._unplaced = dict.fromkeys(range(len(self._assets)))
        self._notes = {note.id: note for note in document.notes}
        self._note_numbers: dict[str, int] = {}

    def text(self) -> str:
        pieces = [self._blocks(self._document.blocks, self._separator)]
        for name, note in self._notes.items():
            text = self._blocks(note.blocks)
            if text:
                pieces.append(f"{self._note_mark(name)}: {text}")
        # A .ppt file does not tell anydoc which slide a picture is on.
        pieces += [self._picture("", asset) for asset in list(self._unplaced)]
        return self._separator.join(pieces)

    def _blocks(self, blocks: Iterable[anydoc.Block] | None, separator: str = "\n") -> str:
        return separator.join(filter(str.strip, map(self._block, blocks or ())))

    def _block(self, block: anydoc.Block) -> str:
        if block.list:
            return self._list(block.list)
        if block.table:
            return self._table(block.table)
        if block.kind == "block_quote":
            return self._blocks(block.blocks)
        if block.kind == "math":
            return f"$${block.text}$$"
        text = block.text or self._inlines(block.content).strip()
        if block.kind == "heading" and text:
            return f"{'#' * min(block.level or 1, 6)} {text}"
        return text

    def _list(self, items: anydoc.List) -> str:
        lines = []
        for number, item in enumerate(items.items, items.start):
            label = f"{numeral(number, _NUMBER_STYLES.get(items.marker, 'decimal'))}."
            label = "-" if items.marker == "bullet" else item.marker_label or label
            lines.append(f"{label} " + self._blocks(item.blocks).replace("\n", "\n  "))
        return "\n".join(lines)

    def _table(self, table: anydoc.Table) -> str:
        rows: list[list[str]] = []
        for slots in table.grid:
            row = []
            for column, slot in enumerate(slots):
                if slot.cell:
                    row.append(self._blocks(slot.cell.blocks))
                elif slot.origin_col == column and rows:
                    row.append(_repeated(rows[-1][column]))
                else:
                    row.append("")
            rows.append(row)
        if table.kind == "layout":
            return "\n".join(cell for row in rows for cell in row if cell)
        return table_text(rows, has_header=table.header_rows > 0)

    def _inlines(self, inlines: Iterable[anydoc.Inline] | None) -> str:
        return "".join(map(self._inline, inlines or ()))

    def _inline(self, inline: anydoc.Inline) -> str:
        text = inline.text or ""
        match inline.kind:
            case "text" if inline.style and inline.style.strike and text.strip():
                return f"~~{text}~~"
            case "link":
                return self._inlines(inline.content)
            case "image":
                return self._picture(inline.alt or "", inline.source and inline.source.asset_id)
            case "note_ref":
                return self._note_mark(inline.note_id or "")
            case "line_break":
                return "\n"
            case "math":
                return f"${text}$"
            case "checkbox":
                return "☒" if inline.checked else "☐"
        return text

    def _note_mark(self, name: str) -> str:
        return f"[^{self._note_numbers.setdefault(name, len(self._note_numbers) + 1)}]"

    def _picture(self, description: str, asset: int | None) -> str:
        if asset is None:
            return not_read(f"a picture {description}")
        self._unplaced.pop(asset, None)
        if not self._assets[asset].media_type.startswith("image/"):
            return not_read(description or "an embedded object")
        self.pictures.append((description, self._assets[asset].data))
        return f"\uf8f1{len(self.pictures) - 1}\uf8f2"


def _repeated(text: str) -> str:
    """What a cell that spans rows shows in the later ones. A number must not be added twice."""
    is_label = len(text) <= _MOST_REPEATED and any(map(str.isalpha, text))
    return text if is_label or not text else "(as above)"
