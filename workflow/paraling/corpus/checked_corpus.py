"""One corpus, read and checked row by row."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from paraling.audio.facts import AudioFacts
from paraling.corpus.checked_rows import (
    CheckedRow,
    audio_on_two_sides,
    faultless,
    mark_copies,
    mark_repeats,
    probe_rows,
    speakers_on_two_sides,
)
from paraling.corpus.covariates import covariate_columns
from paraling.corpus.dataset import Clip
from paraling.corpus.labels import merge_notes, split_of, usual_spellings
from paraling.corpus.protocol_settings import ProtocolSettings, division
from paraling.corpus.raters import Raters
from paraling.corpus.readers.sources import (
    column_faults,
    read_source,
    unfilled_faults,
    used_columns,
)
from paraling.corpus.readers.table import Table, column_key
from paraling.corpus.recordings import TIME_FORMS, locate_recordings
from paraling.corpus.settings import CorpusSettings
from paraling.corpus.task_labels import read_tasks
from paraling.corpus.utterances import cut_at_pauses
from paraling.errors import ParalingError
from paraling.wording import counted, listing


@dataclass
class CheckedCorpus:
    name: str
    settings: CorpusSettings
    protocol: str | ProtocolSettings = "split"
    entries: list[CheckedRow] = field(default_factory=list)
    complete: bool = False  # whether there is enough to make folds from
    speaker_overlap: bool = False
    could_skip: bool = False  # whether `on_bad_clip: skip` would remove some of the faults
    faults: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    has_audio: bool = True  # false where the audio was not looked for
    columns: list[str] = field(default_factory=list)  # the names of all of the table's columns
    used_columns: list[str] = field(default_factory=list)  # of labels, speakers, folds and groups
    raters: dict[str, Raters] = field(default_factory=dict)  # by task, where it has several

    def clips(self) -> list[Clip]:
        keys = {name: column_key(name) for name in covariate_columns(self.columns, self.settings)}
        usual = {
            name: usual_spellings(checked.row.cells.get(key, "") for checked in self.entries)
            for name, key in keys.items()
        }
        return [
            Clip(
                self.name,
                checked.recording.file,
                *checked.stretch,
                checked.recording.path if self.has_audio else "",
                checked.speaker,
                checked.facts.digest if self.has_audio else "",
                checked.seconds,
                {name: usual[name][checked.row.cells.get(key, "")] for name, key in keys.items()},
                checked.recording.channel,
                checked.facts.file_state,
            )
            for checked in self.entries
        ]


def check_corpus(
    name: str, settings: CorpusSettings, base: Path, cache: Path | None, audio: bool = True
) -> CheckedCorpus:
    """Read a corpus's table, and list its faults and notes.

    Paths start from `base`, and findings on each file are kept in `cache`. With `audio` false, no
    recording is looked for or opened: clips have no path and no digest, and their length is that
    of their times, or 0.
    """
    corpus = CheckedCorpus(name, settings, has_audio=audio)
    try:
        table = read_source(settings, base)
        table.probe_cache = cache
        if unfilled := unfilled_faults(table, settings):
            corpus.faults += unfilled
            return corpus
        corpus.faults += column_faults(table, settings)
        if audio:
            corpus.entries = probe_rows(table, cache, any_length=bool(settings.segment))
        else:
            corpus.entries = _rows_without_audio(table)
    except ParalingError as error:
        corpus.faults.append(str(error))
        return corpus
    corpus.protocol = division(settings.protocol, has_split="split" in table.columns)
    corpus.notes += table.notes
    corpus.columns = list(dict.fromkeys(table.columns.values()))
    corpus.used_columns = used_columns(table, settings)
    corpus.faults += _foreign_time_faults(table)
    corpus.complete = not corpus.faults
    if "speaker" in table.columns or settings.speaker_per_clip:
        _read_speakers(corpus)
    _read_sides(corpus, table)
    corpus.entries, corpus.raters, notes = read_tasks(corpus.entries, table, settings)
    corpus.notes += notes
    mark_repeats(faultless(corpus.entries))
    if audio:
        corpus.notes += mark_copies(faultless(corpus.entries))
    corpus.entries = faultless(corpus.entries)
    _check_overlap(corpus)
    if settings.segment and audio:
        corpus.entries, notes = cut_at_pauses(corpus.entries, cache)
        corpus.notes += notes
    _list_bad_rows(corpus, table)
    return corpus


def _rows_without_audio(table: Table) -> list[CheckedRow]:
    """A file's name and channel stand in for its digest, so only its own stretches can overlap."""
    rows = []
    for row, each in locate_recordings(table, audio=False):
        facts = AudioFacts(f"{each.path}#{each.channel}", seconds=each.end or each.start or 0.0)
        rows.append(CheckedRow(row, each, facts))
    return rows


