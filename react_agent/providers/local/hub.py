"""List and download a repository's files, from Hugging Face or ModelScope.

huggingface_hub cannot talk to ModelScope, so one downloader serves both, with that library's saved login.
"""

import hashlib
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import httpx
from huggingface_hub import constants, get_token

from react_agent.errors import RequestError, UnavailableError, UsageError
from react_agent.providers.local.console import progress
from react_agent.providers.local.disk import PARTIAL, publish

ADVICE = (
    "Set HF_ENDPOINT to a mirror, set REACT_AGENT_HUB=modelscope to use ModelScope, "
    "or name a file you have, as local:/path/to/model.gguf."
)
_CONNECT_SECONDS = 10
_SILENCE_SECONDS = 30
_PAUSES = (0.5, 1, 2)  # before each further try at a download that is getting nowhere


class NetworkError(UnavailableError):
    """The hub cannot be reached or hung up, so asking it for another model would not help."""


@dataclass(frozen=True, slots=True)
class RemoteFile:
    url: str
    size: int | None
    sha256: str | None


class Repository:
    """One repository on the hub that the environment chooses."""

    def __init__(self, name: str, client: httpx.Client) -> None:
        self.name = name
        self._client = client
        hub = os.environ.get("REACT_AGENT_HUB", "").lower() or "huggingface"
        if hub == "huggingface":
            self._endpoint = (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")
            listing = self._list_hugging_face
        elif hub == "modelscope":
            self._endpoint = (os.environ.get("MODELSCOPE_ENDPOINT") or "https://modelscope.cn").rstrip("/")
            listing = self._list_modelscope
        else:
            raise UsageError(f"REACT_AGENT_HUB must be huggingface or modelscope, not {hub!r}.")
        with self._explained():
            self.files = {path: file for path, file in listing().items() if _stays_inside(path)}

    def size(self, path: str) -> int:
        """Some mirrors list no sizes, and must be asked for each."""
        file = self.files[path]
        if file.size is None:
            with self._explained():
                size = int(self._client.head(file.url).raise_for_status().headers["content-length"])
            self.files[path] = RemoteFile(file.url, size, file.sha256)
            return size
        return file.size

    def read(self, path: str) -> bytes:
        with self._explained():
            return self._client.get(self.files[path].url).raise_for_status().content

    def remaining(self, path: str, folder: Path) -> int:
        """The bytes that `download` has still to fetch."""
        return 0 if (folder / path).exists() else self.size(path) - _size(self._partial(path, folder))

    def download(self, path: str, folder: Path) -> None:
        """Fetch a file into a folder whose lock the caller holds, carrying on from an earlier try."""
        if (target := folder / path).exists():
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = self._partial(path, folder)
        for other in target.parent.iterdir():
            if other != partial and other.name.startswith(target.name) and other.suffix == PARTIAL:
                other.unlink()
        file, size = self.files[path], self.size(path)
        with self._explained(), progress(target.name, size) as show:
            self._fill(partial, file.url, size, show)
        if _size(partial) != size or (file.sha256 and _sha256(partial) != file.sha256):
            partial.unlink()
            raise NetworkError(f"{self.name} arrived damaged, and was deleted. Try again. {ADVICE}")
        publish(partial, target)

    def _list_hugging_face(self) -> dict[str, RemoteFile]:
        if constants.HF_HUB_OFFLINE:
            raise NetworkError(f"{self.name} is not on disk, and HF_HUB_OFFLINE forbids downloading it.")
        if not constants.HF_HUB_DISABLE_IMPLICIT_TOKEN and (token := get_token()):
            self._client.headers["authorization"] = f"Bearer {token}"
        info = self._get(f"/api/models/{self.name}", blobs="true").json()
        base = f"{self._endpoint}/{self.name}/resolve/{info.get('sha') or 'main'}"
        return {
            file["rfilename"]: RemoteFile(
                f"{base}/{quote(file['rfilename'])}", file.get("size"), (file.get("lfs") or {}).get("sha256")
            )
            for file in info["siblings"]
        }

    def _list_modelscope(self) -> dict[str, RemoteFile]:
        route = f"/api/v1/models/{self.name}/repo"
        info = self._get(f"{route}/files", Revision="master", Recursive="True").json()
        base = f"{self._endpoint}{route}?Revision=master&FilePath="
        return {
            file["Path"]: RemoteFile(base + quote(file["Path"], safe=""), file["Size"], file.get("Sha256"))
            for file in info["Data"]["Files"]
            if file["Type"] != "tree"
        }

    def _get(self, route: str, **query: str) -> httpx.Response:
        timeout = httpx.Timeout(_SILENCE_SECONDS, connect=_CONNECT_SECONDS)
        return self._client.get(self._endpoint + route, params=query, timeout=timeout).raise_for_status()

    def _partial(self, path: str, folder: Path) -> Path:
        """Named after the file's version, so that two versions are never joined."""
        version = f"{self.size(path)} {self.files[path].sha256 or self.files[path].url}"
        return folder / f"{path}.{hashlib.sha256(version.encode()).hexdigest()[:12]}{PARTIAL}"

    def _fill(self, partial: Path, url: str, size: int, show: Callable[[int], None]) -> None:
        partial.touch()
        pauses, furthest = iter(_PAUSES), _size(partial)
        while _size(partial) < size:
            try:
                self._append(partial, url, show)
                if _size(partial) < size:
                    raise httpx.ReadError("the file ended early")
            except httpx.TransportError:
                if _size(partial) > furthest:
                    pauses, furthest = iter(_PAUSES), _size(partial)
                if (pause := next(pauses, None)) is None:
                    raise
                time.sleep(pause)

    def _append(self, partial: Path, url: str, show: Callable[[int], None]) -> None:
        headers = {"range": f"bytes={start}-"} if (start := _size(partial)) else {}
        with self._client.stream("GET", url, headers=headers) as response:
            resumed = response.raise_for_status().status_code == httpx.codes.PARTIAL_CONTENT
            with partial.open("ab" if resumed else "wb") as out:
                for block in response.iter_bytes():
                    out.write(block)
                    show(out.tell())

    @contextmanager
    def _explained(self) -> Iterator[None]:
        failed = f"Cannot download {self.name} from {_without_login(self._endpoint)}"
        try:
            yield
        except httpx.HTTPStatusError as error:
            if (status := error.response.status_code) == 429 or status >= 500:
                raise UnavailableError(f"{failed}: HTTP {status}. Try again later. {ADVICE}") from error
            raise RequestError(
                f"{failed}: HTTP {status}. Check the name; a private or gated model needs HF_TOKEN. {ADVICE}"
            ) from error
        except (httpx.RequestError, httpx.InvalidURL) as error:
            cause = str(error).rstrip(".") or type(error).__name__
            raise NetworkError(f"{failed}: {cause}. Check the network and try again. {ADVICE}") from error
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise RequestError(f"{failed}: the reply is not a model hub's. {ADVICE}") from error


@contextmanager
def open_repository(name: str) -> Iterator[Repository]:
    # A mirror may be silent while it fetches a large file for itself.
    silence = max(_SILENCE_SECONDS, constants.HF_HUB_DOWNLOAD_TIMEOUT)
    with httpx.Client(
        timeout=httpx.Timeout(silence, connect=_CONNECT_SECONDS),
        headers={"accept-encoding": "identity"},  # or sizes and ranges would count compressed bytes
        follow_redirects=True,
    ) as client:
        yield Repository(name, client)


def _stays_inside(path: str) -> bool:
    return not {"", ".."} & set(path.split("/")) and not {"\\", ":"} & set(path) and path.isprintable()


def _without_login(url: str) -> str:
    return url.rpartition("@")[2]


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
