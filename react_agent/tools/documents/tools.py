"""The `search_files` tool. The libraries behind it load at first use."""

import time
from concurrent import futures
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING

from react_agent.errors import ServiceError, ToolError, UsageError
from react_agent.support.language import say, to_say
from react_agent.support.search.indexing import MOST_SECONDS_FOR_MEANING
from react_agent.support.source import Source
from react_agent.support.text import estimate_tokens
from react_agent.support.threads import in_thread
from react_agent.toolkit.context import ToolContext, access_of
from react_agent.toolkit.tool import builtin
from react_agent.tools.workspace.folder import explaining
from react_agent.tools.workspace.readable import readable_files
from react_agent.tools.workspace.reading import is_table

if TYPE_CHECKING:
    from react_agent.tools.documents.index import Index

_SHARE_OF_TIME = 0.8  # that may go to waiting for the index
_STILL_INDEXING = to_say(
    "The folder is still being indexed, so some files were not searched. Search again."
)
_STILL_EMBEDDING = to_say("Some files were searched by words only. If need be, try synonyms.")
_MOST_NAMED = 3  # of the files that could not be read


@builtin(read_only=True)
def search_files(query: str, *, context: ToolContext) -> str:
    """
    Search the user's documents and tables for the best passages. Use it first, before you answer.

    Args:
        query: Key words from the question.
    """
    from react_agent.tools.documents.index import Index

    if not query.strip():
        raise ToolError(say("The query is empty. Give the words to search for."))
    access = access_of(context)
    with explaining("search", say("the folder")):
        files = readable_files(context)
        index = Index(*files.folders)
        found, notes = _search(index, query, _SHARE_OF_TIME * context.seconds)
        # A model's first query may drop the question's telling words, or translate them.
        if not found and not access.results:
            found = index.search(access.question)
    found = [replace(each, file=files.name_of_document(each.file or "")) for each in found]
    room = access.room // 2  # The later passages are seldom worth more of the prompt.
    entries: list[str] = []
    for passage in found:
        entry = f"{len(entries) + 1}. {_heading(passage)}\n{passage.text}"
        if entries and estimate_tokens("\n\n".join([*entries, entry, *notes])) > room:
            break
        entries.append(entry)
        context.cite(passage)
    return "\n\n".join([*(entries or [say("No passage matches. Try other words.")]), *notes])


def _search(index: "Index", query: str, seconds: float) -> tuple[list[Source], list[str]]:
    """The passages, and notes on what was not searched. It waits at most `seconds` for indexing."""
    deadline = time.monotonic() + seconds
    updating = in_thread(index.update)
    if futures.wait([updating], seconds).not_done:
        return index.search(query), [say(_STILL_INDEXING)]
    notes = []
    unread = updating.result()
    if unread:
        from react_agent.tools.documents.formats.problems import say_again

        first = islice(unread.items(), _MOST_NAMED)
        named = " ".join(f"{name}: {say_again(why)}" for name, why in first)
        notes.append(say("Files not searched: {}. {}", len(unread), named))
    embedding = index.embed()
    embedding.wait(min(MOST_SECONDS_FOR_MEANING, deadline - time.monotonic()))
    try:
        if embedding.future.done():
            embedding.future.result()
        else:
            notes.append(say(_STILL_EMBEDDING))
        return index.search(query, embedding.embedder), notes
    except (ServiceError, UsageError) as error:
        notes.append(say("Only words were compared, not meanings. {}", error))
        return index.search(query), notes


def _heading(passage: Source) -> str:
    place = say("page {}", passage.page) if passage.page else passage.title
    heading = ", ".join(filter(None, [passage.file, place]))
    if is_table(passage.file or ""):
        return say("{} (a few rows only: use query_table for any total or count)", heading)
    return heading
