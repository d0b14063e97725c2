"""The report's plots."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtri

from spkphon.arrays import Array
from spkphon.evaluation.metrics import PRIORS, Roc, rates_at, roc

DET_MARKS = "Squares mark minDCF08 and stars minDCF10; a point with no errors of one kind lies on the edge."
matplotlib.rcParams.update(
    {"text.parse_math": False, "font.size": 9, "axes.spines.top": False, "axes.spines.right": False}
)
_DET_TICKS = np.array([0.01, 0.1, 0.5, 2, 5, 10, 20, 40])
_DET_RANGE = 1e-4, 0.6


def _panels(count: int) -> tuple[Figure, list[Axes]]:
    """Side by side, with fixed margins: automatic layout would take longer than the drawing."""
    width = 4.6 * count
    figure = Figure((width, 4.2), dpi=110)
    margins = {"left": 0.7 / width, "right": 1 - 0.15 / width, "bottom": 0.12, "top": 0.92, "wspace": 0.22}
    return figure, list(figure.subplots(1, count, squeeze=False, gridspec_kw=margins)[0])


def _save(figure: Figure, path: Path, stamp: str) -> None:
    figure.text(0.995, 0.005, stamp, ha="right", va="bottom", color="#a33")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure.savefig(path, pil_kwargs={"compress_level": 3})


def det(panels: dict[str, dict[str, Roc]], path: Path, stamp: str) -> None:
    figure, axes = _panels(len(panels))
    for panel, (title, curves) in zip(axes, panels.items()):
        lines = []
        for number, curve in enumerate(curves.values()):
            x, y = (ndtri(np.clip(rates, *_DET_RANGE)) for rates in (curve.false_accept, curve.miss))
            lines += panel.plot(
                x, y, drawstyle="steps-pre", linestyle=("-", "--", ":")[number // 10 % 3], linewidth=1.3
            )
            for marker, prior in zip("s*", PRIORS.values()):
                best = curve.costs(prior).argmin()
                panel.plot(
                    x[best],
                    y[best],
                    marker,
                    color=lines[-1].get_color(),
                    markersize=5 if marker == "s" else 9,
                    clip_on=False,
                )
        limits, labels = tuple(ndtri(_DET_RANGE)), [f"{tick:g}" for tick in _DET_TICKS]
        panel.plot(limits, limits, color="0.8", linewidth=0.8, zorder=0)
        panel.set_xticks(ndtri(_DET_TICKS / 100), labels)
        panel.set_yticks(ndtri(_DET_TICKS / 100), labels)
        panel.set(xlim=limits, ylim=limits, title=title, xlabel="False accepts (%)", ylabel="Misses (%)")
        panel.grid(color="0.92")
        panel.legend(lines, list(curves), loc="upper right", fontsize=7, framealpha=0.85)
    _save(figure, path, stamp)


def scores_and_calibration(scores: Array, target: Array, calibrated: bool, path: Path, stamp: str) -> None:
    figure, axes = _panels(1 + calibrated)
    edges = np.histogram_bin_edges(scores, 50)
    for label, kind in ("nontarget", ~target), ("target", target):
        axes[0].stairs(np.histogram(scores[kind], edges, density=True)[0], edges, fill=True, alpha=0.55, label=label)
    axes[0].set(title="Score distributions", xlabel="Log-likelihood ratio" if calibrated else "Score", ylabel="Density")
    axes[0].legend(loc="upper right")
    if calibrated:
        thresholds = np.linspace(-7, 7, 141)
        rates = rates_at(thresholds, scores, target)
        best, priors = roc(scores, target), 1 / (1 + np.exp(thresholds))
        axes[1].plot(-thresholds, [rates.costs(prior)[place] for place, prior in enumerate(priors)], label="actual")
        axes[1].plot(-thresholds, [best.costs(prior).min() for prior in priors], "--", label="minimum")
        axes[1].set(title="Calibration", xlabel="Prior log odds of a target", ylabel="Normalised DCF", ylim=(0, 1.2))
        axes[1].legend(loc="upper center")
    _save(figure, path, stamp)


Spoken = tuple[str, float, float, float]


def spectrograms(utterances: Sequence[tuple[Array, int, Sequence[Spoken]]], path: Path, stamp: str) -> None:
    """Each is samples, their rate, and the word, start, end and confidence of its digits."""
    height = 1.7 * len(utterances) + 0.3
    figure = Figure((9.2, height), dpi=110)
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
    _save(figure, path, stamp)


def error_against_value(
    panels: dict[str, dict[str, dict[str, tuple[float, float, float]]]],
    key: str,
    values: list[str],
    path: Path,
    stamp: str,
) -> None:
    """`panels` holds the EER and the ends of its interval, by set, system and value. Values are evenly spaced."""
    figure, axes = _panels(len(panels))
    for panel, (title, systems) in zip(axes, panels.items()):
        for number, (system, points) in enumerate(systems.items()):
            x = np.array([values.index(value) for value in points]) + 0.05 * (number - (len(systems) - 1) / 2)
            eer, low, high = np.array(list(points.values())).T
            (line,) = panel.plot(x, eer, "o-", label=system)
            panel.vlines(x, low, high, color=line.get_color(), alpha=0.4)
        panel.set_xticks(range(len(values)), [value[-16:] for value in values])
        panel.set(title=title, xlabel=key, ylabel="EER (%)", xlim=(-0.4, len(values) - 0.6), ylim=(0, None))
        panel.grid(axis="y", color="0.92")
        panel.legend(fontsize=7)
    _save(figure, path, stamp)
    figure.savefig(path.with_suffix(".pdf"), metadata={"CreationDate": None})
