"""What `init` can tell from names alone: well-known corpora, and usual names of columns.

Nothing here judges a column by its values. A wrong guess at the speaker would let one voice into
both training and test, so whatever is not recognised is left for the user to name.
"""

import re
from collections.abc import Iterator, Mapping, Sequence, Set
from itertools import islice
from typing import NamedTuple

from paraling.corpus.labels import split_of
from paraling.corpus.locate import audio_stem

_SPEAKER_COLUMN = re.compile(
    r"(speaker|actor|subject|participant|talker|sprecher)(id|name|no|nr|code|number)?"
    r"|(patient|person|client)id"
)
_LABEL_COLUMN = re.compile(
    r"labels?|class|target|(emotion|emo|mood|sentiment|diagnosis)(label|class)?"
)
_CONTROL_CLASS = re.compile(
    r"(healthy[ _-]?)?controls?|healthy|hc|ctrl|normal|typical|sober|no|false|0|neg(ative)?|absent"
)
_RATER_COLUMN = re.compile(r"(rater|annotator|judge|listener|coder|evaluator|worker)(id|name|no)?")


class KnownCorpus(NamedTuple):
    name: str
    shape: str  # a regular expression for the end of each path, without its extension
    pattern: str
    codes: str = ""  # pairs of a code and the emotion that it stands for

    @property
    def emotions(self) -> dict[str, str]:
        words = self.codes.split()
        return dict(zip(words[::2], words[1::2], strict=True))


_SAVEE = "a anger d disgust f fear h happiness n neutral sa sadness su surprise"
_TESS = r"_[a-z]+_(angry|disgust|fear|happy|neutral|ps|sad)"
_KNOWN_CORPORA = (
    KnownCorpus(
        "EmoDB",
        r"(0[389]|1[0-6])[ab]\d\d[WLEAFTN][a-z]",
        "{speaker:2}{text:3}{emotion:1}{version:1}",
        "W anger L boredom E disgust A fear F happiness N neutral T sadness",
    ),
    KnownCorpus(
        "RAVDESS",
        r"03-0[12]-0[1-8](-0[12]){3}-[012]\d",
        "03-{vocal_channel}-{emotion}-{intensity}-{statement}-{repetition}-{speaker}",
        "01 neutral 02 calm 03 happiness 04 sadness 05 anger 06 fear 07 disgust 08 surprise",
    ),
    KnownCorpus(
        "SAVEE", r"(DC|JE|JK|KL)/([adfhn]|s[au])\d\d", "{speaker}/{emotion}{text:2}", _SAVEE
    ),
    KnownCorpus(
        "SAVEE", r"(DC|JE|JK|KL)_([adfhn]|s[au])\d\d", "{speaker}_{emotion}{text:2}", _SAVEE
    ),
    KnownCorpus("TESS", f"[OY]AF{_TESS}", "{speaker}_{word}_{emotion}", "ps surprise"),
    # In some copies one file starts with `OA`, which must not become a third speaker.
    KnownCorpus("TESS", f"[OY]AF?{_TESS}", "{speaker:2}*_{word}_{emotion}", "ps surprise"),
    KnownCorpus(
        "CREMA-D",
        r"10\d\d_[A-Z]{3}_(ANG|DIS|FEA|HAP|NEU|SAD)_(LO|MD|HI|XX?)",
        "{speaker}_{sentence}_{emotion}_{intensity}",
        "ANG anger DIS disgust FEA fear HAP happiness NEU neutral SAD sadness",
    ),
    KnownCorpus(
        "EMOVO",
        r"(dis|gio|neu|pau|rab|sor|tri)-[fm][123]-[a-z]\d",
        "{emotion}-{speaker}-{text}",
        "dis disgust gio joy neu neutral pau fear rab anger sor surprise tri sadness",
    ),
    KnownCorpus(
        "the JL corpus", r"(fe)?male[12]_[a-z]+_\d\d?[ab]_[12]", "{speaker}_{emotion}_{text}_{take}"
    ),
    KnownCorpus(
        "SUBESCO",
        r"[FM]_\d\d_[A-Z]+_S_\d\d?_(ANGRY|DISGUST|FEAR|HAPPY|NEUTRAL|SAD|SURPRISE)_\d\]?",
        "{speaker:4}_*_S_{sentence}_{emotion}_{take}",
    ),
)


