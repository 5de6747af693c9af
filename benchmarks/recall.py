"""How often `search_files` returns the passage that answers a question.

Usage: python -m benchmarks.recall [--meaning] [--every N] reworded xquad.zh.json cmrc2018_dev.json

`reworded` is the set in benchmarks/reworded, and any other is a file in SQuAD's format. A passage
counts if it is from the question's own document and holds the labelled answer. --meaning adds a row
with the search model, and downloads that if need be.
"""

import argparse
import json
import os
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from benchmarks.tables import table
from react_agent.providers.local.embedder import Embedder
from react_agent.providers.local.locate import locate
from react_agent.providers.local.purpose import Purpose
from react_agent.providers.local.search_model import DEFAULT, VARIABLE
from react_agent.tools.documents.index import Index
from react_agent.tools.workspace.folder import WorkingFolder

REWORDED = Path(__file__).with_name("reworded")
PLACES = (1, 3, 5)


class Question(NamedTuple):
    text: str
    file: str
    answers: list[str]
    kind: str


def write_squad(path: Path, folder: Path, every: int) -> list[Question]:
    """Each article becomes one text file, named by a number."""
    questions = []
    for number, article in list(enumerate(json.loads(path.read_bytes())["data"]))[::every]:
        file = f"{number}.txt"
        paragraphs = article["paragraphs"]
        (folder / file).write_text("\n\n".join(each["context"] for each in paragraphs), "utf-8")
        for paragraph in paragraphs:
            for asked in paragraph["qas"]:
                answers = [answer["text"] for answer in asked["answers"]]
                questions.append(Question(asked["question"], file, answers, path.name))
    return questions


def write_reworded(folder: Path) -> list[Question]:
    """Each document becomes one Markdown file."""
    for document in json.loads((REWORDED / "documents.json").read_bytes()):
        sections = [f"# {each['heading']}\n\n{each['text']}" for each in document["sections"]]
        path = folder / f"{document['name']}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n\n".join(sections), "utf-8")
    lines = (REWORDED / "questions.jsonl").read_text("utf-8").splitlines()
    return [
        Question(each["question"], f"{each['document']}.md", [each["quote"]], each["kind"])
        for each in map(json.loads, lines)
    ]


def measure(index: Index, questions: list[Question], embedder: Embedder | None) -> list[list[str]]:
    """A row for each kind of question."""
    hits_by_kind = defaultdict(list)
    for question in questions:
        hits = [
            found.file == question.file and any(each in found.text for each in question.answers)
            for found in index.search(question.text, embedder)
        ]
        hits_by_kind[question.kind].append(hits)
    rows = []
    for kind, results in hits_by_kind.items():
        recalls = [sum(any(hits[:place]) for hits in results) / len(results) for place in PLACES]
        by = "words and meaning" if embedder else "words"
        rows.append([kind, by, f"{len(results):,}", *(f"{recall:.1%}" for recall in recalls)])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+")
    parser.add_argument("--meaning", action="store_true")
    parser.add_argument("--every", type=int, default=1, help="Take every Nth article of a file.")
    options = parser.parse_args()
    if options.meaning:  # It is found first, since the indexes go to another data folder.
        model = locate(os.environ.get(VARIABLE) or DEFAULT, ask=True, purpose=Purpose.EMBEDDING)
        os.environ[VARIABLE] = str(model)
    rows = []
    for name in options.sets:
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as home:
            os.environ["REACT_AGENT_HOME"] = home
            if name == "reworded":
                questions = write_reworded(Path(folder))
            else:
                questions = write_squad(Path(name), Path(folder), options.every)
            index = Index(WorkingFolder(Path(folder), None))
            index.update()
            rows += measure(index, questions, None)
            if options.meaning:
                embedding = index.embed()
                embedding.future.result()
                rows += measure(index, questions, embedding.embedder)
    recalls = [f"Recall at {place}" for place in PLACES]
    print(table("Recall", ["Set", "By", "Questions", *recalls], rows))


if __name__ == "__main__":
    main()
