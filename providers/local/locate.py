"""From a model's name to a GGUF file. The network is used only for what is not on disk."""

import os
import re
from pathlib import Path

from react_agent.errors import ServiceError, UsageError
from react_agent.providers.local.console import notice
from react_agent.providers.local.files import (
    UNFINISHED,
    choose,
    digest,
    family,
    locked,
    models,
    parts,
)
from react_agent.support.home import home

DEFAULT = "Qwen/Qwen3-4B-GGUF"
FALLBACK = "ibm-granite/granite-3.3-2b-instruct"
# These stand in for the default and the fallback where they are on disk, to spare the user a download.
_SMALL_QWEN, _SMOLLM2 = "Qwen/Qwen2.5-1.5B-Instruct-GGUF", "HuggingFaceTB/SmolLM2-1.7B-Instruct"

_REPOSITORY = re.compile(
    r"(?P<name>\w[\w.-]*/\w[\w.-]*(?<!\.gguf))(?::(?P<quant>\w+)|/(?P<file>.+\.gguf))?",
    re.ASCII | re.IGNORECASE,
)


def locate(name: str, *, ask: bool) -> Path:
    """The GGUF file for a model's name. `ask` says whether someone at a terminal must agree to a download."""
    try:
        return _checked(_find(name, ask=ask) if name else _default(ask=ask))
    except OSError as error:
        raise UsageError(
            f"Cannot read or store the model: {error}. Check the permissions and the free space; "
            "REACT_AGENT_HOME sets where downloads are kept."
        ) from error


def _find(name: str, *, ask: bool) -> Path:
    path = Path(os.path.expanduser(name))  # noqa: PTH111  (pathlib's raises for an unknown user)
    if path.is_dir():
        return _in_folder(path.resolve())
    if path.exists():
        return path.absolute()
    if match := _REPOSITORY.fullmatch(name):
        repository, wanted = match["name"], match["quant"] or match["file"] or ""
        # `models/qwen` has a repository's shape, but beside a folder `models` it is a mistyped path.
        if _stored(repository, wanted) or not Path(path.parts[0]).is_dir():
            return _from_hub(repository, wanted, ask=ask)
    raise UsageError(
        f"There is no file or folder {path.absolute()}. Name a GGUF file, a folder, or a hub repository as "
        "org/repo, org/repo:QUANT or org/repo/file.gguf (where org is not also a folder here)."
    )


def _default(*, ask: bool) -> Path:
    """The default model, or the fallback if the hub refuses the default now or did so before."""
    if path := _stored(DEFAULT) or _stored(_SMALL_QWEN):
        return path
    fell_back = home() / "models" / "use-fallback"
    at_hand = _stored(FALLBACK) or _stored(_SMOLLM2)
    if fell_back.exists() and at_hand:
        return at_hand
    from react_agent.providers.local.hub import NetworkError

    try:
        return _from_hub(DEFAULT, "", ask=ask)
    except ServiceError as error:
        if isinstance(error, NetworkError) and not at_hand:
            raise
    name = _SMOLLM2 if at_hand and not _stored(FALLBACK) else FALLBACK
    notice(f"{DEFAULT} cannot be downloaded, so the default model is {name}.")
    path = _from_hub(name, "", ask=ask)
    fell_back.touch()
    return path


def _folder_for(repository: str) -> Path:
    return home() / "models" / repository.replace("/", "--")


def _stored(repository: str, wanted: str = "") -> Path | None:
    folder = _folder_for(repository)
    names = [path.relative_to(folder).as_posix() for path in folder.rglob("*")]
    chosen = choose(models(name for name in names if not name.startswith(f"{UNFINISHED}/")), wanted)
    return folder / chosen if chosen else None


def _from_hub(repository: str, wanted: str, *, ask: bool) -> Path:
    if path := _stored(repository, wanted):
        return path
    from react_agent.providers.local.hub import fetch

    with locked(folder := _folder_for(repository)):
        return _stored(repository, wanted) or fetch(repository, wanted, folder, ask=ask)


def _in_folder(folder: Path) -> Path:
    names = [
        path.name for path in folder.iterdir() if path.is_file() and not path.name.startswith(".")
    ]
    found = models(names)
    if len(set(map(family, found))) > 1:
        raise UsageError(f"{folder} holds several models. Name one of them: {', '.join(found)}.")
    if chosen := choose(found):
        return folder / chosen
    if any(name.endswith(".safetensors") for name in names):
        return _converted(folder, names)
    raise UsageError(
        f"{folder} holds no whole GGUF or safetensors model. Name a folder that does, or a file."
    )


def _converted(source: Path, names: list[str]) -> Path:
    """A GGUF copy of a folder's model, kept in the data folder and made again when the source changes."""
    stats = {name: (source / name).stat() for name in sorted(names)}
    version = digest([(name, stat.st_size, stat.st_mtime_ns) for name, stat in stats.items()])
    target = home() / "models" / f"{source.name}-{digest(str(source))}" / f"{version}-Q4_0.gguf"
    if target.exists():
        return target
    from react_agent.providers.local.convert import Conversion

    conversion = Conversion(source, str(source))
    with locked(target.parent):
        if not target.exists():
            for outdated in target.parent.glob("*.gguf*"):
                outdated.unlink()
            conversion.write(target)
    return target


def _checked(path: Path) -> Path:
    files = [path.with_name(name) for name in parts(path.name)]
    for file in files:
        if not file.is_file():
            raise UsageError(
                f"The model's file {file} is missing. A split model needs all its parts."
            )
        with file.open("rb") as opened:
            if opened.read(4) != b"GGUF":
                raise UsageError(
                    f"{file} is not a GGUF file. Download it again, or for safetensors name the folder."
                )
    return files[0]
