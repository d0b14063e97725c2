"""Figures as the text of table cells."""

from collections.abc import Sequence

from spkphon.evaluation.bootstrap import Difference
from spkphon.evaluation.results import METRICS, Figures

ABSENT = "-"
CSV_RATES = [f"{metric}{end}" for metric in METRICS for end in ("", "_low", "_high")]


def intervals(seeds: int = 1) -> str:
    """For captions."""
    over = f"speakers and {seeds} seeds, whose mean is shown" if seeds > 1 else "speakers"
    return f"EER is that of the ROC convex hull. Intervals are 95%, by bootstrap over {over}."


def csv_rates(figures: Figures) -> list[float]:
    return [rate for metric in METRICS for rate in (figures.values[metric], *figures.interval(metric))]


def number(metric: str, value: float, sign: str = "") -> str:
    return f"{value:{sign}.{2 if metric == 'eer' else 3}f}"


def span(metric: str, figures: Figures) -> str:
    return "\u2013".join(number(metric, end) for end in figures.interval(metric))


def with_interval(metric: str, figures: Figures | None) -> str:
    return f"{number(metric, figures.values[metric])} ({span(metric, figures)})" if figures else ABSENT


def values(metric: str, by_gender: Sequence[Figures | None]) -> str:
    return "/".join(number(metric, figures.values[metric]) if figures else ABSENT for figures in by_gender)


def spans(metric: str, by_gender: Sequence[Figures | None]) -> str:
    return " / ".join(span(metric, figures) if figures else ABSENT for figures in by_gender)


def difference(first: Figures, second: Figures) -> list[str]:
    """The EER difference with its interval, and the p-value."""
    test: Difference = first.minus(second)
    gap = first.values["eer"] - second.values["eer"]
    return [f"{gap:+.2f} ({test.low:+.2f} to {test.high:+.2f})", f"{test.p_value:.3f}"]
