"""The command line. Each command imports what it needs, so that `--help` answers at once."""

import argparse
import atexit
import gc
import importlib
import sys
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from paraling.errors import ParalingError

_WORKFLOW_COMMANDS = {
    "run": ("all", "evaluate the systems of a config; with no CONFIG, the demo"),
    "train": ("train", "fit each system's chosen settings on all labelled clips, and save them"),
}


def main() -> None:
    gc.set_threshold(100_000)  # imports and plans make many objects, and hardly any garbage
    atexit.register(gc.freeze)  # the last collection would only delay the exit
    try:
        sys.exit(_dispatch(sys.argv[1:]))
    except ParalingError as error:
        sys.exit(str(error))
    except OSError as error:
        sys.exit(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except KeyboardInterrupt:
        sys.exit(130)


def _dispatch(words: list[str]) -> int:
    # All after a workflow command's CONFIG belongs to Snakemake, whose options argparse would take.
    options: list[str] = []
    if words and words[0] in _WORKFLOW_COMMANDS and not {"-h", "--help"} & set(words):
        own = 2 if words[1:] and (words[1] == "-" or not words[1].startswith("-")) else 1
        words, options = words[:own], words[own:]
    arguments = _parser().parse_args(words)
    if arguments.command in _WORKFLOW_COMMANDS:
        from paraling.cli.run import run

        run(arguments.config, _WORKFLOW_COMMANDS[arguments.command][0], options)
    elif arguments.command == "check":
        from paraling.cli.check import check

        check(arguments.config)
    elif arguments.command == "clean":
        from paraling.cli.clean import clean

        clean(arguments.config)
    elif arguments.command == "init":
        from paraling.cli.init import write_config

        print(f"Wrote {write_config(arguments.path)}. Replace any FILL_IN, then `paraling run` it.")
    elif arguments.command == "export":
        from paraling.cli.export import export

        export(arguments.model, arguments.file)
    else:
        _import_scikit_learn_quickly()
        from paraling.cli.predict import predict

        asked = {name: value for name, value in vars(arguments).items() if name != "command"}
        return predict(asked.pop("model"), asked.pop("audio"), **asked)
    return 0


def _import_scikit_learn_quickly() -> None:
    """Half of its import is that of two libraries which it names and `predict` hardly ever uses.

    Meanwhile they have stand-ins, which import the library when anything is asked of them.
    """

    def from_library(name: str, attribute: str) -> Any:
        if sys.modules.get(name) is stand_ins[name]:
            del sys.modules[name]
        return getattr(importlib.import_module(name), attribute)

    stand_ins = {name: ModuleType(name) for name in {"pandas", "scipy.stats"} - {*sys.modules}}
    for name, stand_in in stand_ins.items():
        vars(stand_in)["__getattr__"] = partial(from_library, name)
    sys.modules.update(stand_ins)
    importlib.import_module("sklearn.base")
    for name, stand_in in stand_ins.items():
        if sys.modules.get(name) is stand_in:
            del sys.modules[name]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="paraling", description="Tell from speech how someone sounds or is."
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (_, purpose) in _WORKFLOW_COMMANDS.items():
        command = commands.add_parser(
            name,
            help=purpose,
            description=purpose,
            epilog="Options after CONFIG go to Snakemake: -n, --cores 4, --sdm conda, "
            "--profile slurm.",
        )
        command.add_argument("config", metavar="CONFIG", type=Path, nargs="?")
    check = commands.add_parser("check", help="list every fault in a config and its corpora")
    check.add_argument("config", metavar="CONFIG", type=Path)
    clean = commands.add_parser("clean", help="remove the work files that a config no longer needs")
    clean.add_argument("config", metavar="CONFIG", type=Path)
    init = commands.add_parser("init", help="write a config for a manifest or a folder of audio")
    init.add_argument("path", metavar="PATH", type=Path)
    predict = commands.add_parser(
        "predict",
        help="apply a saved model; CSV on standard output",
        description="Apply a saved model, and write one CSV row per clip to standard output. Its "
        "`status` is ok, unfamiliar (less confident) or rejected (no prediction).",
        epilog="A clip that cannot be used is reported, the others are predicted, and the exit "
        "status is 1.",
    )
    predict.add_argument("model", metavar="MODEL", type=Path, help="written by `paraling train`")
    predict.add_argument(
        "audio", metavar="AUDIO", type=Path, nargs="+", help="files, folders or a manifest"
    )
    predict.add_argument(
        "--segment", action="store_true", help="find the speech, and predict each utterance"
    )
    predict.add_argument(
        "--window",
        type=float,
        metavar="SECONDS",
        help="predict each window of a recording; the last one ends where the recording does",
    )
    predict.add_argument(
        "--hop", type=float, metavar="SECONDS", help="between windows; half a window by default"
    )
    predict.add_argument(
        "--by", metavar="COLUMN", help="one decision for each file, speaker or other column's value"
    )
    predict.add_argument(
        "--format",
        choices=["csv", "textgrid", "audacity"],
        default="csv",
        help="for one recording's pieces or windows: a Praat TextGrid, or Audacity's labels",
    )
    predict.add_argument(
        "--plot", type=Path, metavar="FILE", help="draw a timeline, as .png, .svg or .pdf"
    )
    export = commands.add_parser("export", help="write a `whisper` model as one ONNX file")
    export.add_argument("model", metavar="MODEL", type=Path, help="written by `paraling train`")
    export.add_argument("file", metavar="FILE.onnx", type=Path)
    return parser
