"""Tables as people save them give the clean table's dataset, or a message that names the cause."""

import csv
import re
import subprocess
import sys

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from paraling.corpus.readers import table as table_module
from paraling.corpus.readers.manifest import read_manifest
from paraling.corpus.readers.numbers import NumberColumn
from paraling.corpus.readers.table import TableOptions
from paraling.corpus.recordings import locate_recordings
from paraling.errors import ParalingError
from small_corpus import as_text, essence, load, make_corpus, refusal

TASKS = {"emotion": {}, "age": {"kind": "regression"}}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("corpus")


@pytest.fixture(scope="module")
def rows(folder):
    return make_corpus(folder)


@pytest.fixture(scope="module")
def clean(folder, rows):
    return essence(load(folder, manifest="clean.csv", tasks=TASKS))


def with_header(text, header):
    return header + text[text.index("\n") :]


SAVED = {
    "semicolons": lambda t: t.replace(",", ";"),
    "decimal commas": lambda t: t.replace(",", ";").replace(".5", ",5"),
    "quoted decimal commas": lambda t: re.sub(r"(\d\d)\.5", r'"\1,5"', t),
    "tabs": lambda t: t.replace(",", "\t"),
    "bars": lambda t: t.replace(",", "|"),
    "aligned with spaces": lambda t: t.replace(",", "   "),
    "excel's sep line": lambda t: "sep=;\n" + t.replace(",", ";"),
    "bom": lambda t: t.encode("utf-8-sig"),
    "utf-16": lambda t: t.replace(",", "\t").encode("utf-16"),
    "utf-16 big-endian": lambda t: ("\ufeff" + t).encode("utf-16-be"),
    "cp1252": lambda t: t.encode("cp1252"),
    "crlf": lambda t: t.replace("\n", "\r\n"),
    "cr": lambda t: t.replace("\n", "\r"),
    "no last line end": str.strip,
    "empty rows": lambda t: "\n" + t.replace("\n", "\n\n,,,,\n  \n"),
    "empty columns": lambda t: "".join(f",{line},,\n" for line in t.splitlines()),
    "title": lambda t: "Dataset 2; final, really,,,\nFile,exported today\n\n" + t,
    "header in capitals": lambda t: with_header(t, "FILE,Speaker,Split,EMOTION,Age"),
    "usual headers": lambda t: with_header(t, "file_name,Speaker ID,partition,emotion,age"),
    "header again": lambda t: t.replace("\nwav/03", "\n" + t.split("\n")[0] + "\nwav/03"),
    "spaces around cells": lambda t: t.replace(",", " ,\xa0"),
    "backslashes": lambda t: t.replace("/", "\\"),
    "no extension": lambda t: t.replace(".wav", ""),
    "paths in capitals": lambda t: t.replace(".wav", ".WAV").replace("wav/", "./WAV/"),
    "decomposed letters in paths": lambda t: t.replace("fröhlich_", "fro\u0308hlich_"),
    "a label in capitals": lambda t: t.replace(",anger,", ",Anger,", 3),
    "a speaker in capitals": lambda t: t.replace(",Jörg,", ",JÖRG,", 1),
    "an invisible letter": lambda t: t.replace(",Jörg,", ",Jörg\u200b,", 1),
    "a split in full-width letters": lambda t: t.replace("test", "\uff54\uff45\uff53\uff54", 1),
    "an invisible letter in a split": lambda t: t.replace(",test,", ",test\u200b,", 1),
    "names of splits": lambda t: t.replace("devel", "dev", 1).replace("devel", "Validation", 1),
}


@pytest.mark.parametrize("form", SAVED)
def test_text_as_saved(folder, rows, clean, form):
    saved = SAVED[form](as_text(rows))
    (folder / "saved.csv").write_bytes(saved if isinstance(saved, bytes) else saved.encode())
    assert essence(load(folder, manifest="saved.csv", tasks=TASKS)) == clean


def test_encoding_overrides(folder, rows, clean):
    (folder / "mac.csv").write_bytes(as_text(rows).encode("mac_roman"))
    assert essence(load(folder, manifest="mac.csv", encoding="mac_roman", tasks=TASKS)) == clean
    assert "Not utf-8 text" in refusal(folder, manifest="mac.csv", encoding="utf-8")


@pytest.mark.parametrize("label", ["ÉÈ", "ÜÖ", "ÜÉÜT", "eöcö", "cRöR°", "aÅRé", "èRdRä"])
def test_utf8_is_never_taken_for_cp1252(folder, label):
    for rows in (f"0.wav,{label}\n03-01-1.wav,x\n" * 9, f"1_2_3.wav,{label}\n"):
        (folder / "short.csv").write_text("file,label\n" + rows, "utf-8")
        assert read_manifest(folder / "short.csv", TableOptions()).rows[0].cells["label"] == label


