"""A model on the Hugging Face hub: where its files are cached, and how parts of them are fetched.

The hub's own client is slow to import and cannot fetch part of a file, so this module follows
its cache layout and its environment variables instead.
"""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from paraling.errors import ParalingError
from paraling.files import written_atomically

CONFIG = "config.json"
_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
_COMMIT = re.compile(r"[0-9a-f]{40}")
_CONNECT_SECONDS, _READ_SECONDS = 3, 30


class NotOnHub(ParalingError):
    """The hub answered that it has no such file."""


@dataclass(frozen=True)
class Span:
    """The bytes from `start` up to `end` of one of the model's files, and where they are kept."""

    file: str
    start: int
    end: int
    path: Path

    def is_cached(self) -> bool:
        return self.path.is_file() and self.path.stat().st_size == self.end - self.start


@dataclass(frozen=True)
class HubModel:
    name: str
    revision: str  # a commit, once it has been through `pinned`

    def __str__(self) -> str:
        return self.name

    @classmethod
    def pinned(cls, name: str, revision: str | None) -> "HubModel":
        """The model at a commit whose config.json is cached. A cached branch is never updated."""
        if not _NAME.fullmatch(name):
            raise ParalingError(
                f"The encoder `{name}` is no folder, and no name on huggingface.co such as "
                "openai/whisper-small. Check the path."
            )
        asked = cls(name, revision or "main")
        references = [root / "refs" / quote(asked.revision, safe="") for root in asked._roots()]
        known = [path.read_text().strip() for path in references if path.is_file()]
        for commit in filter(_COMMIT.fullmatch, [asked.revision, *known]):
            if cls(name, commit).cached(CONFIG):
                return cls(name, commit)
        with asked._response(CONFIG, method="HEAD") as response:
            named = [r.headers.get("X-Repo-Commit", "") for r in (*response.history, response)]
        if not (commit := next(filter(_COMMIT.fullmatch, named), "")):
            raise asked._failure(CONFIG, "the answer names no commit")
        model = cls(name, commit)
        model.keep(CONFIG, model.read(CONFIG))
        with _writing(references[0]), written_atomically(references[0]) as scratch:
            scratch.write_text(commit)
        return model

    @property
    def own_folder(self) -> Path:
        """Where the files that we fetch are kept."""
        return self._roots()[0] / "snapshots" / self.revision

    @property
    def client_folder(self) -> Path:
        """Where the hub's own client keeps this commit. It is only read."""
        return self._roots()[1] / "snapshots" / self.revision

    def cached(self, file: str) -> Path | None:
        paths = self.own_folder / file, self.client_folder / file
        return next(filter(Path.is_file, paths), None)

    def keep(self, file: str, contents: bytes) -> None:
        with _writing(self.own_folder), written_atomically(self.own_folder / file) as scratch:
            scratch.write_bytes(contents)

    def read(self, file: str) -> bytes:
        """The whole of a small file."""
        with self._response(file) as response:
            return response.content

    def read_range(self, file: str, start: int, end: int) -> bytes:
        with self._response(file, (start, end)) as response:
            return response.content

    def fetch(self, spans: list[Span]) -> None:
        """Download the spans that are not cached yet, with a progress bar on standard error."""
        if missing := [span for span in spans if not span.is_cached()]:
            from tqdm import tqdm

            total = sum(span.end - span.start for span in missing)
            title = f"Fetching {self.name}"
            with tqdm(desc=title, total=total, unit="B", unit_scale=True, mininterval=1) as bar:
                for span in missing:
                    with _writing(span.path.parent):
                        self._download(span, bar.update)

    def _download(self, span: Span, advance: Callable[[int], object]) -> None:
        """Go on from what an earlier try left, for as long as each connection brings more.

        Processes that do this at once write the same bytes to the same places, and need no lock.
        """
        partial = span.path.with_name(f"{span.path.name}.partial")
        span.path.parent.mkdir(parents=True, exist_ok=True)
        partial.open("ab").close()
        with suppress(FileNotFoundError), partial.open("r+b") as file:
            advance(file.seek(0, os.SEEK_END))
            while (start := span.start + file.tell()) < span.end:
                try:
                    with self._response(span.file, (start, span.end)) as response:
                        for chunk in response.iter_content(1 << 16):
                            advance(file.write(chunk))
                        if span.start + file.tell() < span.end:
                            raise self._failure(span.file, "the answer ended early")
                except ParalingError:
                    if span.start + file.tell() == start:
                        raise
            file.flush()
            os.fsync(file.fileno())
            if span.is_cached():
                partial.unlink()
            else:
                partial.replace(span.path)

    @contextmanager
    def _response(
        self, file: str, byte_range: tuple[int, int] | None = None, method: str = "GET"
    ) -> Iterator[Any]:
        if os.environ.get("HF_HUB_OFFLINE", "").upper() in ("1", "ON", "YES", "TRUE"):
            raise self._failure(file, "HF_HUB_OFFLINE is set")
        import requests

        endpoint = (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")
        url = f"{endpoint}/{self.name}/resolve/{quote(self.revision, safe='')}/{quote(file)}"
        headers = {"Accept-Encoding": "identity"}
        if token := _token():  # requests drops it when a redirect leads to another host
            headers["Authorization"] = f"Bearer {token}"
        if byte_range:
            headers["Range"] = f"bytes={byte_range[0]}-{byte_range[1] - 1}"
        timeout = _CONNECT_SECONDS, _READ_SECONDS
        try:
            with requests.request(
                method, url, headers=headers, stream=True, timeout=timeout
            ) as response:
                if response.status_code == 404:
                    raise NotOnHub(str(self._failure(file, "HTTP 404: check the name")))
                if response.status_code in (401, 403):
                    advice = "check the name, and set HF_TOKEN for a private model"
                    raise self._failure(file, f"HTTP {response.status_code}: {advice}")
                if not response.ok:
                    raise self._failure(file, f"HTTP {response.status_code}")
                given = response.headers.get("Content-Range", "").partition("/")[0]
                if byte_range and given != headers["Range"].replace("=", " "):
                    raise self._failure(file, "the server does not give parts of files")
                yield response
        except requests.RequestException as error:
            raise self._failure(file, f"no connection: {type(error).__name__}") from None

    def _failure(self, file: str, reason: str) -> ParalingError:
        version = "" if self.revision == "main" else f" at revision {self.revision}"
        return ParalingError(
            f"The encoder `{self.name}` is no folder and is not cached, and its {file}{version} "
            f"could not be fetched ({reason}). Run once with a connection, or download the model "
            "elsewhere and give its folder as the system's `encoder`, or leave that system out "
            "of `systems`."
        )

    def _roots(self) -> tuple[Path, Path]:
        """Our cache of this model, and that of the hub's client. Both have the same layout."""
        folder = "--".join(["models", *self.name.split("/")])
        own = _path_from("HF_ASSETS_CACHE", _home() / "assets") / "paraling"
        client = _path_from("HF_HUB_CACHE", _path_from("HUGGINGFACE_HUB_CACHE", _home() / "hub"))
        return own / folder, client / folder


def _home() -> Path:
    caches = _path_from("XDG_CACHE_HOME", Path("~/.cache").expanduser())
    return _path_from("HF_HOME", caches / "huggingface")


def _path_from(variable: str, default: Path) -> Path:
    value = os.environ.get(variable)
    return Path(os.path.expandvars(value)).expanduser() if value else default


def _token() -> str:
    if token := os.environ.get("HF_TOKEN", "").strip():
        return token
    try:
        return _path_from("HF_TOKEN_PATH", _home() / "token").read_text().strip()
    except OSError:
        return ""


@contextmanager
def _writing(place: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ParalingError(
            f"The encoder's files cannot be written to {place} ({error.strerror}). "
            "Set HF_HOME to a folder that can be written and has room."
        ) from None
