"""Error against the values of one setting: a table, sweep.csv and a plot."""

from collections.abc import Iterator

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


def _csv(context: Context) -> str:
    rows: list[list[object]] = [["swept", "key", "value", "system", "set", "seeds", *cells.CSV_RATES, "speech"]]
    speech = "synthetic" if context.index.synthetic else "recorded"
    for name in context.results.facts:
        for swept, value, point, figures in _measured(context, name):
            rates = cells.csv_rates(figures)
            rows.append([swept, context.config.sweep.key, _typed(value), point, name, figures.seeds, *rates, speech])
    return csv_text(rows)


def _typed(value: str) -> object:
    """A number as a number, so that a spreadsheet can plot it."""
    for kind in int, float:
        try:
            return kind(value)
        except ValueError:
            continue
    return value


def _table(context: Context, name: str) -> Table:
    rows, first = [], dict[str, Figures]()
    for swept, value, point, figures in _measured(context, name):
        base = first.setdefault(swept, figures)
        paired = ["", ""] if figures is base else cells.difference(figures, base)
        rows.append([value, point, *(cells.with_interval(metric, figures) for metric in METRICS), *paired])
    header = [str(context.config.sweep.key), "System", *METRICS.values(), "EER minus the first's", "p"]
    return Table(f"Sweep on {name}", header, rows, cells.intervals(context.results.seeds), errors=(2, 3, 4))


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
    plots.error_against_value(
        panels, str(config.sweep.key), config.sweep.labels, context.folder / "sweep.png", context.stamp
    )

    lines = [f"Choose a value by {shown[0]}. Chosen by eval, its eval figure is optimistic."] if len(shown) > 1 else []
    for swept in config.swept:  # a size that was capped is not the value that it stands under
        for value, point in config.sweep_points(swept).items():
            notes = dict.fromkeys(note for own in context.recorded(point, "notes") for note in own)
            lines += [f"{point}: {note}" for note in notes if f" from {value} " in note]
    picture = Picture("sweep.png", f"EER against {config.sweep.key}, with 95% intervals.")
    return Section(f"Sweep of {config.sweep.key}", lines, [_table(context, name) for name in shown], [picture])
