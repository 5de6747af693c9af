"""Builds Word files and slides that have the features which readers tend to lose."""

import docx
import pptx
from docx.oxml import parse_xml

_OFFICE = "http://schemas.openxmlformats.org"
NAMESPACES = (
    f'xmlns:w="{_OFFICE}/wordprocessingml/2006/main" xmlns:m="{_OFFICE}/officeDocument/2006/math" '
    'xmlns:v="urn:schemas-microsoft-com:vml"'
)


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def numbered(text, level=0, list_id=90):
    place = f'<w:ilvl w:val="{level}"/><w:numId w:val="{list_id}"/>'
    return f"<w:pPr><w:numPr>{place}</w:numPr></w:pPr>{run(text)}"


def check_box(state):
    """The older kind, which is a field."""
    return (
        f'<w:r><w:fldChar w:fldCharType="begin"><w:ffData><w:checkBox>{state}</w:checkBox>'
        "</w:ffData></w:fldChar></w:r><w:r><w:instrText> FORMCHECKBOX </w:instrText></w:r>"
        '<w:r><w:fldChar w:fldCharType="end"/></w:r>'
    )


def word_document(*paragraphs, levels=(), start=1):
    """Lists 90 and 91 share `levels`, which are formats and patterns. List 92 restarts them."""
    document = docx.Document()
    for each in paragraphs:
        document.element.body.sectPr.addprevious(parse_xml(f"<w:p {NAMESPACES}>{each}</w:p>"))
    definition = "".join(
        f'<w:lvl w:ilvl="{depth}"><w:start w:val="{start}"/><w:numFmt w:val="{style}"/>'
        f'<w:lvlText w:val="{pattern}"/></w:lvl>'
        for depth, (style, pattern) in enumerate(levels)
    )
    numbering = document.part.numbering_part.element
    abstract = f'<w:abstractNum {NAMESPACES} w:abstractNumId="90">{definition}</w:abstractNum>'
    numbering.insert(0, parse_xml(abstract))
    restart = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="1"/></w:lvlOverride>'
    for list_id, override in {90: "", 91: "", 92: restart}.items():
        content = f'<w:abstractNumId w:val="90"/>{override}'
        numbering.append(parse_xml(f'<w:num {NAMESPACES} w:numId="{list_id}">{content}</w:num>'))
    return document


def rules_document():
    """LibreOffice saved it as the files called rules in tests/tools/formats/saved."""
    document = word_document(
        numbered("适用于全体员工。"),
        run("外包人员参照执行。"),
        numbered("出差须事先申请。"),
        numbered("国内出差", level=1),
        numbered("国外出差", level=1),
        numbered("报销应在十五日内办理。"),
        check_box("<w:checked/>")
        + run("同意")
        + check_box('<w:default w:val="0"/>')
        + run("不同意"),
        levels=[("chineseCounting", "第%1条"), ("chineseCounting", "（%2）")],
    )
    document.sections[0].header.paragraphs[0].text = "文件编号 QX-2041"
    _fill(document.add_table(2, 3))
    return document


def report_slides():
    """LibreOffice saved it as the files called report in tests/tools/formats/saved."""
    deck = pptx.Presentation()
    for title in ("年度汇报", "应收款"):
        slide = deck.slides.add_slide(deck.slide_layouts[5])
        slide.shapes.title.text = title
    _fill(slide.shapes.add_table(2, 3, 0, 2_000_000, 6_000_000, 1_000_000).table)
    return deck


def _fill(table):
    for row, texts in enumerate([("项目", "今年", "去年"), ("票据", "", "107")]):
        for column, text in enumerate(texts):
            table.cell(row, column).text = text