def _foreign_time_faults(table: Table) -> list[str]:
    """Where most times are no stretches of their files, those that fit do so by chance."""
    faults = [row.fault.lower() for row in table.rows if row.fault]
    unfit = sum("outside the file" in fault or TIME_FORMS in fault for fault in faults)
    roles = [role for role in ("start", "end") if role in table.stretch_names]
    if not roles or 2 * unfit <= len(table.rows):
        return []
    ignoring = ", ".join(f"{role}: none" for role in roles)
    return [
        f"{table.source}: The times of {counted(unfit, 'row')} do not lie within their files. If "
        "the clips are already cut, or the columns mean something else, ignore them with "
        f"`columns: {{{ignoring}}}`. If the times are not in seconds, put the unit in the columns' "
        "names, as in `start_ms` or `start_samples`."
    ]


def _read_speakers(corpus: CheckedCorpus) -> None:
    usual = usual_spellings(checked.recording.speaker or "" for checked in corpus.entries)
    corpus.notes += merge_notes("speakers", usual)
    if "" in usual and corpus.settings.speaker_per_clip:
        corpus.notes.append(
            "Each clip with no speaker is taken to have its own. "
            "If a voice does recur, the scores are too high."
        )
    ways_out = (
        " Such a voice could be in both training and test. Name the speakers, leave these rows out "
        "with `on_bad_clip: skip`, or if none of these voices recurs set `speaker_per_clip: true`."
    )
    for checked in corpus.entries:
        checked.speaker = usual[checked.recording.speaker or ""]
        if not checked.speaker and corpus.settings.speaker_per_clip:
            start = "" if checked.recording.start is None else f"@{checked.recording.start}"
            channel = "" if checked.recording.channel is None else f"#{checked.recording.channel}"
            checked.speaker = checked.recording.file + start + channel
        elif not checked.speaker:
            cell = checked.row.cells.get("speaker")
            cause = (
                f"The speaker `{cell}` could be anyone" if cell else "The `speaker` cell is empty"
            )
            checked.row.fault = f"{cause}.{ways_out}"
            ways_out = ""


def _read_sides(corpus: CheckedCorpus, table: Table) -> None:
    if not corpus.settings.evaluate:
        return
    column = corpus.protocol.column if isinstance(corpus.protocol, ProtocolSettings) else None
    if corpus.protocol == "split" and "split" in table.columns:
        for checked in corpus.entries:
            cell = checked.row.cells.get("split", "")
            checked.side = split_of(cell) or ""
            if not checked.side:
                found = f"`{cell}` is not a split" if cell else "The split is empty"
                way_out = f" Say which, with `values: {{split: {{{cell}: NAME}}}}`." * bool(cell)
                checked.row.fault = f"{found}. Allowed: train, devel, test.{way_out}"
        corpus.notes += _pooled_split_notes({row.cells.get("split", "") for row in table.rows})
    elif column and (key := column_key(column)) in table.columns:
        usual = usual_spellings(checked.row.cells.get(key, "") for checked in corpus.entries)
        for checked in corpus.entries:
            checked.side = usual[checked.row.cells.get(key, "")]
            if not checked.side:
                checked.row.fault = f"The `{column}` cell is empty, so the clip is in no fold."


def _pooled_split_notes(cells: set[str]) -> list[str]:
    """A corpus's `Test1` and `Test2` are usually scored apart, so say that they are not here."""
    pooled = defaultdict(list)
    for cell in sorted(set(usual_spellings(cells).values())):
        pooled[split_of(cell)].append(cell)
    return [
        f"{listing(f'`{name}`' for name in names)} together are the split `{split}`."
        for split, names in pooled.items()
        if split and len(names) > 1 and any(name[-1].isdigit() for name in names)
    ]


def _check_overlap(corpus: CheckedCorpus) -> None:
    shared = speakers_on_two_sides(checked for checked in corpus.entries if checked.speaker)
    # A corpus that only lends its clips is all on one side.
    stretches = audio_on_two_sides(corpus.entries) if corpus.settings.evaluate else []
    corpus.speaker_overlap = bool(shared or stretches)
    if stretches and corpus.settings.allow_speaker_overlap:
        corpus.notes.append(f"{len(stretches):,} of the clips share audio across splits or folds.")
    elif stretches:
        stretches[-1] += " Cut the clips apart, or set `allow_speaker_overlap: true`."
        corpus.faults += stretches
    if shared and corpus.settings.allow_speaker_overlap:
        corpus.notes.append(
            f"{len(shared):,} of the speakers are in more than one split or fold, "
            "so the scores do not tell how new speakers will fare."
        )
    elif shared:
        shared[-1] += " Keep each speaker on one side, or set `allow_speaker_overlap: true`."
        corpus.faults += shared


def _list_bad_rows(corpus: CheckedCorpus, table: Table) -> None:
    bad = [f"{row.place}: {row.fault}" for row in table.rows if row.fault]
    if not corpus.entries:
        corpus.complete = False
        # One cause, such as a wrong folder, would otherwise be told once for every row.
        if len(bad) > 20:
            bad[20:] = [f"None of the other {len(bad) - 20:,} rows can be used either."]
        if any(": There is no file " in line for line in bad):
            bad[-1] += " If the audio is in another folder, name that with the key `audio`."
        corpus.faults += bad
    elif corpus.settings.on_bad_clip == "skip":
        corpus.skipped += bad
    elif bad:
        corpus.faults += bad
        corpus.could_skip = True
