import pytest
from PIL import Image, ImageDraw, ImageFont
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase import cidfonts, pdfmetrics
from reportlab.pdfgen.canvas import Canvas

from tests.helpers.documents import observe

ROWS = [
    ("项目", "2025", "2024"),
    ("现金", "900.00", "800.00"),
    ("票据", "", "7"),
    ("存货", "55.10", ""),
]
TABLE = "\n".join(f"| {' | '.join(row)} |" for row in ROWS)


@pytest.fixture
def canvas(tmp_path):
    pdfmetrics.registerFont(cidfonts.UnicodeCIDFont("STSong-Light"))
    return Canvas(str(tmp_path / "a.pdf"), initialFontName="STSong-Light", initialFontSize=10)


@pytest.fixture
def page(canvas, read):
    def text():
        canvas.save()
        return read("a.pdf").removeprefix("[page 1]\n")

    return text


def write_rows(canvas, rows, uprights):
    for height in range(len(rows) + 1 if uprights else 0):
        canvas.line(60, 500 - 30 * height, 360, 500 - 30 * height)
    for left in uprights:
        canvas.line(left, 500, left, 500 - 30 * len(rows))
    for y, row in enumerate(rows):
        for x, cell in enumerate(row):
            for number, line in enumerate(cell.splitlines()):
                canvas.drawRightString(156 + 100 * x, 488 - 30 * y - 12 * number, line)


@pytest.mark.parametrize("uprights", [(60, 160, 260, 360), (160, 260), ()])
def test_a_table_keeps_its_empty_cells(canvas, page, uprights):
    write_rows(canvas, ROWS, uprights)
    assert page() == TABLE


def test_a_table_of_words_needs_no_rules(canvas, page):
    write_rows(canvas, [("姓名", "初审", "复审"), ("张三", "", "通过"), ("李四", "通过", "")], ())
    assert page() == "| 姓名 | 初审 | 复审 |\n| 张三 |  | 通过 |\n| 李四 | 通过 |  |"


def test_a_table_on_a_turned_page_under_a_watermark(canvas, page):
    canvas.setPageRotation(90)
    canvas.translate(595, 0)
    canvas.rotate(90)
    write_rows(canvas, ROWS, (60, 160, 260, 360))
    canvas.translate(200, 390)
    canvas.rotate(40)
    canvas.drawString(0, 0, "1234567890")
    assert page() == f"{TABLE}\n1234567890"


def test_a_wrapped_amount_is_joined_but_a_list_of_amounts_is_not(canvas, page):
    rows = [("a", "1,234,567.8\n9", "5"), ("b\nc", "100\n200", "3\n4")]
    write_rows(canvas, rows, (60, 160, 260, 360))
    assert page() == "| a | 1,234,567.89 | 5 |\n| b | 100 | 3 |\n| c | 200 | 4 |"


def test_columns_of_prose_are_not_read_across(canvas, page):
    lines = [f"第{number}行，这里是排成两栏的一段正文。" for number in range(16)]
    for number, line in enumerate(lines):
        canvas.drawString(60 + 250 * (number // 8), 700 - 14 * (number % 8), line)
    write_rows(canvas, ROWS, (60, 160, 260, 360))
    assert page() == "\n".join([*lines, TABLE])


def test_form_fields_stand_beside_their_labels(canvas, page):
    for height, label in {700: "金额：", 600: "同意", 500: "加急"}.items():
        canvas.drawString(60, height, label)
    canvas.acroForm.textfield(name="a", value="48250", x=130, y=694, height=18)
    canvas.acroForm.checkbox(name="b", checked=True, x=130, y=594)
    canvas.acroForm.checkbox(name="c", checked=False, x=130, y=494)
    assert page() == "金额： 48250\n同意 ☒\n加急 ☐"


def test_a_picture_and_a_drawing_leave_marks(canvas, page, without_ocr):
    canvas.drawString(60, 700, "销售情况")
    canvas.wedge(100, 100, 300, 300, 0, 200)
    canvas.drawImage(ImageReader(Image.new("RGB", (9, 9))), 100, 400, 200, 200)
    assert page() == "销售情况\n[Not read: a picture]\n[Not read: a chart or a drawing]"


def test_garbled_text_is_not_passed_on(canvas, page, without_ocr):
    canvas.drawString(60, 700, "封面")
    canvas.showPage()
    canvas.setFont("Helvetica", 10)
    canvas.addLiteral("BT 60 700 Td <0102030405060741420e0f101112> Tj ET")
    assert page().endswith(
        "[page 2]\n[Not read: this page's text is garbled, and OCR needs the ocr extra]"
    )


def receipt():
    picture = Image.new("RGB", (600, 200), "white")
    font = ImageFont.load_default(32)
    ImageDraw.Draw(picture).text((30, 60), "Taxi fare 4825", "black", font)
    return picture


def test_a_scan_with_a_watermark_is_called_a_scan(canvas, page, without_ocr):
    canvas.drawImage(ImageReader(receipt()), 0, 0, 595, 842)
    canvas.drawString(450, 15, "扫描软件")
    assert page().startswith("[Not read: this page is probably scanned")


def test_a_picture_says_what_it_needs(tmp_path, read, without_ocr):
    receipt().save(tmp_path / "a.png")
    assert 'pip install ".[ocr]"' in read("a.png")


def test_ocr_reads_scans_and_pictures(tmp_path, read):
    receipt().save(tmp_path / "scan.pdf")
    receipt().save(tmp_path / "a.png")
    assert read("a.png") == "[Read by OCR, which can misread]\nTaxi fare 4825"
    assert "scan.pdf, page 1" in observe(tmp_path, "search_files", query="taxi")
