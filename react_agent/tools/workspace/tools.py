"""The file tools."""

from functools import partial

from react_agent.support.language import say
from react_agent.toolkit.context import ToolContext, access_of
from react_agent.toolkit.tool import builtin
from react_agent.tools.workspace.changes import appending, editing, overwriting
from react_agent.tools.workspace.folder import explaining
from react_agent.tools.workspace.readable import readable_files
from react_agent.tools.workspace.reading import listing, read
from react_agent.tools.workspace.writing import needs_approval, write


@builtin(read_only=True)
def read_file(filename: str, offset: int = 0, *, context: ToolContext) -> str:
    """Read a file in the working folder: text, PDF, Word, PowerPoint, Excel or HTML.

    Args:
        filename: The file's name.
        offset: 0 to read from the start.
    """
    files = readable_files(context)
    with explaining("read", filename):
        path = files.existing(files.file(filename))
        return read(path, files.name(path), offset, context)


@builtin(read_only=True)
def list_files(folder: str = ".", *, context: ToolContext) -> str:
    """List the files in the working folder.

    Args:
        folder: . for all of them.
    """
    with explaining("list", folder):
        return listing(readable_files(context), folder, access_of(context).room)


@builtin(needs_approval=partial(needs_approval, overwriting), idempotent=True)
def write_to_file(filename: str, content: str, *, context: ToolContext) -> str:
    """Write text to a file, replacing what it held.

    Args:
        filename: The file's name.
        content: The file's whole text.
    """
    write(overwriting, filename, context, content=content)
    return say("Wrote {} characters to {}.", len(content), filename)


@builtin(needs_approval=partial(needs_approval, appending))
def append_to_file(filename: str, content: str, *, context: ToolContext) -> str:
    """Add text to the end of a file.

    Args:
        filename: The file's name.
        content: The text to add.
    """
    write(appending, filename, context, content=content)
    return say("Appended {} characters to {}.", len(content), filename)


@builtin(needs_approval=partial(needs_approval, editing))
def edit_file(filename: str, old: str, new: str, *, context: ToolContext) -> str:
    """Replace one place in a text file, and keep the rest.

    Args:
        filename: The file's name.
        old: The exact text to replace. It must be in the file only once.
        new: The text to put there. Empty to delete.
    """
    write(editing, filename, context, old=old, new=new)
    return say("Replaced one place in {}.", filename)
