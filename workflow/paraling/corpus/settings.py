"""The keys of one corpus in the config."""

import codecs
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from paraling.corpus.protocol_settings import ProtocolSettings
from paraling.sections import Names, Section, listed, nearest

SOURCES = ("manifest", "folder", "kaldi", "audformat", "speaker_personality")

Place = Annotated[str, Field(min_length=1)]
Places = Place | list[Place] | dict[str, Place | list[Place]]


def _cell(value: Any) -> Any:
    """YAML's `null` is an empty cell, and Python's `True` is a table's `true`."""
    return "" if value is None else str(value).lower() if isinstance(value, bool) else value


Cell = Annotated[str, BeforeValidator(_cell)]
Cells = Annotated[list[Cell], BeforeValidator(listed)]


class RowCondition(Section):
    """What one column's cell must be for `where` to keep a row."""

    among: Cells | None = Field(default=None, alias="in")
    without: Cells = Field(default=[], alias="not")
    lowest: float | None = Field(default=None, alias="from")
    highest: float | None = Field(default=None, alias="to")

    @classmethod
    def of(cls, given: Any) -> Any:
        if given in (None, [], {}):
            raise ValueError("Give the values to keep, `{not: VALUES}`, or `{from: 18, to: 65}`.")
        return given if isinstance(given, dict | cls) else {"in": given}


class TaskSettings(Section):
    kind: Literal["classification", "regression"] = Field(
        default="classification", description="Whether the labels are classes or numbers."
    )
    column: Names = Field(
        default=[],
        description="The label column, if it is not the task's name, or a column for each rater.",
    )
    map: dict[str, str] = Field(
        default={}, description="New names for labels. Others stay as they are."
    )
    drop: Names = Field(default=[], description="Labels whose clips are left out of this task.")
    threshold: Annotated[list[float], BeforeValidator(listed)] = Field(
        default=[], description="One cut or several, which make classes of numbers."
    )
    raters: Literal["vote", "mean"] | None = Field(
        default=None, description="How several ratings of a clip become its label."
    )
    score_by: str | None = Field(
        default=None, description="The column, such as `speaker`, whose values get one decision."
    )
    positive: Cell | None = Field(default=None, description="Of two classes, the one to detect.")
    sensitivity: float | None = Field(
        default=None, gt=0, lt=1, description="The sensitivity that the threshold aims at on devel."
    )

    @field_validator("column", "threshold", mode="wrap")
    @classmethod
    def _null_is_none_given(cls, given: Any, validate: Any) -> Any:
        return [] if given is None else validate(given)

    @model_validator(mode="after")
    def _options_fit(self) -> Self:
        regression = self.kind == "regression"
        if regression and self.threshold:
            raise ValueError("`threshold` makes classes. Remove it or `kind: regression`.")
        if self.threshold != sorted(set(self.threshold)):
            raise ValueError("Give the cuts of `threshold` in rising order, with decimal points.")
        if self.raters == "vote" and regression:
            raise ValueError("A vote gives a class. For regression, use `raters: mean`.")
        if self.raters == "mean" and not regression and not self.threshold:
            raise ValueError("A mean is a number. Add `kind: regression`, or a `threshold`.")
        if len(self.column) > 1 and not self.raters:
            raise ValueError("Several columns need `raters: vote` or `raters: mean`.")
        return self

    def label_columns(self, name: str) -> list[str]:
        """Return the columns that hold the labels of the task called `name`."""
        return self.column or [name]


