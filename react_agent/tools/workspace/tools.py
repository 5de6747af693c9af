"""The file tools."""

from functools import partial

from react_agent.toolkit.context import ToolContext, access_of
from react_agent.toolkit.tool import builtin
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


@builtin(needs_approval=partial(needs_approval, append=False), idempotent=True)
def write_to_file(filename: str, content: str, *, context: ToolContext) -> str:
    """Write text to a file, replacing what it held.

    Args:
        filename: The file's name.
        content: The file's whole text.
    """
    write(filename, content, context, append=False)
    return f"Wrote {len(content)} characters to {filename}."


@builtin(needs_approval=partial(needs_approval, append=True))
def append_to_file(filename: str, content: str, *, context: ToolContext) -> str:
    """Add text to the end of a file.

    Args:
        filename: The file's name.
        content: The text to add.
    """
    write(filename, content, context, append=True)
    return f"Appended {len(content)} characters to {filename}."
