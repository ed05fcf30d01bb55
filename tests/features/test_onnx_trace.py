"""numpy itself is the reference: each function runs once on arrays, and once as an ONNX graph."""

import numpy as np
import pytest

from paraling.audio.preparation import aperiodicity, at_fixed_level, sound_span
from paraling.audio.traceable import either, repeat
from paraling.features.encoder_onnx import open_session
from paraling.features.onnx_graph import Graph
from paraling.features.onnx_trace import Traced


def as_graph(function):
    graph = Graph()
    result = function(Traced(graph, "x", np.dtype(np.float32)))
    model = graph.model({"x": (np.float32, None)}, {result.name: (result.dtype, None)})
    session = open_session(model)
    return lambda x: session.run(None, {"x": x})[0]


def prepared(signal):
    return at_fixed_level(signal[slice(*sound_span(signal, 16000))], 16000)


def synthetic_clip(rng):
    """Stretches of digital silence, noise and tones, of any length and level, with a DC offset."""
    stretches = []
    for _ in range(rng.integers(1, 7)):
        time = np.arange(int(10 ** rng.uniform(rng.choice([0, 3.5]), 4.3)))
        waves = [0 * time, rng.normal(size=len(time)), np.sin(time * rng.uniform(0.03, 0.2))]
        stretches.append(waves[rng.integers(3)] * 10 ** rng.uniform(-3, -0.6))
    return (np.concatenate(stretches) + rng.choice([0, 0, 0.1])).astype(np.float32)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x[::-1][x.argmax() : -1] * 2 - 0.5,
        lambda x: x[x > 0].sum() / np.float64(3),
        lambda x: (x.argmax() - 20) // 3 + (x.argmax() - 20) % 3,
        lambda x: x.reshape(x.size // 3, -1).mean(axis=1, keepdims=True, dtype=np.float64),
        lambda x: np.pad(x != x[0], (1, 2)).sum(),
        lambda x: either(x[0] > 0, lambda: x[:2], lambda: np.zeros(3, np.float32)),
        lambda x: repeat(x.argmax(), lambda number, total: total + x[number], np.ones(2)),
        lambda x: aperiodicity(x.reshape(2, 6), 3),
    ],
)
def test_a_graph_gives_numpys_values_and_type(function):
    traced = as_graph(function)
    for x in np.random.default_rng(0).normal(size=(20, 12)).astype(np.float32):
        np.testing.assert_allclose(traced(x), function(x), 1e-4, strict=True)


def test_traced_preparation_gives_the_same_samples_to_the_last_bit():
    traced, rng = as_graph(prepared), np.random.default_rng(0)
    for clip in (synthetic_clip(rng) for _ in range(60)):
        np.testing.assert_array_equal(traced(clip), prepared(clip))


@pytest.mark.parametrize("function", [np.sort, np.tanh, list, lambda x: x if x[0] > 0 else -x])
def test_what_cannot_be_traced_is_an_error(function):
    with pytest.raises(TypeError):
        as_graph(function)
