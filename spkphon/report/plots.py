"""The report's plots."""

import warnings
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy.special import ndtri

from spkphon.arrays import Array
from spkphon.evaluation.metrics import PRIORS, Roc, rates_at, roc

DET_MARKS = "Squares mark minDCF08 and stars minDCF10; a point with no errors of one kind lies on the edge."
matplotlib.rcParams.update(
    {"text.parse_math": False, "font.size": 9, "axes.spines.top": False, "axes.spines.right": False}
)
_DET_TICKS = np.array([0.01, 0.1, 0.5, 2, 5, 10, 20, 40])
_DET_RANGE = 1e-4, 0.6
_DPI = 110
_ABOVE: dict[str, Any] = {
    "loc": "lower right",
    "bbox_to_anchor": (1, 0.98),
    "ncols": 2,
    "frameon": False,
    "fontsize": 8,
}


def _text_inches(labels: Iterable[str]) -> float:
    """A generous guess at the widest, since measuring text takes longer than drawing it."""
    return 0.075 * max(map(len, labels), default=0)


def _panels(count: int, legend: Collection[str] = ()) -> tuple[Figure, list[Axes]]:
    """In rows of two, with fixed margins: automatic layout is slow. A legend gets room of its own on the right."""
    columns, rows = min(count, 2), (count + 1) // 2
    aside = _text_inches(legend) + 0.6 if legend else 0
    width, height = 4.2 * columns + aside, max(3.9 * rows, 0.19 * len(legend) + 0.6)
    figure = Figure((width, height), dpi=_DPI)
    margins = {"left": 0.7 / width, "right": 1 - (0.15 + aside) / width, "wspace": 0.22, "hspace": 0.3}
    grid = figure.add_gridspec(rows, columns, bottom=0.55 / height, top=1 - 0.33 / height, **margins)
    return figure, [figure.add_subplot(grid[place]) for place in range(count)]


