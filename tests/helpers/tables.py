"""Writes small tables, and queries them through the public tools."""

import openpyxl
from openpyxl.styles import Font
from openpyxl.worksheet.table import Table

from react_agent.errors import ToolError
from react_agent.testing import tool_context
from react_agent.tools import query_table


def book(text, *, merged=(), bold=(), tables=(), formats=()):
    """A maker of a workbook. Rows are parted by /, and cells by commas. '1 is the text 1."""

    def make(path):
        workbook = openpyxl.Workbook()
        sheet = workbook.active
        for row in text.split(" / "):
            sheet.append([_cell(each) for each in row.split(",")])
        for cells in merged:
            sheet.merge_cells(cells)
        for cell in bold:
            sheet[cell].font = Font(bold=True)
        for name, cells in tables:
            sheet.add_table(Table(displayName=name, ref=cells))
        for cell, code in formats:
            sheet[cell].number_format = code
        workbook.save(path)

    return make


def _cell(text):
    try:
        return float(text)
    except ValueError:
        return text.removeprefix("'") or None


def write_table(folder, table):
    """Returns the file's name. A string is CSV, with / between its lines."""
    if callable(table):
        table(folder / "a.xlsx")
        return "a.xlsx"
    (folder / "a.csv").write_text(table.replace(" / ", "\n") + "\n", "utf-8")
    return "a.csv"


def ask(folder, filename, sql, assume=""):
    """The result's text, or the error's."""
    try:
        return query_table(filename, sql, assume, context=tool_context(workdir=folder))
    except ToolError as error:
        return f"Error: {error}"
