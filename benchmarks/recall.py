"""How often `search_files` returns the passage that answers a question, on sets in SQuAD's format.

Usage: python -m benchmarks.recall xquad.zh.json xquad.en.json cmrc2018_dev.json

Each article becomes one text file, named by a number. A passage counts if it holds the labelled
answer, and is from the question's own article.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

from benchmarks.tables import table
from react_agent.tools.documents.index import Index
from react_agent.tools.workspace.folder import WorkingFolder


def measure(path: Path, folder: Path) -> list[str]:
    asked = []
    for number, article in enumerate(json.loads(path.read_bytes())["data"]):
        paragraphs = article["paragraphs"]
        (folder / f"{number}.txt").write_text(
            "\n\n".join(each["context"] for each in paragraphs), "utf-8"
        )
        asked += [(f"{number}.txt", each) for paragraph in paragraphs for each in paragraph["qas"]]
    index = Index(WorkingFolder(folder, None))
    index.update()
    first = top = 0
    for file, each in asked:
        answers = [answer["text"] for answer in each["answers"]]
        found = index.search(each["question"])
        hits = [hit.file == file and any(answer in hit.text for answer in answers) for hit in found]
        first, top = first + any(hits[:1]), top + any(hits)
    return [path.name, f"{len(asked):,}", f"{first / len(asked):.1%}", f"{top / len(asked):.1%}"]


def main() -> None:
    rows = []
    for name in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as home:
            os.environ["REACT_AGENT_HOME"] = home
            rows.append(measure(Path(name), Path(folder)))
    print(table("Recall", ["Set", "Questions", "Recall at 1", "Recall at 5"], rows))


if __name__ == "__main__":
    main()
