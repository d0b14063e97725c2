"""Error against the values of one setting: a table, sweep.csv and a plot."""

from collections.abc import Iterator

import numpy as np

from spkphon.evaluation.results import METRICS, Figures, Selection
from spkphon.files import write_text
from spkphon.report import cells, plots
from spkphon.report.context import Context
from spkphon.report.table import Picture, Section, Table, csv_text

_TO_CHOOSE_BY = ("folds", "dev")


def _measured(context: Context, name: str) -> Iterator[tuple[str, str, str, Figures]]:
    """The swept system, the value, the system that has that value, and its figures on the set `name`."""
    for swept in context.config.swept:
        for value, point in context.config.sweep_points(swept).items():
            if figures := context.results.figures(point, Selection(name)):
                yield swept, value, point, figures


def _trained(context: Context, value: str, point: str) -> str:
    """The size that was trained in place of `value`, if that was capped; or else ''."""
    sizes = sorted({size for _, wanted, size in context.caps(point) if str(wanted) == value})
    return " to ".join(map(str, dict.fromkeys(sizes[:1] + sizes[-1:])))


def _label(context: Context, value: str, point: str) -> str:
    return f"{value} (capped: {size})" if (size := _trained(context, value, point)) else value


def _csv(context: Context) -> str:
    rows: list[list[object]] = [["swept", "key", "value", "system", "set", "seeds", *cells.CSV_RATES, "speech"]]
    rows[0].append("capped_to")
    speech = "synthetic" if context.index.synthetic else "recorded"
    for name in context.results.facts:
        for swept, value, point, figures in _measured(context, name):
            what = swept, context.config.sweep.key, _typed(value), point, name, figures.seeds
            rows.append([*what, *cells.csv_rates(figures), speech, _typed(_trained(context, value, point))])
    return csv_text(rows)


def _typed(value: str) -> object:
    """A number as a number, so that a spreadsheet can plot it."""
    for kind in int, float:
        try:
            return kind(value)
        except ValueError:
            continue
    return value


def _without_effect(context: Context, name: str) -> Iterator[str]:
    for swept in context.config.swept:
        points = context.config.sweep_points(swept).values()
        found = [trials[0] for point in points if (trials := context.results.selected(point, Selection(name)))]
        if len(found) > 1 and all(np.array_equal(found[0], scores) for scores in found):
            yield f"Every value gives {swept} the very same scores: this setting does not reach it, or is capped."


def _table(context: Context, name: str, advice: str) -> Table:
    rows, first = [], dict[str, Figures]()
    for swept, value, point, figures in _measured(context, name):
        base = first.setdefault(swept, figures)
        paired = ["", ""] if figures is base else cells.difference(figures, base)
        rates = (cells.with_interval(metric, figures) for metric in METRICS)
        rows.append([_label(context, value, point), context.with_seeds(point, figures), *rates, *paired])
    header = [str(context.config.sweep.key), "System", *METRICS.values(), "EER minus the first's", "p"]
    note = f"{cells.intervals(context.results.seeds)} {advice}".strip()
    return Table(f"Sweep on {name}", header, rows, note, errors=(2, 3, 4))


def section(context: Context) -> Section:
    config, results = context.config, context.results
    if not config.swept:
        return Section("Sweep")
    write_text(context.folder / "sweep.csv", _csv(context))
    # Where eval is itself a fold, no set is apart from the others, and all are pooled.
    in_folds = "bkg" in results.facts and "folds" not in results.facts and results.pools
    wanted = list(results.pools) if in_folds else [next((n for n in _TO_CHOOSE_BY if n in results.facts), ""), "eval"]
    shown = [name for name in wanted if name in results.facts and any(_measured(context, name))]
    if not shown:
        return Section("Sweep", ["No set has both target and nontarget trials."])

    panels: dict[str, dict[str, dict[str, tuple[float, float, float]]]] = {name: {} for name in shown}
    for name in shown:
        for swept, value, _, figures in _measured(context, name):
            panels[name].setdefault(swept, {})[value] = figures.values["eer"], *figures.interval("eer")
    capped = {value for _, value, point, _ in _measured(context, shown[0]) if _trained(context, value, point)}
    ticks = {value: value[-16:] + "\n(capped)" * (value in capped) for value in config.sweep.labels}
    plots.error_against_value(panels, str(config.sweep.key), ticks, context.folder / "sweep.png", context.stamp)

    advice = f"Choose a value by {shown[0]}. Chosen by eval, its eval figure is optimistic." * (len(shown) > 1)
    advice = " ".join([*_without_effect(context, shown[0]), advice])
    picture = Picture("sweep.png", f"EER against {config.sweep.key}, with 95% intervals.")
    return Section(f"Sweep of {config.sweep.key}", [], [_table(context, name, advice) for name in shown], [picture])
