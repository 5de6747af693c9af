"""Writes small documents with the libraries that other programs use, and calls a tool on them."""

import docx
import openpyxl
import pptx
from reportlab.pdfbase import cidfonts, pdfmetrics
from reportlab.pdfgen.canvas import Canvas

from react_agent import Agent, tools
from react_agent.testing import FakeModel
from tests.helpers.common import action, answer


def run_tool(folder, name, *, context=None, limits=None, **args):
    model = FakeModel([action(name, **args), answer("done")], context=context)
    return Agent(model, tools=[getattr(tools, name)], workdir=folder, limits=limits).run("Go")


def observe(folder, name, **args):
    return run_tool(folder, name, **args).steps[0].observation


def write_pdf(path, pages, password=None):
    """A page with no text gets a drawing, as a scan has only a picture."""
    pdfmetrics.registerFont(cidfonts.UnicodeCIDFont("STSong-Light"))
    canvas = Canvas(str(path), encrypt=password)
    for page in pages:
        canvas.rect(10, 10, 5, 5)
        text = canvas.beginText(40, 800)
        text.setFont("STSong-Light", 10)
        text.textLines(page)
        canvas.drawText(text)
        canvas.showPage()
    canvas.save()


def write_word(path, sections, table=()):
    document = docx.Document()
    for heading, text in sections.items():
        document.add_heading(heading)
        for paragraph in text.splitlines():
            document.add_paragraph(paragraph)
    if table:
        grid = document.add_table(len(table), len(table[0]))
        for row, values in zip(grid.rows, table, strict=True):
            for cell, value in zip(row.cells, values, strict=True):
                cell.text = value
    document.save(path)


def write_slides(path, texts, note=""):
    deck = pptx.Presentation()
    for text in texts:
        slide = deck.slides.add_slide(deck.slide_layouts[6])
        slide.shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text = text
    slide.notes_slide.notes_text_frame.text = note
    deck.save(path)


def write_workbook(path, sheets, merged=()):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for cells in merged:
            sheet.merge_cells(cells)
    book.save(path)
