"""A hub on localhost that serves one folder as a model, and small Whispers with random weights."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np

NAME, COMMIT = "someone/whisper", "c0ffee" + "0" * 34


def write_whisper(folder, *, blocks=3, width=32, prefix="model.encoder.", shards=1, seed=0):
    """A decoder as large as the rest stands for the tensors that are never needed."""
    shapes = {"conv1": (width, 80, 3), "conv2": (width, width, 3)}
    for block in (f"layers.{number}" for number in range(blocks)):
        shapes |= {f"{block}.self_attn.{x}_proj": (width, width) for x in ("q", "k", "v", "out")}
        shapes |= {f"{block}.fc1": (4 * width, width), f"{block}.fc2": (width, 4 * width)}
        shapes |= {f"{block}.{x}_layer_norm": (width,) for x in ("self_attn", "final")}
    random, tensors = np.random.default_rng(seed), {}
    for name, shape in shapes.items():
        tensors[f"{prefix}{name}.weight"] = random.normal(0, np.prod(shape[1:]) ** -0.5, shape)
        if not name.endswith("k_proj"):
            tensors[f"{prefix}{name}.bias"] = random.normal(0, 0.1, shape[0])
    tensors[f"{prefix}embed_positions.weight"] = random.normal(0, 0.1, (1500, width))
    tensors["model.decoder.layers.0.fc1.weight"] = np.zeros(100_000)
    folder.mkdir(parents=True, exist_ok=True)
    files = (
        [f"model-{n}.safetensors" for n in range(shards)] if shards > 1 else ["model.safetensors"]
    )
    places = {name: files[n * shards // len(tensors)] for n, name in enumerate(sorted(tensors))}
    for file in files:
        _write_tensors(folder / file, {k: tensors[k] for k in places if places[k] == file})
    if shards > 1:
        (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": places}))
    config = {"encoder_layers": blocks, "d_model": width, "encoder_attention_heads": 2}
    (folder / "config.json").write_text(json.dumps({"model_type": "whisper"} | config))
    return folder


def _write_tensors(path, tensors):
    header, body = {"__metadata__": {"format": "pt"}}, b""
    for name, values in tensors.items():
        offsets = [len(body), len(body) + 4 * values.size]
        header[name] = {"dtype": "F32", "shape": values.shape, "data_offsets": offsets}
        body += values.astype("<f4").tobytes()
    text = json.dumps(header).encode()
    path.write_bytes(len(text).to_bytes(8, "little") + text + body)


class MockHub(ThreadingHTTPServer):
    """As the real hub, it names the commit in a redirect to the file."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder, self.url = folder, f"http://127.0.0.1:{self.server_port}"
        self.commit, self.token, self.gives_ranges = COMMIT, None, True
        self.storage = self  # the server that redirects lead to
        self.most_per_answer = self.most_in_all = 10**9  # bytes, after which it hangs up
        self.sent, self.authorisations = 0, []

    @contextmanager
    def running(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield self
        finally:
            self.shutdown()
            self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server
        hub.authorisations.append(self.headers["Authorization"])
        place, _, file = self.path.rpartition("/")
        if hub.token and self.headers["Authorization"] != f"Bearer {hub.token}":
            return self.answer(401)
        revisions = [f"/{NAME}/resolve/{revision}" for revision in ("main", hub.commit)]
        if place not in ("/files", *revisions) or not (hub.folder / file).is_file():
            return self.answer(404)
        if place != "/files":
            location = f"{hub.storage.url}/files/{file}"
            return self.answer(302, {"Location": location, "X-Repo-Commit": hub.commit})
        body = (hub.folder / file).read_bytes()
        if not (hub.gives_ranges and self.headers["Range"]):
            return self.answer(200, {}, body)
        first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        part = {"Content-Range": f"bytes {first}-{last}/{len(body)}"}
        return self.answer(206, part, body[first : last + 1])

    do_HEAD = do_GET

    def answer(self, status, headers=(), body=b""):
        self.send_response(status)
        for name, value in (dict(headers) | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            body = body[
                : min(self.server.most_per_answer, self.server.most_in_all - self.server.sent)
            ]
            self.server.sent += len(body)
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass
