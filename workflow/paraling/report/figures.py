"""The figures. Margins are set by hand, since a layout engine would double the time of each."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from paraling.evaluation.outcome import HmmExhibit, PruningExhibit
from paraling.report.text import one_line

# Okabe and Ito's colours. Shapes repeat what the colours say.
_COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"]
_SHAPES = "os^Dv<>PX*"
_GREY = "#666666"
_WIDTH = 4.6  # inches
_MOST_VECTOR_POINTS = 1000
_MOST_LEGEND_ENTRIES = 12
_LAYERS = 8
_STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titley": 1.0,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "text.parse_math": False,  # a label such as $x$ is text
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "svg.fonttype": "none",
    "svg.hashsalt": "paraling",
    "pdf.fonttype": 42,
}


@dataclass(frozen=True)
class Spectrogram:
    title: str
    decibels: np.ndarray  # (bands, times), at most 0
    seconds: float
    top_khz: float
    dropped: list[tuple[float, float]]  # start and end


@contextmanager
def drawing() -> Iterator[None]:
    """Our style in place of the user's matplotlibrc, so that a run draws the same anywhere."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        # An SVG holds text, which the viewer sets in a font that has the glyphs.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def saved(figure: Figure, formats: Sequence[str]) -> dict[str, bytes]:
    files = {}
    for name in dict.fromkeys(["svg", *formats]):
        buffer = io.BytesIO()
        undated = {"Date" if name == "svg" else "CreationDate": None}
        figure.savefig(buffer, format=name, dpi=200, metadata=undated)
        files[name] = buffer.getvalue()
    return files


def intervals(
    names: list[str], scores: np.ndarray, chance: float, measure: str, *, muted_from: int
) -> Figure:
    """`scores` is (names, 3): value, low and high. Rows from `muted_from` on are grey."""
    names = [_short(name, 22) for name in names]
    left = 0.25 + 0.08 * max(map(len, names))
    figure, (axes,) = _panels([0.2 + 0.26 * len(names)], left=left, top=0.22)
    rows = np.arange(len(names))
    for own, colour, shape in (
        (rows < muted_from, _COLOURS[0], "o"),
        (rows >= muted_from, _GREY, "|"),
    ):
        axes.hlines(rows[own], scores[own, 1], scores[own, 2], color=colour, linewidth=2)
        axes.plot(scores[own, 0], rows[own], shape, color=colour, markeredgewidth=2)
    axes.axvline(chance, color=_GREY, linestyle=":")
    above = axes.get_xaxis_transform()
    axes.text(chance, 1.02, "chance", transform=above, ha="center", va="bottom", color=_GREY)
    axes.set_yticks(rows, names)
    axes.set(ylim=(len(names) - 0.4, -0.6), xlabel=f"{measure} with 95 % interval")
    axes.margins(x=0.08)
    return figure


def clusters(exhibit: PruningExhibit, classes: list[str]) -> Figure:
    """The pruning paper's Figure 2."""
    owners = ["", *(name for name in classes if name in exhibit.cluster_class)]
    figure, (axes,) = _panels([2.7], top=_legend_height(len(owners)))
    many = len(exhibit.centres) > _MOST_VECTOR_POINTS
    size = 1.6 if many else 3.5
    # The owners take turns, in layers, so that the last one drawn does not hide the others.
    for layer in range(_LAYERS):
        centres, classes_of = exhibit.centres[layer::_LAYERS], exhibit.cluster_class[layer::_LAYERS]
        handles = []
        for owner in owners:
            look = _look(classes.index(owner)) if owner else {"color": "#a0a0a0", "marker": "x"}
            x, y = centres[classes_of == owner].T
            handles += axes.plot(x, y, ls="", ms=size, mew=0.6, rasterized=many, **look)
    # A few far clusters would squeeze all others into a corner.
    low, high = np.quantile(exhibit.centres, [0.02, 0.98], axis=0)
    margin = np.where(high > low, 0.1 * (high - low), 1)
    across, up = zip(low - margin, high + margin, strict=True)
    axes.set(xlim=across, ylim=up)
    axes.set(xlabel="First Fisher axis", ylabel="Second Fisher axis")
    _legend(figure, handles, [owner or "inhomogeneous" for owner in owners], markerscale=5 / size)
    return figure


