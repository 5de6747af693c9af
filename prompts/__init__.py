"""The words that the model is shown, as Jinja templates in English and Chinese."""

from react_agent.prompts.language import LANGUAGES, Language, language_of
from react_agent.prompts.templates import Prompts, load_prompts, verbatim

__all__ = ["LANGUAGES", "Language", "Prompts", "language_of", "load_prompts", "verbatim"]
