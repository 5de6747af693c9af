"""Write the shared folder of a made-up Chinese company: five PDFs, five Word files and two tables.

documents.json maps each path to its blocks. A block is a paragraph, a heading ("# ", "## ") or a
table (a list of rows, in Word files only). The first block is the title; in a PDF each chapter gets
its own page.
"""

import csv
import json
import random
from datetime import date, timedelta
from pathlib import Path

from docx import Document
from openpyxl import Workbook
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.pdfmetrics import registerFont
from reportlab.platypus import PageBreak, Paragraph, SimpleDocTemplate

FONT = "STSong-Light"


def write_folder(folder: Path) -> None:
    """Write every file under `folder`, with the same content each time."""
    documents = json.loads(Path(__file__).with_name("documents.json").read_text(encoding="utf-8"))
    for name, (title, *blocks) in documents.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        write = _write_pdf if path.suffix == ".pdf" else _write_word
        write(path, title, blocks)
    _write_sales(folder / "2025年上半年销售台账.xlsx")
    _write_claims(folder / "财务" / "报销明细导出.csv")


def _heading(block: str) -> tuple[int, str]:
    """A block's heading level (0 for a paragraph) and its text."""
    text = block.lstrip("#")
    return len(block) - len(text), text.strip()


def _write_pdf(path: Path, title: str, blocks: list) -> None:
    registerFont(UnicodeCIDFont(FONT))

    def paragraph(text: str, size: int) -> Paragraph:
        style = ParagraphStyle("", fontName=FONT, fontSize=size, leading=2 * size, wordWrap="CJK")
        return Paragraph(text, style)

    story = [paragraph(title, 20)]
    for level, text in map(_heading, blocks):
        if level == 1 and len(story) > 1:
            story.append(PageBreak())
        story.append(paragraph(text, (12, 16, 14)[level]))
    SimpleDocTemplate(str(path), title=title, invariant=True).build(story)


def _write_word(path: Path, title: str, blocks: list) -> None:
    document = Document()
    document.add_heading(title, 0)
    for block in blocks:
        if isinstance(block, list):
            table = document.add_table(0, len(block[0]), "Table Grid")
            for row in block:
                for cell, text in zip(table.add_row().cells, row, strict=True):
                    cell.text = text
        else:
            level, text = _heading(block)
            document.add_paragraph(text, f"Heading {level}" if level else None)
    document.save(str(path))


def _days(rng: random.Random, count: int) -> list[date]:
    return sorted(date(2025, 1, 1) + timedelta(rng.randrange(181)) for _ in range(count))


def _write_sales(path: Path) -> None:
    rng = random.Random(1)
    prices = {"温湿度记录仪": 465, "压力变送器": 1280, "电磁流量计": 3150, "数据采集网关": 2090}
    book = Workbook()
    sheet = book.active
    sheet.title = "订单"
    sheet.append(["澄屿仪器有限公司2025年上半年销售台账"])
    sheet.merge_cells("A1:G1")
    sheet.append(["制表：销售部"])
    sheet.append([])
    sheet.append(["订单号", "日期", "区域", "产品", "数量（台）", "单价（元）", "金额（元）"])
    for number, day in enumerate(_days(rng, 150), 1):
        region = rng.choice(["华东", "华南", "华北", "西南"])
        product, count = rng.choice(list(prices)), rng.randint(1, 30)
        price = prices[product]
        sheet.append([f"XS{number:04}", day, region, product, count, price, count * price])
    book.save(path)


def _write_claims(path: Path) -> None:
    rng = random.Random(2)
    with path.open("w", encoding="gbk", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["单据号", "报销日期", "部门", "费用类别", "报销金额"])
        for number, day in enumerate(_days(rng, 200), 1):
            department = rng.choice(["研发部", "销售部", "生产部", "市场部", "行政部"])
            category = rng.choice(["差旅费", "招待费", "办公费", "培训费"])
            when = f"{day.year}/{day.month}/{day.day}"
            writer.writerow([f"BX{number:04}", when, department, category, rng.randint(60, 4800)])