def drop_rates(
    dropped: np.ndarray, scores: np.ndarray, emptied: np.ndarray, unpruned: float, measure: str
) -> Figure:
    """The pruning paper's Figure 3. `emptied` is true for the settings that empty most clips."""
    figure, (axes,) = _panels([2.3], left=0.7, top=_legend_height(2))
    kinds = {"one setting": (~emptied, 0), "most clips emptied": (emptied, 1)}
    points = {
        name: axes.plot(dropped[own], scores[own], ls="", ms=5, alpha=0.75, **_look(look))[0]
        for name, (own, look) in kinds.items()
        if own.any()
    }
    (line,) = axes.plot([0, max(dropped.max(), 1)], [unpruned] * 2, ":", color="black")
    axes.set(xlabel="Frames dropped %", ylabel=f"Mean {measure} on devel")
    _legend(figure, [*points.values(), line], [*points, "no pruning"])
    return figure


def spectrograms(clips: list[Spectrogram]) -> Figure:
    figure, panels = _panels([0.85] * len(clips), left=0.5, top=0.25, gap=0.55)
    for axes, clip in zip(panels, clips, strict=True):
        greys = np.round(clip.decibels / 3) * 3  # few levels make a small file
        axes.imshow(
            greys,
            extent=(0, clip.seconds, 0, clip.top_khz),
            origin="lower",
            aspect="auto",
            interpolation="none",
            cmap="gray_r",
            vmin=-60,
            vmax=0,
        )
        spans = [(start, end - start) for start, end in clip.dropped]
        for height, alpha in ((1, 0.35), (0.07, 1)):
            band = (clip.top_khz * (1 - height), clip.top_khz * height)
            axes.broken_barh(spans, band, facecolor=_COLOURS[4], alpha=alpha)
        axes.set(xlim=(0, clip.seconds), ylabel="kHz", yticks=[0, int(clip.top_khz)])
        axes.set_title(one_line(clip.title), loc="left")
    panels[-1].set_xlabel("Seconds")
    return figure


def training_curves(curves: dict[str, list[float]]) -> Figure:
    rows = -(-len(curves) // 2)
    figure, panels = _panels([0.65] * rows, left=0.55, top=0.4, gap=0.7, columns=2)
    for axes, (name, values) in zip(panels, curves.items(), strict=False):
        axes.plot(np.arange(1, len(values) + 1), values, ".-", color=_COLOURS[0], markersize=3)
        axes.set_title(name.replace(": ", ":\n"), loc="left", fontsize=8)
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, min_n_ticks=1))
        axes.yaxis.set_major_locator(MaxNLocator(3))
    for axes in panels[len(curves) :]:
        axes.remove()
    figure.supxlabel("Iteration", fontsize=9)
    return figure


def alignment(exhibit: HmmExhibit) -> Figure:
    names = [_short(name, 14) for name in exhibit.classes]
    left = max(0.25 + 0.08 * max(map(len, names)), 0.6)
    heights = [0.07, max(0.17 * len(names), 0.6), 1.0]
    figure, (key, ratios, states) = _panels(heights, left=left, top=0.25, gap=0.32)
    seconds = exhibit.offset + np.arange(len(exhibit.path)) * exhibit.hop
    reach = float(np.quantile(np.abs(exhibit.ratios), 0.98)) or 1.0
    image = ratios.imshow(
        exhibit.ratios.T,
        extent=(seconds[0], seconds[-1] + exhibit.hop, len(names) - 0.5, -0.5),
        aspect="auto",
        interpolation="none",
        cmap="RdBu",
        vmin=-reach,
        vmax=reach,
    )
    ratios.set_yticks(range(len(names)), names)
    figure.colorbar(image, cax=key, orientation="horizontal", ticks=MaxNLocator(4, symmetric=True))
    key.set_title("Log-likelihood ratio of each frame", loc="left")
    speech = np.where(exhibit.path < 0, np.nan, exhibit.path + 1)
    states.step(seconds, speech, where="post", color="black", linewidth=0.9)
    whole_height = states.get_xaxis_transform()
    states.fill_between(
        seconds, 0, exhibit.path < 0, step="post", color="#dddddd", lw=0, transform=whole_height
    )
    states.set(ylabel="State", xlabel="Seconds", xlim=ratios.get_xlim())
    states.yaxis.set_major_locator(MaxNLocator(4, integer=True, min_n_ticks=1))
    return figure


