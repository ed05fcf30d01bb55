"""The page and its exports, which replace those of the last run and no other file."""

import json
import shutil
from contextlib import suppress
from pathlib import Path

from paraling.errors import ParalingError
from paraling.files import written_atomically
from paraling.report.page import write_report
from paraling.steps.outcomes import gather
from paraling.steps.worksheet import PRIVATE, Worksheet


def report(sheet: Worksheet, outputs: list[Path]) -> set[str]:
    """Returns the exports, which are not among the rule's outputs."""
    draft = sheet.folder / PRIVATE / "draft"
    shutil.rmtree(draft, ignore_errors=True)
    write_report(gather(sheet, exhibits=True), draft)
    exports = _publish_exports(draft, sheet.folder)
    (draft / outputs[0].name).replace(outputs[0])
    shutil.rmtree(draft)
    return exports


def _publish_exports(draft: Path, folder: Path) -> set[str]:
    ledger = folder / PRIVATE / "exports.json"
    old = set(json.loads(ledger.read_text())) if ledger.exists() else set()
    new = {str(path.relative_to(draft)) for path in draft.glob("exports/**/*") if path.is_file()}
    for name in sorted(new - old):
        if (folder / name).exists():
            raise ParalingError(
                f"{folder / name} was not made by paraling. Move it, and run again."
            )
    _record(ledger, old | new)  # before any file moves, so that a kill leaves none unaccounted for
    for name in old - new:
        (folder / name).unlink(missing_ok=True)
        with suppress(OSError):  # folders go only once they are empty
            (folder / name).parent.rmdir()
    for name in new:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (draft / name).replace(folder / name)
    _record(ledger, new)
    return new


def _record(ledger: Path, names: set[str]) -> None:
    with written_atomically(ledger) as scratch:
        scratch.write_text(json.dumps(sorted(names)))
