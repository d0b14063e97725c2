"""Tables 1-4 of Novoselov et al., with the published figures quoted beside ours."""

from spkphon.corpora.summary import GENDER_WORDS
from spkphon.evaluation.results import CHANNELS, Figures, Selection
from spkphon.report import cells, departures
from spkphon.report.context import Context
from spkphon.report.departures import Departures, published
from spkphon.report.table import Section, Table

_NAME = "novoselov2014"
_NORMS = {"zt": "ZT-norm", "s": "S-norm"}
_CONDITIONS = {"global": "Global", "prompted": "Text-prompted"}


def _source(context: Context, system: str, channel: str, condition: str) -> str | None:
    """The official eval trials if they hold this condition, else the derived ones."""
    found = (
        name
        for name in ("eval", "eval-derived")
        if context.results.selected(system, Selection(name, "", channel, condition))
    )
    return next(found, None)


def _by_gender(context: Context, system: str, name: str, channel: str, condition: str) -> list[Figures | None]:
    return [context.results.figures(system, Selection(name, g, channel, condition)) for g in context.results.genders]


def _cell(context: Context, system: str, channel: str, condition: str) -> tuple[str, str]:
    if system not in context.config.systems:
        return "not run", ""
    if Departures.of(context, _NAME, system).is_other_system:
        return "not the paper's system", ""
    if not (name := _source(context, system, channel, condition)):
        return "no such trials", ""
    figures = _by_gender(context, system, name, channel, condition)
    return cells.values("eer", figures) + (" (derived)" if name != "eval" else ""), cells.spans("eer", figures)


def _brief(context: Context, systems: list[str]) -> str:
    found = [Departures.of(context, _NAME, system) for system in systems if system in context.config.systems]
    settings = [setting for own in found for setting in own.settings]
    return Departures(departures.of_protocol(context, _NAME), settings, False).brief


def section(context: Context) -> Section:
    facts = context.results.facts.get("eval")
    channels = [*CHANNELS[1:], *(CHANNELS[:1] if facts and (facts.channel == 0).any() else [])]
    columns = [(channel, norm) for channel in channels for norm in _NORMS]
    header = ["Condition", "", *(f"{channel} channel, {_NORMS[norm]}" for channel, norm in columns), "Departures"]
    shape = "/".join(GENDER_WORDS[gender] for gender in context.results.genders)
    seeds = f", as means of {context.results.seeds} seeds" * (context.results.seeds > 1)
    note = f"EER (%) on eval, {shape}{seeds}. Quoted figures are the paper's, for men on private data."
    tables = []
    for system, (title, *quoted) in published(_NAME)["tables"].items():
        rows, systems = [], [f"{system}-{norm}" for norm in _NORMS]
        for (condition, label), theirs in zip(_CONDITIONS.items(), quoted):
            ours, intervals = zip(
                *(_cell(context, f"{system}-{norm}", channel, condition) for channel, norm in columns)
            )
            rows += [[label, "ours", *ours, ""], *([["", "95% interval", *intervals, ""]] if any(intervals) else [])]
            rows.append(["", "quoted", *theirs.split(), *[""] * (len(columns) - 4), _brief(context, systems)])
        names = f"Ours are {' and '.join(systems)}."
        tables.append(Table(title, header, rows, f"{note} {names} {departures.note(context, _NAME, systems)}"))
    lines = []
    if "eval-derived" in context.results.facts:
        lines.append(
            "Derived conditions are not official lists: ten-digit strings are the global tests,"
            " and sessions 1, 4 and 7, which share a handset, are crossed for the matched channel."
        )
    return Section("Novoselov et al. (2014)", lines, tables)