def known_corpus(files: Sequence[str]) -> KnownCorpus | None:
    """Return the corpus whose naming every file follows, if there is one."""
    stems = [audio_stem(file) or file for file in files]
    for corpus in _KNOWN_CORPORA:
        if all(re.search(f"(^|/){corpus.shape}$", stem) for stem in stems):
            return corpus
    return None


def speaker_column(columns: Mapping[str, str]) -> str | None:
    """Return the one column that is named as speakers are. `columns` maps keys to names."""
    return _only_match(_SPEAKER_COLUMN, columns)


def label_column(columns: Mapping[str, str]) -> str | None:
    """Return the one column that is named as labels are. `columns` maps keys to names."""
    return _only_match(_LABEL_COLUMN, columns)


def rater_column(columns: Mapping[str, str]) -> str | None:
    """Return the one column that is named as raters are. `columns` maps keys to names."""
    return _only_match(_RATER_COLUMN, columns)


def _only_match(shape: re.Pattern[str], columns: Mapping[str, str]) -> str | None:
    names = {name for key, name in columns.items() if shape.fullmatch(key)}
    return names.pop() if len(names) == 1 else None


def class_to_detect(classes: Set[str]) -> str | None:
    """Of two classes, return the other one where one is named as controls are."""
    others = [name for name in classes if not _CONTROL_CLASS.fullmatch(name.lower())]
    return others[0] if len(classes) == 2 and len(others) == 1 else None


def file_template(rows: Sequence[Mapping[str, str]], stems: Set[str]) -> str | None:
    """Return the one template, such as `dia{Scene}_{Turn}`, that gives each row its own file.

    `rows` have their cells by the columns' names, and `stems` are the audio files' names without
    extensions. One row in twenty may lack its file. Up to three of the first twelve columns are
    tried as fields.
    """

    cells = {f"{{{name}}}": cell for name, cell in islice(rows[-1].items(), 12) if cell}

    def spellings(stem: str, fields: int) -> Iterator[tuple[str, ...]]:
        """Yield the ways to spell a name with the last row's cells, and no digit of its own."""
        if not stem:
            yield ()
        elif not stem[0].isdigit() and stem[0] not in "{}":
            yield from ((stem[0], *rest) for rest in spellings(stem[1:], fields))
        for field, cell in cells.items() if fields else ():
            if stem.startswith(cell):
                yield from ((field, *rest) for rest in spellings(stem[len(cell) :], fields - 1))

    def fits(parts: tuple[str, ...], some: Sequence[Mapping[str, str]]) -> bool:
        names = {"".join(row[p[1:-1]] if len(p) > 1 else p for p in parts) for row in some}
        return len(names & stems) >= 0.95 * len(some)

    found = {way for stem in stems for way in islice(spellings(stem, 3), 50)}
    fitting = [way for way in found if fits(way, rows[:40]) and fits(way, rows)]
    fewest = min((sum(len(part) > 1 for part in way) for way in fitting), default=0)
    best = [way for way in fitting if sum(len(part) > 1 for part in way) == fewest > 0]
    return "".join(best[0]) if len(best) == 1 else None


def numbered_pattern(files: Sequence[str]) -> str:
    """Return a pattern with a field for each folder and each word that varies between files.

    They are `folder1`, `folder2`, `part1` and so on, except for a field of splits.
    """
    paths = [reversed((audio_stem(file) or file).split("/")) for file in files]
    *folders, stems = list(zip(*paths, strict=False))[::-1]
    separator = max("_- .", key=lambda mark: sum(mark in stem for stem in stems))
    count = min(stem.count(separator) for stem in stems)
    words = list(zip(*(stem.split(separator, count) for stem in stems), strict=True))
    in_name = separator.join(_fields("part", words))
    # A name such as `sa01` is a code and a number, with nothing between them.
    codes = [re.fullmatch(r"([^\W\d_]+)(\d+)", stem) for stem in stems]
    widths = {len(code[2]) if code else 0 for code in codes}
    if len(widths) == 1 and len({code[1] for code in codes if code}) > 1:
        in_name = f"{{part1}}{{part2:{widths.pop()}}}"
    return re.sub(r"^(\*/)+", "", "/".join([*_fields("folder", folders), in_name]))


def _fields(kind: str, parts: Sequence[Sequence[str]]) -> list[str]:
    fields: list[str] = []
    for number, values in enumerate(map(set, parts), 1):
        if len(values) == 1 or "" in values:
            fields.append("*")
        elif kind == "folder" and all(map(split_of, values)) and "{split}" not in fields:
            fields.append("{split}")
        else:
            fields.append(f"{{{kind}{number}}}")
    return fields
