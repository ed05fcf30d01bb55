"""Compare an exported model with `predict`, in an environment that has only ONNX Runtime.

    python -m venv VENV && VENV/bin/pip install onnxruntime
    python scripts/benchmarks/export.py VENV MODEL AUDIO...

MODEL is a `whisper` model of classes. The file runs with ONNX Runtime's default settings.
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from harness import PARALING

from paraling import load_model
from paraling.audio.reading import read_audio

ELSEWHERE = """
import numpy, onnxruntime
session = onnxruntime.InferenceSession("model.onnx")
clips = numpy.load("clips.npz").values()
numpy.save("found.npy", [session.run(["probabilities"], {"audio": clip})[0] for clip in clips])
"""


def main(venv: Path, model: Path, *files: Path) -> None:
    clips = [read_audio(file, 16000) for file in files]
    with TemporaryDirectory() as folder:
        subprocess.run([*PARALING, "export", model, "model.onnx"], cwd=folder, check=True)
        np.savez(Path(folder, "clips.npz"), *clips)
        environment = {"ORT_DISABLE_TELEMETRY": "1"}
        command = [venv / "bin/python", "-c", ELSEWHERE]
        subprocess.run(command, cwd=folder, env=environment, check=True)
        found = np.load(Path(folder, "found.npy"))
    expected = load_model(model).predict_proba(clips, sample_rate=16000)
    predicted = np.ptp(expected, axis=1) > 0  # a rejected clip has equal probabilities
    print(f"Of {len(clips)} clips, `predict` rejects {(~predicted).sum()}.")
    print(f"The file gives those a probability of at most {found[~predicted].max(initial=0):.2f}.")
    found, expected = found[predicted], expected[predicted]
    print(f"{(found.argmax(axis=1) == expected.argmax(axis=1)).sum()} others get the same class.")
    print(f"Probabilities differ by at most {np.abs(found - expected).max():.1g}.")


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    main(*(Path(word).absolute() for word in sys.argv[1:]))
