"""Our K-means beside scikit-learn's, on the Fisher points of real speech.

usage: PARALING_SHARED=FOLDER python scripts/benchmarks/kmeans.py [--clusters 500 1000 5000]

Both run on one thread with their defaults and seed 0, on the training clips (all clips where the
manifest has no split). Ours is timed to each frame's cluster id, after its kernels are loaded.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from harness import manifest_of
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

from paraling.audio.reading import read_audio
from paraling.features.frames import Frames
from paraling.features.smile import LldExtractor
from paraling.pruning.fisher import FisherProjection
from paraling.pruning.kmeans import FrameClusters


def fisher_points(corpus: Path, task: str) -> Frames:
    clips = pd.read_csv(corpus / "manifest.csv", dtype=str).dropna(subset=task)
    if "split" in clips:
        clips = clips[clips["split"] == "train"]
    extractor = LldExtractor()
    llds = extractor.transform(read_audio(corpus / f, extractor.sample_rate) for f in clips["file"])
    return FisherProjection().fit_transform(llds, clips[task])


def inertia(points: np.ndarray, centres: np.ndarray, ids: np.ndarray) -> float:
    return float(np.square(points - centres[ids], dtype=np.float64).sum())


def compare(frames: Frames, clusters: int) -> str:
    points = frames.joined()
    start = time.process_time()
    ours = FrameClusters(clusters=clusters, seed=0)
    ids = ours.fit_transform(frames).joined()
    between = time.process_time()
    peer = KMeans(clusters, random_state=0).fit(points)
    our_seconds, peer_seconds = between - start, time.process_time() - between
    our_inertia = inertia(points, ours.centres_, ids)
    peer_inertia = inertia(points, peer.cluster_centers_, peer.labels_)
    return (
        f"K={clusters}: ours {our_seconds:.2f} CPU s, scikit-learn {peer_seconds:.1f} CPU s "
        f"({peer_seconds / our_seconds:.0f} times); inertia {our_inertia:.1f} against "
        f"{peer_inertia:.1f} ({100 * (our_inertia / peer_inertia - 1):+.2f} %)"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", default="accents")
    parser.add_argument("--task", default="nativeness")
    parser.add_argument("--clusters", type=int, nargs="+", default=[500, 1000, 5000])
    args = parser.parse_args()

    with threadpool_limits(1):
        frames = fisher_points(manifest_of(args.corpus).parent, args.task)
        print(f"{frames.lengths.sum()} points in {frames[0].shape[1]} dimensions")
        FrameClusters(clusters=2).fit(frames.take([0]))
        for clusters in args.clusters:
            print(compare(frames, clusters), flush=True)


if __name__ == "__main__":
    main()
