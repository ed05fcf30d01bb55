"""Finds the audio that a table names, as Windows and macOS would, and without its extension."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from paraling.audio.reading import AUDIO_SUFFIXES
from paraling.errors import ParalingError
from paraling.wording import first_few


class Locator:
    """Lists each folder once, so a file costs no system call."""

    def __init__(self) -> None:
        self._folders: dict[tuple[str, str], str] = {}
        self._listings: dict[str, dict[str, list[str]]] = {}
        self._trees: dict[str, dict[str, list[str]]] = {}
        self.found_below: set[str] = set()  # the paths that only a search of subfolders gave

    def find(self, file: str, start_at: str, *, below: bool = False) -> str:
        """Return the absolute path of `file`, which has forward slashes.

        With `below`, a bare name that is not in `start_at` is looked for in its subfolders.
        """
        head, slash, name = file.rpartition("/")
        if (start_at, head + slash) not in self._folders:
            self._folders[start_at, head + slash] = self._folder(head + slash, start_at)
        folder = self._folders[start_at, head + slash]
        names = self._matches(folder, name)
        is_audio = bool(names and audio_stem(names[0]))  # A clip's folder may bear its name.
        if below and not slash and not is_audio and (deeper := self._below(folder, name)):
            names = deeper
            self.found_below.add(f"{folder}/{names[0]}")
        if len(names) == 1:
            return f"{folder.rstrip('/')}/{names[0]}"
        if names:
            raise ParalingError(f"`{file}` could be {first_few(names)}. Write the name in full.")
        if re.match(r"[A-Za-z]:/", file):
            raise ParalingError(f"`{file}` is on a Windows drive. Write it relative to the table.")
        raise ParalingError(f"There is no file `{name}` in {folder}.")

    def _below(self, top: str, name: str) -> list[str]:
        """Return the audio files of this name at any depth, by their paths from `top`."""
        if top not in self._trees:
            tree = self._trees[top] = defaultdict(list)
            for folder, names in visible_folders(top):
                inside = os.path.relpath(folder, top)
                for each in filter(audio_stem, names):
                    for key in (each, audio_stem(each)):
                        tree[loose_name(key)].append(f"{inside}/{each}")
        return self._trees[top].get(loose_name(name), [])

    def _folder(self, head: str, start_at: str) -> str:
        folder = Path(start_at)
        for part in Path(os.path.expanduser(head.replace("\0", ""))).parts:  # noqa: PTH111
            names = self._matches(str(folder), part)
            folder /= names[0] if len(names) == 1 else part
        return os.path.realpath(folder)

    def _matches(self, folder: str, name: str) -> list[str]:
        if folder not in self._listings:
            self._listings[folder] = _listing(folder)
        names = self._listings[folder].get(loose_name(name), [])
        audio = [each for each in names if audio_stem(each)]
        if name in names and (audio_stem(name) or not audio or Path(folder, name).is_file()):
            return [name]
        return audio or names


def _listing(folder: str) -> dict[str, list[str]]:
    try:
        names = sorted(os.listdir(folder))  # noqa: PTH208
    except OSError:
        return {}
    listing = defaultdict(list)
    for name in names:
        listing[loose_name(name)].append(name)
        if stem := audio_stem(name):
            listing[loose_name(stem)].append(name)
    return listing


def visible_folders(
    top: str, on_error: Callable[[OSError], None] | None = None
) -> Iterator[tuple[str, list[str]]]:
    """Yield each folder from `top` down, once, with its files. Hidden names are passed over."""
    visited = set()
    for here, folders, names in os.walk(top, onerror=on_error, followlinks=True):
        if (real := os.path.realpath(here)) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield here, sorted(name for name in names if not name.startswith("."))


def recipe_folder(folder: Path, files: Sequence[str], levels: int = 2) -> str:
    """Return where a toolkit's paths start: its recipe, which is `folder` or a few levels above."""
    for start in (folder, *folder.parents[:levels]):
        if any(os.path.isfile(start / file) for file in files):  # noqa: PTH113
            return str(start)
    return str(folder)


def audio_stem(name: str) -> str:
    """The name without its audio extension, or nothing if it has none."""
    stem, dot, suffix = name.rpartition(".")
    return stem if (dot + suffix).lower() in AUDIO_SUFFIXES else ""


def loose_name(name: str) -> str:
    """Return what is left of a file's name without letter case and Unicode composition."""
    return unicodedata.normalize("NFC", name).casefold()
