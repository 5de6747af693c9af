"""Prepares OpenDocument files for anydoc: slides, Chinese numbers, headers and form controls."""

from react_agent.tools.documents.formats.numerals import NumberTags
from react_agent.tools.documents.formats.package import Element, Package, attribute, child, new
from react_agent.tools.documents.formats.slides import NEW_SLIDE

_NAMESPACE = "{urn:oasis:names:tc:opendocument:xmlns:%s:1.0}"
_NUMBER_STYLES = {  # A format is written as its first numbers: "一, 二, 三, ...".
    "一": "chineseCounting",
    "壹": "chineseLegalSimplified",
    "甲": "ideographTraditional",
    "子": "ideographZodiac",
    "①": "decimalEnclosedCircle",
    "１": "decimalFullWidth",
}


def prepare_open_document(package: Package, tags: NumberTags) -> None:
    roots = list(package.roots("content.xml", "styles.xml"))
    for root in roots:
        for level in root.iter("{*}list-level-style-number", "{*}outline-level-style"):
            _tag_number(level, tags)
        _mark_slides(root)
        _write_controls(root)
        _write_check_boxes(root)
    margins = [each for root in roots for each in root.iterfind(".//{*}master-page/*")]
    for root in roots:
        body = child(root, "body/text")
        if body is not None:
            _add_margins(body, margins)


def _tag_number(level: Element, tags: NumberTags) -> None:
    style = _NUMBER_STYLES.get(attribute(level, "num-format")[:1])
    if style:
        suffix = tags.tag(style) + attribute(level, "num-suffix")
        level.set(_NAMESPACE % "style" + "num-suffix", suffix)


def _mark_slides(root: Element) -> None:
    for slide in root.iterfind("{*}body/{*}presentation/{*}page"):
        for preview in slide.findall("{*}frame/{*}table/../{*}image"):  # a picture of a table
            preview.getparent().remove(preview)
        frame = new(slide, "frame/text-box")
        frame.set(_NAMESPACE % "presentation" + "class", "title")  # anydoc puts titles first.
        frame[0].append(_text(root, "p", NEW_SLIDE))
        slide.insert(0, frame)


def _write_controls(root: Element) -> None:
    """A form's controls are listed apart from the places that show them."""
    shown = {}
    for control in root.iterfind(".//{*}form/*"):
        is_box = control.tag.endswith(("}checkbox", "}radio"))
        state = attribute(control, "current-state") or attribute(control, "current-selected")
        box = "☒" if state in ("checked", "true") else "☐"
        value = box + attribute(control, "label") if is_box else attribute(control, "current-value")
        shown[attribute(control, "id")] = value
    for place in list(root.iter(_NAMESPACE % "drawing" + "control")):
        place.addprevious(_text(root, "span", shown.get(attribute(place, "control"), "")))


def _write_check_boxes(root: Element) -> None:
    """Those that came from a Word file."""
    for field in list(root.iter("{*}fieldmark")):
        if attribute(field, "type").endswith("FORMCHECKBOX"):
            settings = {attribute(each, "name"): attribute(each, "value") for each in field}
            box = "☒" if settings.get("Checkbox_Checked") == "true" else "☐"
            field.addprevious(_text(root, "span", box))


def _add_margins(body: Element, margins: list[Element]) -> None:
    lines = []
    for margin in margins:
        text = " ".join("".join(each.itertext()) for each in margin.iter("{*}p")).strip()
        if text and not text.isdecimal():  # a page's number
            lines.append(f"[{'Header' if '}header' in margin.tag else 'Footer'}: {text}]")
    for line in dict.fromkeys(lines):
        body.insert(0 if line.startswith("[Header") else len(body), _text(body, "p", line))


def _text(root: Element, name: str, text: str) -> Element:
    element = root.makeelement(_NAMESPACE % "text" + name)
    element.text = text
    return element
