import io
import lzma
from pathlib import Path

import pptx
import pytest
from PIL import Image
from pptx.chart.data import CategoryChartData, XyChartData
from pptx.enum.chart import XL_CHART_TYPE

from tests.helpers.office import (
    check_box,
    numbered,
    report_slides,
    rules_document,
    run,
    word_document,
)

pytestmark = pytest.mark.usefixtures("without_ocr")


def saved(name):
    return lzma.decompress(Path(__file__).with_name("saved").joinpath(f"{name}.xz").read_bytes())


@pytest.fixture
def lines_of(tmp_path, read):
    def lines(document):
        document.save(tmp_path / "a.docx")
        return read("a.docx").split("\n\n")

    return lines


@pytest.mark.parametrize(
    ("style", "start", "shown"),
    [
        ("chineseCounting", 10, ["十", "十一"]),
        ("chineseCountingThousand", 100, ["一百", "一百零一"]),
        ("chineseLegalSimplified", 1, ["壹", "贰"]),
        ("ideographTraditional", 1, ["甲", "乙"]),
        ("decimalEnclosedCircleChinese", 10, ["⑩", "11"]),
        ("lowerLetter", 26, ["z", "aa"]),
        ("upperRoman", 48, ["XLVIII", "XLIX"]),
        ("decimalZero", 9, ["09", "10"]),
    ],
)
def test_numbers_are_written_as_word_shows_them(lines_of, style, start, shown):
    document = word_document(numbered("a"), numbered("b"), levels=[(style, "(%1)")], start=start)
    assert lines_of(document) == [f"({shown[0]}) a", f"({shown[1]}) b"]


def test_lists_go_on_and_restart_as_in_word(lines_of):
    paragraphs = [numbered("a"), numbered("b", 1), run("c"), numbered("d", list_id=91)]
    paragraphs += [numbered("e", 1), numbered("f", list_id=92), numbered("g", list_id=92)]
    document = word_document(*paragraphs, levels=[("decimal", "%1."), ("decimal", "%1.%2")])
    assert lines_of(document) == ["1. a", "1.1 b", "c", "2. d", "2.1 e", "1. f", "2. g"]


def test_a_style_numbers_its_paragraphs(lines_of):
    document = word_document()
    for text in "ab":
        document.add_paragraph(text, style="List Number")
    assert lines_of(document) == ["1. a", "2. b"]


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        (check_box("<w:checked/>") + check_box('<w:checked w:val="0"/>'), "☒☐"),
        ('<w:r><w:sym w:font="Wingdings 2" w:char="F052"/></w:r>', "☑"),
        (run("£", '<w:rFonts w:ascii="Wingdings 2"/>'), "☐"),
        ('<w:r><w:sym w:font="Symbol" w:char="F0B3"/></w:r>', "≥"),
        (
            f"<w:r><w:ruby><w:rt>{run('bó')}</w:rt><w:rubyBase>{run('亳')}</w:rubyBase></w:ruby></w:r>",
            "亳",
        ),
        ('<w:r><w:pict><v:shape><v:textpath string="文件"/></v:shape></w:pict></w:r>', "文件"),
        ("<m:oMath><m:r><m:t>P+1</m:t></m:r></m:oMath>", "$P+1$"),
        (run("10") + run("6", '<w:vertAlign w:val="superscript"/>'), "10^6^"),
        (run("30", "<w:strike/>") + run("15"), "~~30~~15"),
        ("<w:r><w:noBreakHyphen/><w:t>5</w:t></w:r>", "-5"),
        (run("a*b_c [1] &lt;x&gt;"), "a*b_c [1] <x>"),
    ],
)
def test_what_stands_in_a_sentence_keeps_its_meaning(lines_of, markup, text):
    assert lines_of(word_document(run("(") + markup + run(")"))) == [f"({text})"]


def test_a_picture_leaves_a_mark_and_a_merged_amount_is_shown_once(lines_of):
    document = word_document(run("Before"))
    Image.new("RGB", (9, 9)).save(picture := io.BytesIO(), "PNG")
    document.add_picture(picture)
    table = document.add_table(2, 3)
    for column, text in enumerate(["North", "2000"]):
        table.cell(0, column).merge(table.cell(1, column)).text = text
    table.cell(1, 2).text = "a|b"
    _, mark, rows = lines_of(document)
    assert mark == "[Not read: a picture]"
    assert rows.startswith("| North | 2000 |  |") and rows.endswith(
        r"| North | (as above) | a\|b |"
    )


@pytest.mark.parametrize(
    ("name", "source", "boxes"),
    [
        ("a.docx", None, "☒同意☐不同意"),
        ("a.wps", None, "☒同意☐不同意"),
        ("a.doc", "rules.doc", "[Not read: box]"),
        ("a.wps", "rules.doc", "[Not read: box]"),
        ("a.odt", "rules.odt", "☒同意☐不同意"),
        ("a.rtf", "rules.rtf", "[Not read: box]"),
        ("a.doc", "rules.rtf", "[Not read: box]"),
    ],
)
def test_every_word_processors_file_reads_alike(tmp_path, read, name, source, boxes):
    if source:
        (tmp_path / name).write_bytes(saved(source))
    else:
        rules_document().save(tmp_path / name)
    text = read(name)
    for expected in ("第三条 报销", "（二） 国外出差", "QX-2041", "| 票据 |  | 107 |", boxes):
        assert expected in text


def test_a_doc_file_may_be_a_web_page(tmp_path, read):
    (tmp_path / "a.doc").write_text('<html><meta charset="gbk"><p>通知<img alt="图">', "gbk")
    assert read("a.doc") == "通知[Not read: a picture 图]"


@pytest.mark.parametrize("name", ["report.pptx", "report.ppt", "report.odp"])
def test_slides_keep_their_tables(tmp_path, read, name):
    if name.endswith("x"):
        report_slides().save(tmp_path / name)
    else:
        (tmp_path / name).write_bytes(saved(name))
    text = read(name)
    assert text.endswith("| 票据 |  | 107 |")
    assert ("## 应收款" if name.endswith("t") else "[page 2]\n## 应收款") in text


def test_a_charts_values_stay_with_their_labels(tmp_path, read):
    bars = CategoryChartData()
    bars.categories = ["East", "South", "West"]
    bars.add_series("Sales", [None, 8.2, 731])
    points = XyChartData()
    points.add_series("Load").add_data_point(1.5, 40)
    deck = pptx.Presentation()
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    shapes.add_chart(XL_CHART_TYPE.BAR_CLUSTERED, 0, 0, 99, 99, bars)
    shapes.add_chart(XL_CHART_TYPE.XY_SCATTER, 0, 0, 99, 99, points)
    deck.save(tmp_path / "a.pptx")
    text = read("a.pptx")
    assert text.count("[Chart]") == 2
    assert "| South | 8.2 |\n| West | 731 |" in text and "| 1.5 | 40 |" in text


def test_an_rtf_file_keeps_its_check_boxes(tmp_path, read):
    field = r"{\field{\*\fldinst FORMCHECKBOX {\*\formfield{\fftype1\ffres%d\ffdefres1}}}}"
    (tmp_path / "a.rtf").write_text(rf"{{\rtf1 {field % 25}yes {field % 0}no\par}}")
    assert read("a.rtf") == "☒yes ☐no"