class CorpusSettings(Section):
    manifest: Places | None = Field(
        default=None,
        description="A table of clips, a list of tables, or a map from split to tables.",
    )
    folder: Place | None = Field(
        default=None, description="A folder of audio, labelled by `pattern`."
    )
    kaldi: Places | None = Field(
        default=None,
        description="A Kaldi data directory, a list of them, or a map from split to them.",
    )
    audformat: Place | None = Field(
        default=None, description="The folder of an audformat database."
    )
    speaker_personality: Place | None = Field(
        default=None, description="The folder of the Speaker Personality Corpus."
    )
    audio: Place | dict[str, Place] | None = Field(
        default=None,
        description="The folder that audio paths start from, or a map from split to folder.",
    )
    pattern: Place | None = Field(
        default=None,
        description="Reads columns from file names, as in `{speaker}_{emotion}_{take}.wav`.",
    )
    columns: dict[str, str] | list[str] = Field(
        default={},
        description="A map from our column names to the table's, where `none` ignores a column, "
        "or the names of all columns of a table with no header.",
    )
    values: dict[str, dict[str, Cell]] = Field(
        default={}, description="For any column, new names for its values."
    )
    join: list[Places] = Field(
        default=[], description="Tables that add columns, matched on the columns that they share."
    )
    where: dict[str, Annotated[RowCondition, BeforeValidator(RowCondition.of)]] = Field(
        default={}, description="For any column, the values or the range of the rows to keep."
    )
    encoding: str | None = Field(
        default=None, description="The text encoding, if it is not UTF-8, UTF-16 or cp1252."
    )
    tables: Names = Field(
        default=[],
        description="The sheets, tiers or audformat tables that list the clips.",
    )
    tasks: dict[str, TaskSettings] = Field(
        min_length=1, description="The label columns, or a map from task name to its options."
    )
    protocol: Literal["split", "loso"] | ProtocolSettings | None = Field(
        default=None,
        description="How clips are divided. By default the `split` column if there is one, "
        "else 5 speaker folds.",
    )
    evaluate: bool = Field(
        default=True, description="False for a corpus that only lends training clips."
    )
    allow_speaker_overlap: bool = Field(
        default=False, description="Accept a speaker on both sides of a split, and mark the scores."
    )
    speaker_per_clip: bool = Field(
        default=False,
        description="Declares that each clip has its own speaker, where no column says.",
    )
    groups: Names = Field(
        default=[],
        description="Columns that break the scores down, and that each get a control. "
        "Columns named as sex or age are added.",
    )
    segment: Literal["pauses"] | None = Field(
        default=None, description="`pauses` cuts long recordings into utterances."
    )
    robustness: bool = Field(
        default=False, description="Also score each system on changed test clips."
    )
    learning_curve: bool = Field(
        default=False, description="Also score each system with fewer training speakers."
    )
    on_bad_clip: Literal["error", "skip"] = Field(
        default="error",
        description="Whether a faulty clip stops the run, or is left out and listed.",
    )

    @field_validator("tasks", mode="before")
    @classmethod
    def _tasks_as_map(cls, given: Any) -> Any:
        tasks: dict[Any, Any] = {}
        for task in listed(given):
            if not isinstance(task, dict | str | int):
                raise ValueError("Give a list of label columns, such as `[emotion]`.")
            tasks |= task if isinstance(task, dict) else {task: None}
        return {name: {} if options is None else options for name, options in tasks.items()}

    # The validators below give one message where pydantic gives one per member of a union.
    @field_validator("protocol", mode="before")
    @classmethod
    def _known_protocol(cls, given: Any) -> Any:
        if isinstance(given, dict):
            return ProtocolSettings.model_validate(given)
        if given is None or isinstance(given, ProtocolSettings):
            return given
        if str(given).lower() not in ("split", "loso"):
            allowed = ["split", "loso", "{folds: 5}", "{column: NAME}", "{train_on: [CORPUS]}"]
            raise ValueError(f"Unknown protocol `{given}`. {nearest(str(given), allowed)}")
        return given.lower()

    @field_validator("manifest", "kaldi", mode="before")
    @classmethod
    def _paths(cls, given: Any) -> Any:
        parts = given.values() if isinstance(given, dict) else [given]
        paths = [path for part in parts for path in listed(part) or [None]]
        if given is not None and not (paths and all(p and isinstance(p, str) for p in paths)):
            raise ValueError("Give a path, a list of paths, or a map from split to paths.")
        return given

    @field_validator("join", mode="before")
    @classmethod
    def _joined_paths(cls, given: Any) -> Any:
        return [] if given is None else [cls._paths(places or "") for places in listed(given)]

    @field_validator("audio", mode="before")
    @classmethod
    def _folders(cls, given: Any) -> Any:
        folders = list(given.values()) if isinstance(given, dict) else [given]
        if given is not None and not (folders and all(f and isinstance(f, str) for f in folders)):
            raise ValueError("Give a folder, or a map from split to folder.")
        return given

    @field_validator("columns", mode="before")
    @classmethod
    def _column_names(cls, given: Any) -> Any:
        if isinstance(given, dict):  # YAML's `null` means what `none` does.
            given = {ours: "none" if theirs is None else theirs for ours, theirs in given.items()}
        names = list(given.values()) if isinstance(given, dict) else given
        if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
            raise ValueError(
                "Give a map such as `{file: Clip}`, or a list of all columns' names. "
                "Put a name that is built from columns in single quotes."
            )
        return given

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            "".encode(codecs.lookup(name or "utf-8").name)
        except LookupError:
            raise ValueError(f"Unknown encoding `{name}`. Try utf-8, cp1251 or gbk.") from None
        return name

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if sum(getattr(self, source) is not None for source in SOURCES) != 1:
            raise ValueError(f"Give exactly one of: {', '.join(SOURCES)}.")
        if self.folder and not self.pattern:
            raise ValueError("`folder` needs a `pattern`, such as '{speaker}_{emotion}_{take}'.")
        return self

    @property
    def lenders(self) -> list[str]:
        """The other corpora that this one's systems are trained on."""
        return self.protocol.lenders if isinstance(self.protocol, ProtocolSettings) else []
