"""Tables 1-9 and Figures 3-4 of Yao et al., with the published figures quoted beside ours."""

import numpy as np

from spkphon.corpora.summary import GENDER_WORDS, PUBLISHED_TRIALS, trial_counts
from spkphon.evaluation.results import METRICS, Selection
from spkphon.report import cells, departures, plots
from spkphon.report.context import Context
from spkphon.report.departures import Departures, published
from spkphon.report.table import Picture, Section, Table

_NAME = "yao2019"
_PAPER = published(_NAME)
_NOT_RSR2015 = {"other corpus", "synthetic speech"}


def _is_rsr2015(context: Context) -> bool:
    """On any other corpus, a difference from a quoted figure would compare corpora, and none is given."""
    return not _NOT_RSR2015.intersection(departures.of_protocol(context, _NAME))


def _speakers(context: Context) -> Table:
    index, rows = context.index, []
    for name in index.set_names:
        counts = [
            len(np.unique(index.speakers[(index.sets == name) & (index.genders == g)])) for g in context.results.genders
        ]
        rows.append([name, "/".join(map(str, counts)), _PAPER["speakers"].get(name, cells.ABSENT)])
    return Table("Table 1: speakers", ["Subset", "Ours", "RSR2015 (quoted)"], rows, departures.note(context, _NAME))


def _trials(context: Context) -> Table:
    rows = []
    for name in (name for name in ("dev", "eval") if name in context.index.trials):
        for gender in context.results.genders:
            ours, quoted = trial_counts(context.index, name, gender), PUBLISHED_TRIALS.get((name, gender))
            row = [name, GENDER_WORDS[gender], f"{ours[0]:,}", f"{ours[1]:,}"]
            row.append("{:,} / {:,}".format(*quoted) if quoted else cells.ABSENT)
            if _is_rsr2015(context):
                row.append("{:+,} / {:+,}".format(*np.subtract(ours, quoted)) if quoted else cells.ABSENT)
            rows.append(row)
    header = ["Subset", "Gender", "Target", "Nontarget", "RSR2015 (quoted)", *["Difference"] * _is_rsr2015(context)]
    return Table("Table 2: trials", header, rows, departures.note(context, _NAME))


def _system_rows(context: Context, name: str, system: str) -> list[list[str]]:
    quoted, genders = _PAPER["figures"][name][system].split(), context.results.genders
    ours = [context.results.figures(system, Selection(name, gender)) for gender in genders]
    if not any(ours):
        return [[name, "not run", _PAPER["names"][system], "quoted", *quoted, ""]]

    def gaps(metric: str, cell: str) -> str:
        theirs = dict(zip("mf", cell.split("/")))
        return "/".join(
            cells.number(metric, figures.values[metric] - float(theirs[gender]), "+")
            if figures and theirs.get(gender, "-") != "-"
            else cells.ABSENT
            for gender, figures in zip(genders, ours)
        )

    departs = Departures.of(context, _NAME, system)
    rates = (cells.values(metric, ours) for metric in METRICS)
    rows = [
        [name, system, context.description(system), "ours", *rates, departs.brief if departs.is_other_system else ""],
        ["", "", "", "95% interval", *(cells.spans(metric, ours) for metric in METRICS), ""],
    ]
    if not departs.is_other_system:
        rows.append(["", "", "", "quoted", *quoted, departs.brief])
        if _is_rsr2015(context):
            rows.append(["", "", "", "difference", *map(gaps, METRICS, quoted), departs.brief])
    return rows


def _error_table(context: Context, title: str, sets: dict[str, list[str]]) -> Table:
    rows = [row for name, systems in sets.items() for system in systems for row in _system_rows(context, name, system)]
    rivals = [[place for place, row in enumerate(rows) if (row[0], row[3]) == (name, "ours")] for name in sets]
    note = (
        f"Our cells are {'/'.join(GENDER_WORDS[gender] for gender in context.results.genders)}"
        + f", as means of {context.results.seeds} seeds" * (context.results.seeds > 1)
        + ". Quoted cells are the paper's, male/female on RSR2015. "
        + departures.note(context, _NAME, [system for systems in sets.values() for system in systems])
    )
    header = ["Subset", "System", "Method", "", *METRICS.values(), "Departures"]
    return Table(title, header, rows, note, (4, 5, 6), rivals)


def section(context: Context) -> Section:
    genders = context.results.genders
    tables = [_speakers(context), _trials(context)]
    tables += [_error_table(context, title, sets) for title, sets in _PAPER["tables"].items()]
    pictures = []
    for number, gender in enumerate(genders, 3):
        if curves := context.curves(_PAPER["curves"], Selection("eval", gender)):
            title = f"Figure {number}: eval, {GENDER_WORDS[gender]}"
            plots.det({title: curves}, context.folder / f"figure{number}.png", context.stamp)
            pictures.append(Picture(f"figure{number}.png", f"{title}. {plots.DET_MARKS}"))
    lines = ["This corpus is not RSR2015, so our figures and the quoted ones are not like for like."]
    lines *= not _is_rsr2015(context)
    return Section("Yao et al. (2019)", lines, tables, pictures)
