"""The `search_files` tool. The libraries behind it load at first use."""

from concurrent import futures
from dataclasses import replace

from react_agent.errors import ToolError
from react_agent.support.language import translated
from react_agent.support.source import Source
from react_agent.support.text import estimate_tokens
from react_agent.support.threads import in_thread
from react_agent.toolkit.context import ToolContext, access_of
from react_agent.toolkit.tool import builtin
from react_agent.tools.workspace.folder import explaining
from react_agent.tools.workspace.readable import readable_files
from react_agent.tools.workspace.reading import is_table

_MOST_NAMED = 3  # of the files that could not be read
_TIME_TO_ANSWER = "If the answer is above, call no more tools, and write the Final Answer."


@builtin(read_only=True)
def search_files(query: str, *, context: ToolContext) -> str:
    """
    Search the user's documents and tables for the best passages. Use it first, before you answer.

    Args:
        query: Key words from the question.
    """
    from react_agent.tools.documents.index import Index

    if not query.strip():
        raise ToolError("The query is empty. Give the words to search for.")
    # A small model's query drops the question's telling words, or translates them.
    if access_of(context).is_small:
        query += f" {access_of(context).question}"
    with explaining("search", "the folder"):
        files = readable_files(context)
        index = Index(*files.folders)
        updating, notes = in_thread(index.update), []
        if futures.wait([updating], 0.8 * context.seconds).not_done:
            notes.append(
                "The folder is still being indexed, so some files were not searched. Search again."
            )
        elif unread := updating.result():
            named = " ".join(f"{name}: {why}" for name, why in list(unread.items())[:_MOST_NAMED])
            notes.append(f"Files not searched: {len(unread)}. {named}")
        found = index.search(query)[: 3 if access_of(context).is_small else None]
    if found and access_of(context).is_small and not is_table(found[0].file or ""):
        notes.append(translated(_TIME_TO_ANSWER, context.language))
    found = [replace(each, file=files.name_of_document(each.file or "")) for each in found]
    entries: list[str] = []
    for passage in found:
        entry = f"{len(entries) + 1}. {_heading(passage)}\n{passage.text}"
        if (
            entries
            and estimate_tokens("\n\n".join([*entries, entry, *notes])) > access_of(context).room
        ):
            break
        entries.append(entry)
        context.cite(passage)
    return "\n\n".join([*(entries or ["No passage matches. Try other words."]), *notes])


def _heading(passage: Source) -> str:
    place = f"page {passage.page}" if passage.page else passage.title
    heading = ", ".join(filter(None, [passage.file, place]))
    if is_table(passage.file or ""):
        return f"{heading} (a few rows only: use query_table for any total or count)"
    return heading
