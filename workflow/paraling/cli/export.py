"""`paraling export`: write a model as one ONNX file."""

from pathlib import Path

from paraling.errors import ParalingError
from paraling.features.onnx_graph import FIRST_BYTES
from paraling.files import written_atomically
from paraling.systems.export import onnx_model
from paraling.systems.model import load_model


def export(model: Path, file: Path) -> None:
    """The only file that it replaces is an earlier export."""
    if file.suffix.lower() != ".onnx":
        raise ParalingError(f"{file}: The name must end in .onnx: paraling export MODEL FILE.onnx")
    if replaces := file.exists():
        with file.open("rb") as earlier:
            if earlier.read(len(FIRST_BYTES)) != FIRST_BYTES:
                raise ParalingError(
                    f"{file}: This file exists, and paraling did not write it. Choose another name."
                )
    contents = onnx_model(load_model(model))
    try:
        with written_atomically(file) as scratch:
            scratch.write_bytes(contents)
    except OSError as error:
        raise ParalingError(f"{file}: It cannot be written. {error.strerror}.") from None
    print(f"{'Replaced' if replaces else 'Wrote'} {file} ({len(contents) / 1e6:.0f} MB).")
