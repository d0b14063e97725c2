"""Tables 1-4 of Novoselov et al., with the published figures quoted beside ours."""

from spkphon.corpora.summary import GENDER_WORDS
from spkphon.evaluation.results import CHANNELS, Figures, Selection
from spkphon.report import cells
from spkphon.report.context import Context
from spkphon.report.table import Section, Table

# Quoted EERs (%), men, on private Wells Fargo data: matched ZT and S, then mismatched ZT and S.
_TABLES = {
    "gmm-map": ("Table 1: GMM-MAP", "1.10 1.00 2.00 1.92", "5.03 5.04 11.61 11.25"),
    "hmm-map": ("Table 2: HMM-MAP", "0.79 0.80 2.03 2.04", "- - - -"),
    "state-map": ("Table 3: State-GMM-MAP", "0.63 0.65 1.44 1.44", "2.92 3.15 6.70 6.86"),
    "state-jfa": ("Table 4: State-GMM-JFA", "0.61 0.63 1.55 1.58", "2.80 2.95 8.00 8.35"),
}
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
    if not (name := _source(context, system, channel, condition)):
        return "no such trials", ""
    figures = _by_gender(context, system, name, channel, condition)
    return cells.values("eer", figures) + (" (derived)" if name != "eval" else ""), cells.spans("eer", figures)


def _gains(context: Context, channels: list[str]) -> Table:
    rows = []
    for system in "state-map", "state-jfa":
        for channel in channels:
            if name := _source(context, f"{system}-zt", channel, "prompted"):
                both = (_by_gender(context, f"{which}-zt", name, channel, "prompted") for which in (system, "gmm-map"))
                for gender, ours, baseline in zip(context.results.genders, *both):
                    if ours and baseline:
                        base = baseline.values["eer"]
                        gain = f"{100 * (1 - ours.values['eer'] / base):.0f}%" if base else cells.ABSENT
                        rows.append(
                            [
                                _TABLES[system][0][9:],
                                channel,
                                GENDER_WORDS[gender],
                                gain,
                                *cells.difference(ours, baseline),
                            ]
                        )
    note = "Text-prompted, ZT-norm, one prompt a trial. Quoted: 44% for JFA (matched, men, two prompts averaged)."
    header = ["System", "Channel", "Gender", "Relative gain", "EER difference", "p"]
    return Table("The gain over the GMM baseline", header, rows, note)


def section(context: Context) -> Section:
    facts = context.results.facts.get("eval")
    channels = [*CHANNELS[1:], *(CHANNELS[:1] if facts and (facts.channel == 0).any() else [])]
    columns = [(channel, norm) for channel in channels for norm in _NORMS]
    header = ["Condition", "", *(f"{channel} channel, {_NORMS[norm]}" for channel, norm in columns)]
    shape = "/".join(GENDER_WORDS[gender] for gender in context.results.genders)
    note = f"EER (%) on eval, {shape}. Quoted figures are the paper's, for men on private data."
    tables = []
    for system, (title, *quoted) in _TABLES.items():
        rows = []
        for (condition, label), theirs in zip(_CONDITIONS.items(), quoted):
            ours, intervals = zip(
                *(_cell(context, f"{system}-{norm}", channel, condition) for channel, norm in columns)
            )
            rows += [[label, "ours", *ours], *([["", "95% interval", *intervals]] if any(intervals) else [])]
            rows.append(["", "quoted", *theirs.split(), *[""] * (len(columns) - 4)])
        tables.append(Table(title, header, rows, note))
    lines = []
    if "eval-derived" in context.results.facts:
        lines.append(
            "Derived conditions are not official lists: ten-digit strings are the global tests,"
            " and sessions 1, 4 and 7, which share a handset, are crossed for the matched channel."
        )
    return Section("Novoselov et al. (2014)", lines, [*tables, _gains(context, channels)])