@pytest.mark.parametrize(
    "cell", ["1,230.0", "1.230,0", "1 230,0", "1\u202f230", "1'230", "1,230,000"]
)
def test_marks_between_thousands_are_named(cell):
    with pytest.raises(ParalingError, match="no mark between thousands"):
        NumberColumn([cell]).number(cell)


def test_workbook(folder, rows, clean):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the study"])
    sheet = book.create_sheet("clips")
    for line in (["Title"], [], list(rows[0])):
        sheet.append(line)
    for row in rows:
        sheet.append(list((row | {"age": float(row["age"])}).values()))
    book.save(folder / "book.xlsx")
    assert essence(load(folder, manifest="book.xlsx", tasks=TASKS)) == clean

    book.copy_worksheet(sheet)
    book.save(folder / "book.xlsx")
    assert "`tables: [clips, clips Copy]`" in refusal(folder, manifest="book.xlsx")
    assert essence(load(folder, manifest="book.xlsx", tables="clips", tasks=TASKS)) == clean


def test_parquet(folder, rows, clean):
    typed = [row | {"age": float(row["age"]), "vector": [1.0]} for row in rows]
    pq.write_table(pa.Table.from_pylist(typed), folder / "table.parquet")
    assert essence(load(folder, manifest="table.parquet", tasks=TASKS)) == clean


def test_renamed_columns(folder, rows, clean):
    (folder / "own.csv").write_text(with_header(as_text(rows), "Clip,Who,split,Mood,age"))
    columns = {"file": "Clip", "speaker": "who", "emotion": "Mood"}
    assert essence(load(folder, manifest="own.csv", columns=columns, tasks=TASKS)) == clean
    assert "Write `file: Clip`" in refusal(folder, manifest="own.csv", columns={"Clip": "file"})
    assert "`columns: {file: NAME}`" in refusal(folder, manifest="own.csv")


@pytest.mark.parametrize("delimiter", ",\t ")
def test_no_header(folder, rows, clean, delimiter):
    (folder / "bare.tbl").write_text(as_text(rows, delimiter=delimiter).split("\n", 1)[1])
    assert essence(load(folder, manifest="bare.tbl", columns=[*rows[0]], tasks=TASKS)) == clean
    assert "no header" in refusal(folder, manifest="bare.tbl")


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("t.csv", lambda t: "", "is empty"),
        ("t.csv", lambda t: t.split("\n")[0], "lists no clips"),
        ("t.csv", lambda t: t.replace("emotion", "emotoin"), "Did you mean `emotoin`"),
        ("t.csv", lambda t: t.replace(",age", ",Emotion"), "Two columns are named `emotion`"),
        ("t.csv", lambda t: t.replace("20.5", "20,5", 1), "row 2: The row has 6 cells"),
        ("t.csv", lambda t: t.replace("21.5", '"21.5', 1), "row 6: A quote"),
        ("t.csv", lambda t: t.replace("20.5", "old", 1), "row 2: `old` is not a number"),
        ("t.csv", lambda t: t.replace("20.5", '"1,250"', 1), "could be 1.25 or 1250"),
        ("t.csv", lambda t: t.replace("wav/", "C:\\wav\\", 1), "Windows drive"),
        ("t.csv", lambda t: t.replace("wav/", ""), "the key `audio`"),
        ("t.csv", lambda t: t.replace("21.5", "21.5\0"), "line 6: Found a NUL"),
        ("t.xls", str, "Save it as xlsx"),
        ("t.xlsx", str, "Not a readable xlsx"),
        ("t.parquet", str, "Not a readable Parquet"),
    ],
)
def test_refusals_name_the_cause(folder, rows, name, change, message):
    (folder / name).write_text(change(as_text(rows)))
    assert message in refusal(folder, manifest=name, tasks=TASKS)


@pytest.mark.parametrize("extension", [".wav", ""])
@pytest.mark.parametrize(
    "sentences",
    [
        {1: '"Opens here', 4: 'and shuts here."'},
        {1: '"Opens here', 2: '"and again', 23: '"and at the end'},
        {0: '"Quoted," she said', 5: 'a 12" record'},
    ],
)
def test_quotes_in_a_tsv_with_no_quoting(folder, rows, clean, sentences, extension):
    lines = ["\t".join(["speaker", "path", "sentence", "split", "emotion", "age"])]
    for i, row in enumerate(rows):
        cells = [row["speaker"], row["file"][:-4] + extension, sentences.get(i, "plain")]
        lines.append("\t".join([*cells, row["split"], row["emotion"], row["age"]]))
    (folder / "plain.tsv").write_text("\n".join(lines))
    assert essence(load(folder, manifest="plain.tsv", tasks=TASKS)) == clean


