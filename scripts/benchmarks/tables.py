"""The CPU time to read a large JSON Lines file with a join and a filter, beside a clean CSV.

usage: python scripts/benchmarks/tables.py [ROWS]

The tables are synthetic, with 1,000,000 rows unless ROWS says otherwise. The filter drops a tenth
of them, and the CSV holds only the rows that stay, with the joined columns. No audio is read.
The last line times the refusal of a gzip file that would unpack to 2 GB.
"""

import csv
import gzip
import json
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import cost_of, print_table

from paraling.corpus.checked_corpus import check_corpus
from paraling.corpus.readers.sources import read_source
from paraling.corpus.settings import CorpusSettings
from paraling.errors import ParalingError

SPEAKERS = 5000
PUBLISHED = {"join": ["people.csv"], "where": {"age": {"from": 18}}}
FORMS = {"clean.csv": {}, "clips.jsonl": PUBLISHED, "clips.jsonl.gz": PUBLISHED}


def write_tables(folder: Path, rows: int) -> None:
    people = [{"speaker": f"s{n}", "age": 12 + n % 60, "sex": "fm"[n % 2]} for n in range(SPEAKERS)]
    with (folder / "people.csv").open("w") as file:
        writer = csv.DictWriter(file, people[0])
        writer.writeheader()
        writer.writerows(people)
    with (folder / "clips.jsonl").open("w") as lines, (folder / "clean.csv").open("w") as file:
        writer = csv.DictWriter(file, ["file", "start", "end", "mood", *people[0]])
        writer.writeheader()
        for n in range(rows):
            person = people[n % SPEAKERS]
            clip = {"file": f"wav/{n:07}.wav", "start": 0.25, "end": 1 + n % 700 / 100}
            clip |= {"mood": ("calm", "tense", "sad")[n % 3], "speaker": person["speaker"]}
            lines.write(json.dumps(clip) + "\n")
            if person["age"] >= 18:
                writer.writerow(clip | person)
    (folder / "clips.jsonl.gz").write_bytes(gzip.compress((folder / "clips.jsonl").read_bytes(), 1))
    (folder / "large.jsonl.gz").write_bytes(gzip.compress(b'{"file": "a.wav"}\n' * 1_111_112) * 100)


def timed(folder: Path, name: str, step: str) -> None:
    """Print the rows that one step gives, and its CPU seconds."""
    keys = {"manifest": name, "tasks": ["mood"]} | FORMS.get(name, {})
    settings, started = CorpusSettings.model_validate(keys), time.process_time()
    try:
        if step == "read":
            rows = read_source(settings, folder).rows
        else:
            rows = check_corpus("large", settings, folder, None, audio=False).entries
    except ParalingError as error:
        assert "unpacks to more than the limit" in str(error), error
        rows = []
    print(len(rows), time.process_time() - started)


def measured(folder: Path, name: str, step: str) -> tuple[int, float, int]:
    """Return rows, CPU seconds and peak megabytes, from a process of its own."""
    cost = cost_of(sys.executable, __file__, folder, name, step)
    rows, seconds = cost.printed.split()
    return int(rows), float(seconds), cost.peak_mb


def main(rows: int) -> None:
    with TemporaryDirectory() as scratch:
        write_tables(folder := Path(scratch), rows)
        lines = []
        for step in ("read", "check"):
            results = {name: measured(folder, name, step) for name in FORMS}
            clean_rows, clean_seconds, _ = results["clean.csv"]
            for name, (count, seconds, peak) in results.items():
                assert count == clean_rows > 0
                ratio = seconds / clean_seconds
                lines.append(
                    f"{step} | {name} | {count:,} | {seconds:.1f} | {ratio:.2f} | {peak:,}"
                )
        print_table("step | table | clips | CPU s | against the CSV | peak MB", lines)
        count, seconds, _ = measured(folder, "large.jsonl.gz", "read")
        assert count == 0
        print(f"\nA gzip file of 2 GB is refused in {seconds:.2f} CPU s.")


if __name__ == "__main__":
    if len(sys.argv) == 4:
        timed(Path(sys.argv[1]), *sys.argv[2:])
    else:
        main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
