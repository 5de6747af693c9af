"""What python-calamine leaves out of an OpenDocument sheet: its merged cells."""

import zipfile
from xml.etree.ElementTree import Element, iterparse

from react_agent.support.tables.facts import Facts, Range

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def facts_of(archive: zipfile.ZipFile, sheet: str) -> Facts:
    merged: list[Range] = []
    row = 1
    with archive.open("content.xml") as xml:
        for _, element in iterparse(xml):
            if element.tag == f"{_TABLE}table-row":
                merged += _merged_in(element, row)
                row += _count(element, "rows-repeated")
                element.clear()
            elif element.tag == f"{_TABLE}table":
                if element.get(f"{_TABLE}name") == sheet:
                    break
                merged = []
                row = 1
    return Facts(merged=merged)


def _merged_in(cells: Element, row: int) -> list[Range]:
    merged = []
    column = 0
    for cell in cells:
        bottom = row + _count(cell, "rows-spanned") - 1
        right = column + _count(cell, "columns-spanned") - 1
        if bottom > row or right > column:
            merged.append(Range(top=row, left=column, bottom=bottom, right=right))
        column += _count(cell, "columns-repeated")
    return merged


def _count(element: Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))
