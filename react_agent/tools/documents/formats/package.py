"""A zipped Office file, whose XML can be changed before anydoc reads it."""

import io
import zipfile
from collections.abc import Iterator
from typing import Any

from lxml import etree

from react_agent.tools.documents.formats.parts import check_markup_size

Element = Any  # lxml's, which has no types
_PARSER = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)


class Package:
    def __init__(self, data: bytes) -> None:
        self._archive = zipfile.ZipFile(io.BytesIO(data))
        self._opened: dict[str, Element] = {}
        markup = (".xml", ".rels", "html")
        check_markup_size(
            sum(each.file_size for each in self._archive.filelist if each.filename.endswith(markup))
        )

    def roots(self, *starts: str) -> Iterator[Element]:
        """The XML parts whose names, less their folders, start so. Changes to them are kept."""
        for name in sorted(self._archive.namelist()):
            if "/glossary/" in name:  # Word's templates for content, with lists of their own
                continue
            if name.endswith(".xml") and name.rpartition("/")[2].startswith(starts):
                if name not in self._opened:
                    self._opened[name] = _parsed(self._archive.read(name))
                yield self._opened[name]

    def to_bytes(self) -> bytes:
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w") as copy:
            for name in dict.fromkeys(self._archive.namelist()):
                root = self._opened.get(name)
                is_as_it_was = root is None
                data = (
                    self._archive.read(name)
                    if is_as_it_was
                    else etree.tostring(root, encoding="utf-8")
                )
                copy.writestr(name, data)
        self._opened.clear()
        return file.getvalue()


def _parsed(data: bytes) -> Element:
    try:
        return etree.fromstring(data, _PARSER)
    except etree.XMLSyntaxError as error:
        if error.code == etree.ErrorTypes.ERR_NO_MEMORY:
            raise MemoryError from None
        raise


def local_name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def attribute(element: Element | None, name: str = "val") -> str:
    """An attribute in any namespace, since Strict files have their own. It is "" if missing."""
    pairs = () if element is None else element.items()
    return next((str(value) for key, value in pairs if key.rpartition("}")[2] == name), "")


def child(element: Element | None, path: str) -> Element | None:
    """The first element at a path such as "pPr/numPr", in any namespace."""
    return None if element is None else element.find("{*}" + path.replace("/", "/{*}"))


def new(like: Element, path: str, text: str | None = None) -> Element:
    """New elements, each inside the last, in the namespace of `like`. The last has the text."""
    namespace = like.tag.rpartition("}")[0] + "}"
    first, *others = path.split("/")
    outermost = innermost = etree.Element(namespace + first)
    for name in others:
        innermost = etree.SubElement(innermost, namespace + name)
    if text is not None:
        innermost.text = text
        innermost.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
    return outermost
