"""Loads and renders the templates: our own, and the user's in their place."""

import functools
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from jinja2 import FunctionLoader, StrictUndefined, TemplateSyntaxError, meta, nodes
from jinja2.sandbox import SandboxedEnvironment

from react_agent.errors import UsageError
from react_agent.prompts.language import LANGUAGES, Language
from react_agent.support import exact_json
from react_agent.support.files import read_text
from react_agent.support.language import phrase

_BUILT_IN = Path(__file__).parent
# It guards a value's white space from `strip`. It is a lone surrogate, which no real text holds.
_EDGE = "\ud802"
# What to do in each template that was once given the variable `hints`.
_IN_PLACE_OF_HINTS = {
    "question.jinja": phrase("It was always empty there, so delete what uses it."),
    "observation.jinja": phrase(
        'Use `leads`. Their names are `leads | map(attribute="tool") | list`.'
    ),
}


def verbatim(text: str) -> str:
    """A value whose white space stays, even at the start or the end of a template."""
    return text if text == text.strip() else f"{_EDGE}{text}{_EDGE}"


class Prompts:
    """One language's templates, with any from the user's folder in place of our own."""

    def __init__(self, language: Language, folder: Path | None = None) -> None:
        self.language = language
        self._files = _templates(_BUILT_IN) | _templates(_BUILT_IN / language)
        own = _templates(folder) | _templates(folder / language) if folder else {}
        for name in own.keys() - self._files.keys():
            if not name.startswith("_"):
                known = ", ".join(sorted(self._files))
                raise UsageError(
                    phrase(
                        "{} replaces no template. Name it one of {}, or start its name with _ "
                        "if it is only included by others.",
                        own[name],
                        known,
                    )
                )
        self.own_files = list(own.values())  # those of the user's templates that are in use
        self._files |= own
        self._environment = SandboxedEnvironment(
            loader=FunctionLoader(self._load),
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        # Jinja's own tojson escapes Chinese and sorts keys.
        self._environment.filters["json"] = exact_json.dumps
        for name in own:
            with self._blaming(name):
                self._environment.get_template(name)  # A fault shows now, and not in a run.
        for name in own.keys() & _IN_PLACE_OF_HINTS.keys():
            self._refuse_hints(name, _IN_PLACE_OF_HINTS[name], seen=set())

    def render(self, name: str, /, **variables: Any) -> str:
        """The template's text, less the white space round it. A `verbatim` value keeps its own."""
        file = f"{name}.jinja"
        with self._blaming(file):
            text = self._environment.get_template(file).render(variables)
        return text.strip().replace(_EDGE, "")

    def data(self, name: str) -> Any:
        """The value that a template sets under its own name."""
        file = f"{name}.jinja"
        with self._blaming(file):
            return getattr(self._environment.get_template(file).module, name)

    def _load(self, file: str) -> tuple[str, str, None] | None:
        """For Jinja's loader: a template's text and its path."""
        path = self._files.get(file)
        return (_read(path), str(path), None) if path else None

    def _refuse_hints(self, file: str, fix: str, seen: set[str]) -> None:
        """Raise if the template, or one that it includes, reads the variable `hints`.

        Rendering would not always fail: `hints | default([])` would silently be empty.
        """
        seen.add(file)
        path = self._files[file]
        tree = self._environment.parse(_read(path))
        if "hints" in meta.find_undeclared_variables(tree):
            raise UsageError(
                phrase("The template {} uses `hints`, which no longer exists. {}", path, fix)
            )
        if any(name.name == "hints" for name in tree.find_all(nodes.Name)):
            return  # It has set a variable of that name itself, which its parts may read.
        included = set(meta.find_referenced_templates(tree))
        for other in self._files:
            # None stands for a name that is only known when the template is rendered.
            may_be_included = other in included or (None in included and other.startswith("_"))
            if may_be_included and other not in seen:
                self._refuse_hints(other, fix, seen)

    @contextmanager
    def _blaming(self, file: str) -> Iterator[None]:
        """Name the template in any error. A user's can fail in every way that an expression can."""
        try:
            yield
        except UsageError:
            raise
        except Exception as error:
            line = (
                phrase(", line {}", error.lineno) if isinstance(error, TemplateSyntaxError) else ""
            )
            message = phrase("The template {}{} has a fault: {}", self._files[file], line, error)
            raise UsageError(message) from None


def load_prompts(folder: Path | None) -> Mapping[Language, Prompts]:
    """The templates of each language, with those in the user's folder in place of our own."""
    if not folder:
        return {language: _built_in(language) for language in LANGUAGES}
    if not any(_templates(folder / part) for part in ("", *LANGUAGES)):
        raise UsageError(
            phrase(
                "There are no templates in {}. "
                "Put files such as react.jinja there, or in en/ or zh/ below it.",
                folder,
            )
        )
    return {language: Prompts(language, folder) for language in LANGUAGES}


@functools.cache
def _built_in(language: Language) -> Prompts:
    return Prompts(language)


def _templates(folder: Path) -> dict[str, Path]:
    return {path.name: path for path in folder.glob("[!.]*.jinja")}


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8") if path.is_relative_to(_BUILT_IN) else read_text(path)
