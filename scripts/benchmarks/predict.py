"""Time `paraling predict` on one clip and on EmoDB's folder, start-up included.

usage: python scripts/benchmarks/predict.py MODEL...

The peer is the opensmile package on all cores, extracting IS12 functionals and classifying nothing.
"""

import os
import resource
import subprocess
import sys
import time
from pathlib import Path

import soundfile

PEER = """
import pathlib, sys, opensmile
path = pathlib.Path(sys.argv[1])
smile = opensmile.Smile(opensmile.FeatureSet.IS12, num_workers=None)
smile.process_files([*map(str, sorted(path.iterdir()) if path.is_dir() else [path])])
"""


def wall_and_cpu_seconds(*arguments: str | Path) -> tuple[float, float]:
    cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    began = time.perf_counter()
    subprocess.run([sys.executable, *arguments], stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - began, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu


if __name__ == "__main__":
    folder = Path(os.environ["PARALING_SHARED"], "corpora/emodb/audio")
    files = sorted(folder.iterdir())
    audio = sum(soundfile.info(file).duration for file in files)
    commands = {Path(model).stem: ["-m", "paraling", "predict", model] for model in sys.argv[1:]}
    print("--help: {:.2f} s, {:.2f} CPU s".format(*wall_and_cpu_seconds("-m", "paraling", "-h")))
    print(f"{'':12}{'one clip':>20}{f'{len(files)} clips, {audio:.0f} s':>22}  times real time")
    for name, command in (commands | {"opensmile": ["-c", PEER]}).items():
        wall_and_cpu_seconds(*command, files[0])  # compiles what is not yet cached
        one, whole = (wall_and_cpu_seconds(*command, source) for source in (files[0], folder))
        times = "".join(f"{wall:7.2f} s {cpu:6.2f} CPU s" for wall, cpu in (one, whole))
        print(f"{name:10}{times}{audio / whole[0]:8.0f}", flush=True)
