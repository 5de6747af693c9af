"""Marks where each slide of a .pptx file starts, since anydoc runs them together."""

from react_agent.tools.documents.formats.package import Package, child, local_name, new

NEW_SLIDE = "\uf8f0"  # a private character


def prepare_slides(package: Package) -> None:
    for root in package.roots("slide"):
        shapes = child(root, "cSld/spTree")
        if local_name(root) != "sld" or shapes is None:
            continue
        for properties in root.iter("{*}rPr"):
            text = child(properties.getparent(), "t")
            is_raised = properties.get("baseline", "0")[0] not in "0-"
            if is_raised and text is not None and (text.text or "").strip():
                text.text = f"^{text.text}^"  # Otherwise 10⁶ would read as 106.
        marker = new(root, "sp/txBody")
        drawing = root.makeelement("{http://schemas.openxmlformats.org/drawingml/2006/main}p")
        marker[0].append(new(drawing, "p/r/t", NEW_SLIDE))
        shapes.insert(0, marker)