def _style(place: int) -> dict[str, Any]:
    return {"color": f"C{place % 10}", "linestyle": ("-", "--", ":", "-.")[place // 10 % 4]}


def _legend(figure: Figure, labels: Sequence[str]) -> None:
    lines = [Line2D([], [], **_style(place)) for place in range(len(labels))]
    corner = figure.axes[0].get_gridspec().get_subplot_params()  # type: ignore[union-attr]
    figure.legend(lines, labels, loc="upper left", bbox_to_anchor=(corner.right, corner.top), frameon=False, fontsize=8)


def _save(figure: Figure, path: Path, stamp: str, also_pdf: bool = True) -> None:
    figure.text(0.995, 0.005, stamp, ha="right", va="bottom", color="#a33")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure.savefig(path, pil_kwargs={"compress_level": 3})
        if also_pdf:
            figure.savefig(path.with_suffix(".pdf"), metadata={"CreationDate": None})


def error_bars(systems: dict[str, tuple[float, float, float]], trials: str, path: Path, stamp: str) -> None:
    """`systems` holds each one's EER and the ends of its interval, from the top down."""
    left = _text_inches(systems) + 0.25
    width, height = left + 6.4, 0.24 * len(systems) + 0.75
    figure = Figure((width, height), dpi=_DPI)
    panel = figure.add_axes((left / width, 0.5 / height, 6.2 / width, 1 - 0.55 / height))
    (eer, low, high), places = np.array(list(systems.values())).T, np.arange(len(systems))
    panel.hlines(places, low, high, color="#8fb3d4", linewidth=4)
    panel.plot(eer, places, "o", color="#1f5f99", clip_on=False)
    panel.set_yticks(places, list(systems))
    panel.set(xlabel=f"EER (%) on {trials}, with 95% intervals", xlim=(0, max(1.05 * high.max(), 0.1)))
    panel.set_ylim(len(systems) - 0.4, -0.6)
    panel.grid(axis="x", color="0.92")
    panel.set_axisbelow(True)
    _save(figure, path, stamp)


def det(panels: dict[str, dict[str, Roc]], path: Path, stamp: str) -> None:
    """A system has the same colour in every panel."""
    names = list(dict.fromkeys(name for curves in panels.values() for name in curves))
    figure, axes = _panels(len(panels), names)
    for panel, (title, curves) in zip(axes, panels.items()):
        for name, curve in curves.items():
            style = _style(names.index(name))
            x, y = (ndtri(np.clip(rates, *_DET_RANGE)) for rates in (curve.false_accept, curve.miss))
            panel.plot(x, y, drawstyle="steps-pre", linewidth=1.3, **style)
            for marker, size, prior in zip("s*", (5, 9), PRIORS.values()):
                best = curve.costs(prior).argmin()
                panel.plot(x[best], y[best], marker, color=style["color"], markersize=size, clip_on=False)
        limits, labels = tuple(ndtri(_DET_RANGE)), [f"{tick:g}" for tick in _DET_TICKS]
        panel.plot(limits, limits, color="0.8", linewidth=0.8, zorder=0)
        panel.set_xticks(ndtri(_DET_TICKS / 100), labels)
        panel.set_yticks(ndtri(_DET_TICKS / 100), labels)
        panel.set(xlim=limits, ylim=limits, title=title, xlabel="False accepts (%)", ylabel="Misses (%)")
        panel.grid(color="0.92")
    _legend(figure, names)
    _save(figure, path, stamp)


def scores_and_calibration(scores: Array, target: Array, calibrated: bool, path: Path, stamp: str) -> None:
    figure, axes = _panels(1 + calibrated)
    edges = np.histogram_bin_edges(scores, 50)
    for label, kind in ("nontarget", ~target), ("target", target):
        axes[0].stairs(np.histogram(scores[kind], edges, density=True)[0], edges, fill=True, alpha=0.55, label=label)
    axes[0].set_title("Scores", loc="left")
    axes[0].set(xlabel="Log-likelihood ratio" if calibrated else "Score", ylabel="Density")
    axes[0].legend(**_ABOVE)
    if calibrated:
        thresholds = np.linspace(-7, 7, 141)
        rates = rates_at(thresholds, scores, target)
        best, priors = roc(scores, target), 1 / (1 + np.exp(thresholds))
        axes[1].plot(-thresholds, [rates.costs(prior)[place] for place, prior in enumerate(priors)], label="actual")
        axes[1].plot(-thresholds, [best.costs(prior).min() for prior in priors], "--", label="minimum")
        axes[1].set_title("Calibration", loc="left")
        axes[1].set(xlabel="Prior log odds of a target", ylabel="Normalised DCF", ylim=(0, 1.2))
        axes[1].legend(**_ABOVE)
    _save(figure, path, stamp)


Spoken = tuple[str, float, float, float]


def spectrograms(utterances: Sequence[tuple[Array, int, Sequence[Spoken]]], path: Path, stamp: str) -> None:
    """Each is samples, their rate, and the word, start, end and confidence of its digits."""
    height = 1.7 * len(utterances) + 0.3
    figure = Figure((9.2, height), dpi=_DPI)
    margins = {"left": 0.06, "right": 0.99, "top": 1 - 0.25 / height, "bottom": 0.45 / height, "hspace": 0.5}
    for panel, (samples, rate, digits) in zip(
        figure.subplots(len(utterances), squeeze=False, gridspec_kw=margins)[:, 0], utterances
    ):
        frames = np.lib.stride_tricks.sliding_window_view(samples, rate // 40)[:: rate // 200]
        level = 20 * np.log10(np.abs(np.fft.rfft(frames * np.hanning(rate // 40))) + 1).T
        extent = 0, len(samples) / rate, 0, rate / 2000
        panel.imshow(
            level, "Greys", aspect="auto", origin="lower", extent=extent, vmin=level.max() - 65, interpolation="nearest"
        )
        panel.vlines(
            [time for _, start, end, _ in digits for time in (start, end)], 0, extent[3], color="#c33", linewidth=1
        )
        for word, start, end, confidence in digits:
            panel.text((start + end) / 2, extent[3] * 1.03, f"{word} ({confidence:.2f})", ha="center", fontsize=7)
        panel.set_ylabel("kHz")
    panel.set_xlabel("Seconds")
    _save(figure, path, stamp, also_pdf=False)  # it is all pixels


def error_against_value(
    panels: dict[str, dict[str, dict[str, tuple[float, float, float]]]],
    key: str,
    ticks: dict[str, str],
    path: Path,
    stamp: str,
) -> None:
    """`panels` holds the EER and the ends of its interval, by set, system and value; `ticks` each value's label."""
    values = list(ticks)
    names = list(dict.fromkeys(name for systems in panels.values() for name in systems))
    figure, axes = _panels(len(panels), names)
    for panel, (title, systems) in zip(axes, panels.items()):
        for number, (system, points) in enumerate(systems.items()):
            x = np.array([values.index(value) for value in points]) + 0.05 * (number - (len(systems) - 1) / 2)
            eer, low, high = np.array(list(points.values())).T
            style = _style(names.index(system))
            panel.plot(x, eer, marker="o", **style)
            panel.vlines(x, low, high, color=style["color"], alpha=0.4)
        panel.set_xticks(range(len(values)), list(ticks.values()))
        panel.set(title=title, xlabel=key, ylabel="EER (%)", xlim=(-0.4, len(values) - 0.6), ylim=(0, None))
        panel.grid(axis="y", color="0.92")
    _legend(figure, names)
    _save(figure, path, stamp)
