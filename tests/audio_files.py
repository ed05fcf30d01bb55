"""Synthetic noise, and a way to save it in any format."""

import av
import numpy as np
import soundfile


def hiss(seconds, rate=16000, channels=1):
    shape = (round(seconds * rate), channels)
    return np.random.default_rng(0).uniform(-0.3, 0.3, shape).astype(np.float32)


def save(path, samples, rate=16000, codec=None, title="", **options):
    """With soundfile, or with PyAV for other formats and where it is given a codec."""
    known = {".sph": ("NIST", None), ".opus": ("OGG", "OPUS")}
    codec = codec or {".m4a": "aac", ".aac": "aac", ".mka": "flac", ".wma": "wmav2"}.get(
        path.suffix
    )
    if not codec:
        container, subtype = known.get(path.suffix, (None, None))
        soundfile.write(path, samples, rate, format=container, subtype=subtype)
        return path
    layout = {1: "mono", 2: "stereo"}[samples.shape[1]]
    integers = (samples * 32768).astype(np.int16).reshape(1, -1)
    frame = av.AudioFrame.from_ndarray(integers, format="s16", layout=layout)
    frame.sample_rate, frame.pts = rate, 0
    with av.open(path, "w", container_options=options) as file:
        file.metadata["title"] = title
        stream = file.add_stream(codec, rate, layout=layout, bit_rate=32000)
        if codec == "mp3":
            stream.codec_context.qscale, stream.codec_context.global_quality = True, 472
        file.mux([*stream.encode(frame), *stream.encode(None)])
    return path
