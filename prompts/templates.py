"""Loads and renders the templates: our own, and the user's in their place."""

import functools
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from jinja2 import FunctionLoader, StrictUndefined, Template, TemplateSyntaxError
from jinja2.sandbox import SandboxedEnvironment

from react_agent.errors import UsageError
from react_agent.prompts.language import LANGUAGES, Language
from react_agent.support import exact_json
from react_agent.support.files import read_text

_BUILT_IN = Path(__file__).parent
_EDGE = "\ud802"  # A lone surrogate, which well-formed text cannot hold.


def verbatim(text: str) -> str:
    """A value whose white space stays, even where it stands at the start or the end of a template."""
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
                    f"{own[name]} replaces no template. Name it one of {known}, "
                    "or start its name with _ if it is only included by others."
                )
        self._files |= own
        self._environment = SandboxedEnvironment(
            loader=FunctionLoader(self._source),
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        # Jinja's own tojson escapes Chinese and sorts keys.
        self._environment.filters["json"] = exact_json.dumps
        for name in own:
            self._use(name, lambda template: None)

    def render(self, name: str, /, **variables: Any) -> str:
        """The template's text, less the white space round it. A `verbatim` value keeps its own."""
        text: str = self._use(f"{name}.jinja", lambda template: template.render(variables))
        return text.strip().replace(_EDGE, "")

    def data(self, name: str) -> Any:
        """The value that a template sets under its own name."""
        return self._use(f"{name}.jinja", lambda template: getattr(template.module, name))

    def _source(self, file: str) -> tuple[str, str, None] | None:
        if not (path := self._files.get(file)):
            return None
        text = (
            path.read_text(encoding="utf-8") if path.is_relative_to(_BUILT_IN) else read_text(path)
        )
        return text, str(path), None

    def _use(self, file: str, use: Callable[[Template], Any]) -> Any:
        try:
            return use(self._environment.get_template(file))
        except UsageError:
            raise
        except Exception as error:  # a user's template can fail in any way that an expression can
            line = f", line {error.lineno}" if isinstance(error, TemplateSyntaxError) else ""
            raise UsageError(
                f"The template {self._files[file]}{line} has a fault: {error}"
            ) from None


def _templates(folder: Path) -> dict[str, Path]:
    return {path.name: path for path in folder.glob("[!.]*.jinja")}


def load_prompts(folder: Path | None) -> Mapping[Language, Prompts]:
    if folder and not any(_templates(folder / part) for part in ("", *LANGUAGES)):
        raise UsageError(
            f"There are no templates in {folder}. "
            "Put files such as react.jinja there, or in en/ or zh/ below it."
        )
    return {
        language: Prompts(language, folder) if folder else _built_in(language)
        for language in LANGUAGES
    }


_built_in = functools.cache(Prompts)
