"""How every script writes the report.

A topic's sections are written only while its whole page is in the prompt. The reply that writes
them notes the page's figure, since the ending needs it after the page has gone.
"""

import re

from benchmarks.jobs.prompt import Call, NotShownError, Prompt, found

_PROSE = (
    "The survey describes a sector that is growing more slowly than its owners had hoped. Repairs "
    "run late, permits wait on a timetable that nobody has published, and crews are hard to book. "
    "Money is easier to find than it was, but lenders want to know who will pay for new lines "
    "before they commit. Until the regulator decides, most operators will keep what they have "
    "running and put off anything larger, and the contracts give them little reason to do more."
)


class Report:
    """How far the report has got, as far as one prompt shows."""

    def __init__(self, prompt: Prompt) -> None:
        prompt.need("read_plan", "search", "read_page", "add_section")
        text = prompt.text
        self._noted = dict(re.findall(r"\b([a-z]+)=(\d{4})\b", text))  # such as wind=4817
        lists = re.findall(r"(?:Topics|Left): ([a-z, ]*)\.", text)  # the plan, or a note of it
        if not lists:
            raise NotShownError("The prompt does not show the plan")
        left = [topic for topic in re.findall(r"\w+", lists[-1]) if topic not in self._noted]
        pages = {topic: _whole_page(topic, text) for topic in left}
        self._read = {
            topic: found(r"produced (\d+) GWh", page) for topic, page in pages.items() if page
        }
        self.unread = [topic for topic in left if topic not in self._read]
        self.is_done = not left

    def writes(self) -> list[Call]:
        """The sections on the pages in view, and the ending if those are the last."""
        sections = {}
        for topic, figure in self._read.items():
            sections[f"{topic} findings"] = f"Output was {figure} GWh. {_PROSE}"
            sections[f"{topic} outlook"] = _PROSE
        if not self.unread:
            figures = [f"{topic} {figure}" for topic, figure in (self._noted | self._read).items()]
            sections["ending"] = f"Output in GWh: {', '.join(figures)}."
        return [("add_section", {"title": title, "text": text}) for title, text in sections.items()]

    def new_notes(self) -> str:
        """The notes for an agent that keeps the plan and the text of every reply."""
        return _notes(self._read)

    def all_notes(self) -> str:
        """The notes for an agent that drops old steps whole."""
        return f"{_notes(self._noted | self._read)} Left: {', '.join(self.unread)}."

    def program(self, pages_at_once: int) -> str:
        """The next step as Python: write what has been read, and print the next pages."""
        lines = [f"# {self.all_notes()}"]
        lines += [f"{name}({args['title']!r}, {args['text']!r})" for name, args in self.writes()]
        if self.unread:
            lines.append(f"for t in {self.unread[:pages_at_once]}: print(read_page(search(t)))")
        return "\n".join(lines)


def _notes(figures: dict[str, str]) -> str:
    return " ".join(f"{topic}={figure}" for topic, figure in figures.items())


def _whole_page(topic: str, text: str) -> str | None:
    """A page has its title, eleven paragraphs of plain sentences, and its last line."""
    paragraph = r"[A-Z][\w ,.']+\.\n"
    page = re.search(rf"Survey of {topic}\n(?:{paragraph}){{11}}End of the survey", text)
    return page and page[0]
