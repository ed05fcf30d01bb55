"""The Speaker Personality Corpus, whose labels are made from its raters' scores."""

import math
from collections import Counter
from pathlib import Path

from paraling.corpus.locate import audio_stem
from paraling.corpus.readers.manifest import read_table
from paraling.corpus.readers.numbers import NumberColumn
from paraling.corpus.readers.table import Table, TableOptions
from paraling.errors import ParalingError
from paraling.wording import first_few

TRAITS = ("openness", "conscientiousness", "extraversion", "agreeableness", "neuroticism")


def read_personality(folder: Path, options: TableOptions) -> Table:
    """A trait is `high` where most raters score the clip above their own mean, else `low`."""
    plain = TableOptions(encoding=options.encoding)
    table = read_table(folder / "Metadata" / "Metadata.csv", plain, {"clipid"})
    clips = [_clip_id(row.cells) for row in table.rows]
    raters = sorted((folder / "Personality_Scores").glob("Score_*.csv"))
    if not raters:
        raise ParalingError(f"{folder}: There is no Personality_Scores/Score_001.csv.")
    votes: Counter[tuple[str, str]] = Counter()
    for path in raters:
        scores = read_table(path, plain, {"clipid"})
        rated = Counter(_clip_id(row.cells) for row in scores.rows)
        if wrong := [clip for clip in clips if rated[clip] != 1]:
            raise ParalingError(f"{path}: Each clip needs one row, unlike {first_few(wrong)}.")
        for trait in TRAITS:
            votes.update((clip, trait) for clip in _above_mean(scores, trait))
    for clip, row in zip(clips, table.rows, strict=True):
        row.folder = str(folder / "Audio_clips")
        row.cells["file"] = clip
        row.cells |= {t: "high" if 2 * votes[clip, t] > len(raters) else "low" for t in TRAITS}
    table.not_stretch |= table.columns.keys()  # The clips come cut.
    table.columns |= {name: name for name in ("file", *TRAITS)}
    table.notes.append(
        f"A trait is `high` where most of the {len(raters)} raters are above their mean."
    )
    return table


def _clip_id(cells: dict[str, str]) -> str:
    name = cells.get("clipid", "")
    return audio_stem(name) or name


def _above_mean(scores: Table, trait: str) -> list[str]:
    numbers = NumberColumn((), decimal_comma=True)
    values = {}
    for row in scores.rows:
        try:
            values[_clip_id(row.cells)] = numbers.number(row.cells.get(trait, ""))
        except ParalingError as error:
            raise ParalingError(f"{row.place}, {trait}: {error}") from None
    total = math.fsum(values.values())
    return [clip for clip, value in values.items() if value * len(values) > total]
