"""Does a saved model predict the same on an x86 CPU without VNNI? It needs Debian's qemu-user.

    python scripts/benchmarks/without_vnni.py MODEL AUDIO...

`paraling predict` runs here and on an emulated Haswell, which is some hundred times slower, so
give it few clips. The exit status is 1 if any class differs.
"""

import subprocess
import sys
from io import StringIO

import pandas as pd

EMULATOR = ["qemu-x86_64", "-cpu", "Haswell"]


def predictions(*launcher: str) -> pd.DataFrame:
    command = [*launcher, sys.executable, "-m", "paraling", "predict", *sys.argv[1:]]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr[-3000:])
    return pd.read_csv(StringIO(done.stdout))


def main() -> None:
    here, emulated = predictions(), predictions(*EMULATOR)
    same = here["prediction"] == emulated["prediction"]
    gaps = (here.filter(like="probability_") - emulated.filter(like="probability_")).abs()
    print(f"{same.sum()} of {len(same)} clips have the same class.")
    print(f"Probabilities differ by at most {gaps.max(axis=None):.4f}.")
    sys.exit(0 if same.all() else 1)


if __name__ == "__main__":
    main()