def test_quotes_never_join_the_cells_or_rows_of_a_table(folder):
    (folder / "t.tsv").write_text('file\ta\tb\tlabel\n1.wav\t"x\ty"\tcalm\n')
    assert read_manifest(folder / "t.tsv", TableOptions()).rows[0].cells["label"] == "calm"
    (folder / "t.csv").write_text('file,text,label\n1.wav,"x,calm\n2.wav,y",tense\n')
    with pytest.raises(ParalingError, match="row 2: A quote"):
        read_manifest(folder / "t.csv", TableOptions())


@pytest.mark.parametrize("first", [True, False])
def test_a_quoted_tsv(folder, rows, clean, first):
    text = {"text": 'She said:\n"one\ttwo"\n\nand left.'}
    table = [text | row if first else row | text for row in rows]
    (folder / "quoted.tsv").write_text(as_text(table, delimiter="\t"))
    assert essence(load(folder, manifest="quoted.tsv", tasks=TASKS)) == clean


def test_limits(folder, rows, monkeypatch):
    with (folder / "huge.csv").open("wb") as file:
        file.truncate(200_000_001)
    assert "limit of 200 MB" in refusal(folder, manifest="huge.csv")
    monkeypatch.setattr(table_module, "MAX_ROWS", len(rows) - 1)
    assert "limit of 23 rows" in refusal(folder, manifest="clean.csv")


def test_recordings_need_no_labels(folder, rows):
    (folder / "new.csv").write_text(
        "File;Start;End\nwav\\01_anger_1;0,01;0,12\nwav/3_anger_1.wav\n"
    )
    (_, cut), (_, whole) = locate_recordings(read_manifest(folder / "new.csv", TableOptions()))
    assert (cut.file, cut.start, cut.end, cut.speaker) == ("wav/01_anger_1", 0.01, 0.12, None)
    assert cut.path == str(folder / "wav/01_anger_1.wav")
    assert (whole.start, whole.end) == (None, None)
    (folder / "new.csv").write_text("file,start,end\nwav/01_anger_1.wav,2,1\nno such.wav\n")
    table = read_manifest(folder / "new.csv", TableOptions())
    assert not locate_recordings(table)
    assert table.rows[0].fault == "End (1 s) must be after start (2 s)."
    assert table.rows[1].fault.startswith("There is no file `no such")


def test_a_checked_csv_needs_no_heavy_library(folder, rows):
    code = """if True:
        import sys, pathlib
        from paraling.corpus.loading import CorpusSettings, load_dataset
        corpora = {"c": CorpusSettings(manifest="clean.csv", tasks=["emotion"])}
        here = pathlib.Path()
        load_dataset(corpora, base=here, cache=here / "c", seed=0, sample_rate=16000)
        print(sorted({"numpy", "pandas", "pyarrow", "openpyxl"} & sys.modules.keys()))"""
    for _ in ("cold", "warm"):
        printed = subprocess.check_output([sys.executable, "-c", code], cwd=folder, text=True)
    assert printed.strip() == "[]"


cells = st.text(st.sampled_from("ab 03,;|\t\"'\n{}/\\éЖ語#="), max_size=8).map(str.strip)


@given(
    st.lists(st.tuples(cells, cells), min_size=1, max_size=6),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_any_cells_survive_any_dialect(folder, pairs, delimiter, encoding, ending, quoting):
    written = [{"file": f"{i}.wav", "speaker": a, "label": b} for i, (a, b) in enumerate(pairs)]
    text = as_text(written, delimiter=delimiter, lineterminator=ending, quoting=quoting)
    (folder / "any.csv").write_bytes(text.encode(encoding))
    assert [row.cells for row in read_manifest(folder / "any.csv", TableOptions()).rows] == written


@given(st.binary(max_size=200))
def test_any_bytes_give_a_study_or_a_message(folder, rows, noise):
    (folder / "any.csv").write_bytes(b"file,speaker,emotion\n" + noise)
    assert "any.csv" in refusal(folder, manifest="any.csv")


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False)), st.sampled_from(".,"))
def test_numbers_survive_either_decimal_mark(values, mark):
    written = [repr(value).replace(".", mark) for value in values]
    column = NumberColumn(written, decimal_comma=mark == ",")
    assert [column.number(cell) for cell in written] == values


@pytest.mark.parametrize("cell", ["62.5", "1:02.5", "0:01:02,5", "0 days 00:01:02.500000"])
def test_times(cell):
    assert NumberColumn([cell]).seconds(cell) == 62.5