def reliability(curves: dict[str, np.ndarray]) -> Figure:
    """Each curve is (bins, 2): confidence and share correct, in percent."""
    figure, (axes,) = _panels([2.2], top=_legend_height(len(curves)))
    axes.plot([0, 100], [0, 100], ":", color=_GREY)
    lines = [
        axes.plot(*c.T, markersize=5, fillstyle="none", **_look(n))[0]
        for n, c in enumerate(curves.values())
    ]
    axes.set(xlabel="Probability of the likeliest class %", ylabel="Correct %")
    _legend(figure, lines, list(curves))
    return figure


def roc_curves(false_alarms: np.ndarray, curves: dict[str, np.ndarray], points: Any) -> Figure:
    """Shares are in percent. `points` has each system's false alarms and sensitivity in use."""
    figure, (axes,) = _panels([2.9], top=_legend_height(len(curves)))
    axes.plot([0, 100], [0, 100], ":", color=_GREY)
    handles = []
    for number, (curve, point) in enumerate(zip(curves.values(), points, strict=True)):
        axes.plot([0, *false_alarms], [0, *curve], color=_look(number)["color"], linewidth=1.2)
        handles += axes.plot(*point, markersize=6, markeredgecolor="white", **_look(number))
    axes.set(xlabel="100 - specificity %", ylabel="Sensitivity %", aspect="equal")
    _legend(figure, handles, list(curves))
    return figure


def learning_curves(curves: dict[str, np.ndarray], measure: str) -> Figure:
    """Each curve is (points, 2): the number of training speakers, and the score."""
    figure, (axes,) = _panels([2.2], top=_legend_height(len(curves)))
    lines = [axes.plot(*c.T, markersize=5, **_look(n))[0] for n, c in enumerate(curves.values())]
    counts = np.unique(np.concatenate([curve[:, 0] for curve in curves.values()]))
    axes.set(xscale="log", xlabel="Training speakers", ylabel=measure)
    axes.set_xticks(counts, [f"{count:.0f}" for count in counts])
    axes.minorticks_off()
    _legend(figure, lines, list(curves))
    return figure


def predicted_values(truth: np.ndarray, predicted: np.ndarray) -> Figure:
    figure, (axes,) = _panels([2.6], left=0.75)
    ends = [truth.min(), truth.max()]
    axes.plot(ends, ends, ":", color="black")
    many = len(truth) > _MOST_VECTOR_POINTS
    axes.plot(truth, predicted, ".", color=_COLOURS[0], alpha=0.5, rasterized=many)
    axes.set(xlabel="Label", ylabel="Prediction")
    return figure


def _panels(
    heights: list[float],
    *,
    left: float = 0.65,
    top: float = 0.1,
    gap: float = 0.35,
    columns: int = 1,
) -> tuple[Figure, list[Axes]]:
    """Axes row by row, from the top. All lengths are in inches."""
    height = top + sum(heights) + gap * (len(heights) - 1) + 0.48
    figure = Figure(figsize=(_WIDTH, height))
    pitch = (_WIDTH - 0.2) / columns
    panels, bottom = [], height - top + gap
    for tall in heights:
        bottom -= tall + gap
        for column in range(columns):
            start = left + column * pitch
            axes = figure.add_axes(
                (start / _WIDTH, bottom / height, (pitch - left) / _WIDTH, tall / height)
            )
            axes.locator_params(nbins=5)
            panels.append(axes)
    return figure, panels


def _look(number: int) -> dict[str, Any]:
    return {"color": _COLOURS[number % len(_COLOURS)], "marker": _SHAPES[number % len(_SHAPES)]}


def _legend_height(entries: int) -> float:
    return 0.2 + 0.17 * -(-min(entries, _MOST_LEGEND_ENTRIES) // 3)


def _legend(figure: Figure, handles: list[Any], names: list[str], **options: Any) -> None:
    names = [_short(name, 18) for name in names]
    if (unnamed := len(names) - _MOST_LEGEND_ENTRIES) > 0:
        names[_MOST_LEGEND_ENTRIES - 1 :] = [f"and {unnamed + 1} more"]
    handles = handles[: len(names)]
    figure.legend(handles, names, loc="upper center", ncols=3, columnspacing=1, **options)


def _short(text: str, most: int) -> str:
    """Cut in the middle: long names often differ only at their ends."""
    text = one_line(text)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"
