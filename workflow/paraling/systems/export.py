"""A model as one ONNX graph, from samples to probabilities. docs/export.md describes the file."""

import json
from typing import Any

import numpy as np

from paraling.audio.change_kinds import Edges, Level, parse_change
from paraling.audio.limits import FULL_SCALE
from paraling.audio.preparation import at_fixed_level, sound_span
from paraling.audio.traceable import repeat
from paraling.errors import ParalingError
from paraling.features.encoder import SAMPLE_RATE, Encoder, frames_and_windows, window_of
from paraling.features.encoder_graph import whisper_layers
from paraling.features.moments import moments_from_sums, sums_and_squares
from paraling.features.onnx_graph import Graph
from paraling.features.onnx_trace import Traced
from paraling.systems.model import Model

_CHAINS = [
    ["audio", "encoder", "moments", *by_corpus, last]
    for by_corpus in ([], ["corpus_vectors"])
    for last in ("svm", "svr")
]


def onnx_model(model: Model) -> bytes:
    """The contents of the ONNX file. Raises ParalingError with the reason if there can be none."""
    if obstacle := _obstacle(model):
        raise ParalingError(
            f"{model.name}: It cannot be exported, since {obstacle}. "
            "A model of the built-in system `whisper` can. `paraling predict` applies any model."
        )
    preparation, encoder, _, *by_corpus, machine = model.estimators.values()
    graph = Graph()
    audio: Any = Traced(graph, "audio", np.dtype(np.float32))
    signal = np.clip(_at_least(audio, 1), -1, FULL_SCALE)
    for change in map(parse_change, preparation.changes):
        if isinstance(change, Edges):
            signal = signal[slice(*sound_span(signal, SAMPLE_RATE, change.margin))]
        else:
            signal = at_fixed_level(signal, SAMPLE_RATE)
    row = vector = _vector(encoder, signal)
    for step in by_corpus:
        own = step.corpora_.index(step.corpus)
        row = (row - step.means_[own]) * step.factors_[own]
    row = (row - machine.scaling_.origin_) * machine.scaling_.factor_
    scores = machine.vectors_ @ row + machine.intercepts_
    no_doubt = vector.op("Identity", np.float32(1))  # models of format 1 have no familiarity
    doubt = model.familiarity.doubt(vector) if model.familiarity else no_doubt
    if model.classes:
        logits = scores * model.calibration.slope_
        results = {"probabilities": logits.op("Softmax", logits / doubt)}
        results["decision"] = _decision(model, logits)[None]
    else:
        number = scores * machine.target_deviation_ + machine.target_mean_
        results = {"prediction": np.clip(number, *machine.target_range_)}
    outputs = {}
    for name, value in (results | {"doubt": doubt[None]}).items():
        kind = np.int64 if name == "decision" else np.float32
        length = len(model.classes) if name == "probabilities" else 1
        outputs[graph.cast(value.name, kind, name)] = kind, [length]
    return graph.model(
        {"audio": (np.float32, ["samples"])},
        outputs,
        classes=json.dumps(model.classes),
        sample_rate=str(SAMPLE_RATE),
        about=json.dumps(model.about),
    )


def _obstacle(model: Model) -> str | None:
    stages = list(model.estimators)
    if model.needs_speakers:
        return "it normalises by speaker, which takes more than one clip"
    if any("opensmile" in stage.part.libraries for stage in stages):
        return "its features come from openSMILE, a program that ONNX cannot hold"
    if (names := [stage.part.name for stage in stages]) not in _CHAINS:
        return f"its parts are {', '.join(names)}, and not {', '.join(_CHAINS[0])}"
    preparation, encoder, *_, machine = model.estimators.values()
    for change in map(parse_change, preparation.changes):
        if not isinstance(change, Edges | Level):
            return f"its `prepare` has `{change.kind}`, and only `edges` and `level` are exported"
    if machine.degree > 1:
        return "a `degree` above 1 keeps the training clips' vectors, however many they are"
    if model.classes and machine.loss != "squared":
        return "it has `loss: hinge`, and only `loss: squared` is exported"
    if encoder.source().needs_torch:
        return f"its encoder {encoder.model} runs on torch"
    return None


def _vector(encoder: Encoder, signal: Any) -> Any:
    """The moments of a signal's frames. Only one window's frames are held at a time."""
    network, source, layers = encoder.load(), encoder.source(), encoder.layers
    weights = "float32" if encoder.precision == "float" else "uint8"  # right on every CPU
    samples = _at_least(signal, network.stride)
    frames, windows = frames_and_windows(network, samples)

    def add_window(number: int, sums: Any) -> Any:
        window: Any = window_of(network, samples, number)
        names = whisper_layers(window.graph, window.name, source, max(layers), weights)
        rows = window.op("Concat", *(names[layer] for layer in layers), axis=2, dtype=np.float16)
        return sums + np.stack(sums_and_squares(rows[0], 0.0))

    sums = repeat(windows, add_window, np.zeros((2, len(layers) * source.width)))
    return np.stack(moments_from_sums(sums[0], sums[1], frames, 0.0)).reshape(-1).astype(np.float32)


def _decision(model: Model, logits: Any) -> Any:
    """The position of the predicted class. A threshold holds for probabilities before doubt."""
    if (threshold := model.about.get("threshold")) is None:
        return logits.argmax()
    positive = model.classes.index(model.about["positive"])
    return np.where(logits.op("Softmax", logits)[positive] >= threshold, positive, 1 - positive)


def _at_least(signal: Any, length: int) -> Any:
    return np.pad(signal, (0, np.maximum(0, length - signal.size)))
