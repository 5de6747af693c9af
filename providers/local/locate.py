"""From a model's name to a GGUF file. The network is used only for what is not on disk."""

import os
import re
from pathlib import Path

from react_agent.errors import ServiceError, UsageError
from react_agent.providers.local.console import notice
from react_agent.providers.local.files import choose, digest, family, locked, models, parts
from react_agent.providers.local.purpose import Purpose
from react_agent.support.home import home
from react_agent.support.language import phrase

DEFAULT = "Qwen/Qwen3-4B-GGUF"
FALLBACK = "ibm-granite/granite-3.3-2b-instruct"

_REPOSITORY = re.compile(
    r"""
    (?P<name> \w[\w.-]* / \w[\w.-]* (?<!\.gguf) )  # org/repo
    (?: : (?P<quant> \w+ )                         # :Q8_0
      | / (?P<file> .+\.gguf )                     # /folder/file.gguf
    )?
    """,
    re.ASCII | re.IGNORECASE | re.VERBOSE,
)


def locate(name: str, *, ask: bool, purpose: Purpose = Purpose.CHAT) -> Path:
    """The GGUF file for a model's name. With `ask`, a person at a terminal agrees to downloads."""
    try:
        return _checked(_find(name, purpose, ask=ask) if name else _default(ask=ask))
    except OSError as error:
        raise UsageError(
            phrase(
                "Cannot read or store the model: {}. Check the permissions and the free "
                "space; REACT_AGENT_HOME sets where downloads are kept.",
                error,
            )
        ) from error


def _find(name: str, purpose: Purpose, *, ask: bool) -> Path:
    path = Path(os.path.expanduser(name))  # noqa: PTH111  (pathlib's raises for an unknown user)
    if path.is_dir():
        return _in_folder(path.resolve(), purpose)
    if path.exists():
        return path.absolute()
    match = _REPOSITORY.fullmatch(name)
    if match:
        repository = match["name"]
        wanted = match["quant"] or match["file"] or ""
        # `models/qwen` looks like a repository, but beside a folder `models` it is a mistyped path.
        if stored(repository, wanted) or not Path(path.parts[0]).is_dir():
            return _from_hub(repository, wanted, purpose, ask=ask)
    raise UsageError(
        phrase(
            "There is no file or folder {}. "
            "Name a GGUF file, a folder, or a hub repository as org/repo, org/repo:QUANT or "
            "org/repo/file.gguf (where org is not also a folder here).",
            path.absolute(),
        )
    )


def _default(*, ask: bool) -> Path:
    """The default model, or the fallback if the hub refuses the default now or did so before."""
    stored_default = stored(DEFAULT)
    if stored_default:
        return stored_default
    fell_back = home() / "models" / "use-fallback"
    stored_fallback = stored(FALLBACK)
    if stored_fallback and fell_back.exists():
        return stored_fallback
    from react_agent.providers.local.hub import NetworkError

    try:
        return _from_hub(DEFAULT, "", Purpose.CHAT, ask=ask)
    except ServiceError as error:
        if isinstance(error, NetworkError) and not stored_fallback:
            raise
    notice(phrase("{} cannot be downloaded, so the default model is {}.", DEFAULT, FALLBACK))
    path = _from_hub(FALLBACK, "", Purpose.CHAT, ask=ask)
    fell_back.touch()
    return path


def _folder_for(repository: str) -> Path:
    return home() / "models" / repository.replace("/", "--")


def stored(repository: str, wanted: str = "") -> Path | None:
    """A repository's model, if it has been downloaded."""
    folder = _folder_for(repository)
    names = [path.relative_to(folder).as_posix() for path in folder.rglob("*")]
    chosen = choose(models(names), wanted)
    return folder / chosen if chosen else None


def _from_hub(repository: str, wanted: str, purpose: Purpose, *, ask: bool) -> Path:
    path = stored(repository, wanted)
    if path:
        return path
    from react_agent.providers.local.hub import fetch

    folder = _folder_for(repository)
    with locked(folder):  # Another process may have fetched it while this one waited.
        return stored(repository, wanted) or fetch(repository, wanted, folder, purpose, ask=ask)


def _in_folder(folder: Path, purpose: Purpose) -> Path:
    names = [
        path.name for path in folder.iterdir() if path.is_file() and not path.name.startswith(".")
    ]
    found = models(names)
    if len(set(map(family, found))) > 1:
        raise UsageError(
            phrase("{} holds several models. Name one of them: {}.", folder, ", ".join(found))
        )
    chosen = choose(found)
    if chosen:
        return folder / chosen
    if any(name.endswith(".safetensors") for name in names):
        return _converted(folder, names, purpose)
    raise UsageError(
        phrase(
            "{} holds no whole GGUF or safetensors model. Name a folder that does, or a file.",
            folder,
        )
    )


def _converted(folder: Path, names: list[str], purpose: Purpose) -> Path:
    """A GGUF copy of a folder's model. It is kept in the data folder until the files change."""
    stats = {name: (folder / name).stat() for name in sorted(names)}
    version = digest([(name, stat.st_size, stat.st_mtime_ns) for name, stat in stats.items()])
    copies = home() / "models" / f"{folder.name}-{digest(str(folder))}"
    target = copies / f"{version}-{purpose.quant}.gguf"
    if target.exists():
        return target
    conversion = purpose.conversion(folder, str(folder))
    with locked(target.parent):
        if not target.exists():
            for outdated in target.parent.glob("*.gguf*"):
                outdated.unlink()
            conversion.write(target, purpose.quant)
    return target


def _checked(path: Path) -> Path:
    files = [path.with_name(name) for name in parts(path.name)]
    for file in files:
        if not file.is_file():
            raise UsageError(
                phrase("The model's file {} is missing. A split model needs all its parts.", file)
            )
        with file.open("rb") as opened:
            if opened.read(4) != b"GGUF":
                raise UsageError(
                    phrase(
                        "{} is not a GGUF file. Download it again, or for safetensors name "
                        "the folder.",
                        file,
                    )
                )
    return files[0]
