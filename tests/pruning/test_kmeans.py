import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import KMeans

from paraling.errors import ParalingError
from paraling.pruning import kmeans
from paraling.pruning.kmeans import FrameClusters
from paraling.pruning.point_tree import LEAF_SIZE, build_tree
from paraling.pruning.seeding import seed_centres

SHAPES = {
    "normal": lambda points: points,
    "lattice": np.round,  # full of ties and copies
    "far": lambda points: points + 1e5,
    "heavy": lambda points: points**7,
    "sorted": lambda points: np.sort(points, axis=0),
    "constant": np.zeros_like,
}


@st.composite
def clouds(draw):
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    size = draw(st.sampled_from([1, 2, LEAF_SIZE, LEAF_SIZE + 1, 700, 3000]))
    points = rng.normal(size=(size, draw(st.sampled_from([1, 2, 3, 7, 20]))))
    return SHAPES[draw(st.sampled_from(list(SHAPES)))](points).astype(np.float32)


def squared_distances(points, centres):
    return sum((points[:, [axis]] - centres[:, axis]) ** 2 for axis in range(points.shape[1]))


def inertia(points, centres):
    return squared_distances(points, centres).min(axis=1).sum(dtype=float)


@given(clouds())
def test_the_tree_holds_each_point_and_its_halves_do_not_overlap(points):
    tree = build_tree(points)
    assert sorted(tree.order[: len(points)]) == list(range(len(points)))
    for node, (first, span) in enumerate(zip(tree.first, tree.span, strict=True)):
        inside = points[tree.order[first * LEAF_SIZE : (first + span) * LEAF_SIZE]]
        np.testing.assert_array_equal(tree.low[node], inside.min(axis=0))
        np.testing.assert_array_equal(tree.high[node], inside.max(axis=0))
        if span > 1:
            assert (tree.high[node + 1] <= tree.low[node + 2 * (span // 2)]).any()


@given(clouds(), st.sampled_from([1, 5, 200]))
def test_ids_are_exactly_the_nearest_centres(points, clusters):
    model = FrameClusters(clusters=clusters).fit([points[::2]])
    assert len(model.centres_) == min(clusters, len(np.unique(points[::2] + 0, axis=0)))
    ids = model.transform([points[:1], points[:0], points[1:]]).joined()
    assert ids.dtype == np.int32
    np.testing.assert_array_equal(ids, squared_distances(points, model.centres_).argmin(axis=1))


@pytest.mark.parametrize("dimensions", [2, 6])
def test_seeding_is_greedy_kmeans_plus_plus(dimensions):
    points = np.random.default_rng(0).normal(size=(2000, dimensions)).astype(np.float32)
    tree = build_tree(points)
    points, rng = points[tree.order[: len(points)]], np.random.default_rng(1)
    draws = rng.random((30, 2 + int(np.log(30))))
    centres = points[[rng.integers(len(points))]]
    for uniforms in draws[1:]:
        costs = squared_distances(points, centres).min(axis=1).cumsum(dtype=float)
        trials = [np.vstack([centres, p]) for p in points[costs.searchsorted(uniforms * costs[-1])]]
        centres = min(trials, key=lambda trial: inertia(points, trial))
    np.testing.assert_array_equal(seed_centres(tree, 30, np.random.default_rng(1)), centres)


@pytest.mark.parametrize("dimensions", [2, 6])
def test_inertia_is_within_two_percent_of_scikit_learn(dimensions):
    points = np.random.default_rng(0).laplace(size=(15_000, dimensions)).astype(np.float32)
    ours = FrameClusters(clusters=200).fit([points]).centres_
    assert inertia(points, ours) < 1.02 * KMeans(200, random_state=0).fit(points).inertia_


def test_separate_blobs_get_their_means():
    rng = np.random.default_rng(0)
    blobs = [rng.normal(100 * blob, size=(70 + 90 * blob, 2)) for blob in range(5)]
    centres = np.sort(FrameClusters(clusters=5).fit(blobs).centres_, axis=0)
    np.testing.assert_allclose(centres, [blob.mean(axis=0) for blob in blobs], atol=1e-3)


def test_large_inputs_are_sampled_by_seed_and_assigned_in_batches(monkeypatch):
    monkeypatch.setattr(kmeans, "MAX_FITTED_POINTS", 300)
    monkeypatch.setattr(kmeans, "BATCH_POINTS", 450)
    points = np.arange(2000, dtype=np.float32).reshape(-1, 2)
    clips = np.split(points, 10)
    first, again, other = (FrameClusters(seed=seed).fit(clips) for seed in (0, 0, 1))
    assert len(first.centres_) == 300
    assert len(np.unique(first.centres_[:, 0] // 200)) == len(clips)
    np.testing.assert_array_equal(first.centres_, again.centres_)
    assert not np.array_equal(first.centres_, other.centres_)
    nearest = squared_distances(points, first.centres_).argmin(axis=1)
    np.testing.assert_array_equal(first.transform(clips).joined(), nearest)


def test_no_frames_is_an_error():
    with pytest.raises(ParalingError, match="no frames"):
        FrameClusters().fit([np.empty((0, 2))])
