"""The answer, with which the report opens and a run ends: the systems, best first, and what needs attention."""

from collections import defaultdict
from collections.abc import Collection, Iterator

import numpy as np

from spkphon.align.prompt_check import REFUSED
from spkphon.backend.calibration import FLOOR
from spkphon.corpora.protocol import NO_SESSIONS
from spkphon.errors import plural
from spkphon.evaluation.results import METRICS, Selection
from spkphon.report import cells, plots
from spkphon.report.context import CAPPED, Context
from spkphon.report.table import Picture, Section, Table

_MOST_NAMED = 8
_FEW_TARGETS = 30
_MANY_REFUSED = 5


def _edited(context: Context) -> list[str]:
    return [f"Made or edited by hand: {', '.join(context.by_hand)}."] * bool(context.by_hand)


def _thin_lists(context: Context) -> Iterator[str]:
    for name in context.shown_sets:
        if (targets := int(context.results.facts[name].target.sum())) < _FEW_TARGETS:
            yield f"{name} has only {plural(targets, 'target trial')}, too few for its rates or intervals to hold."


def systems(context: Context) -> Section:
    results, main = context.results, context.main_set
    others = [name for name in context.shown_sets if name != main]
    rows, ranges = [], {}
    for system in context.ranked:
        figures = results.figures(system, Selection(main))
        costs = [cells.values(metric, [figures]) for metric in METRICS if metric != "eer"]
        elsewhere = [cells.values("eer", [results.figures(system, Selection(name))]) for name in others]
        label = context.with_seeds(system, figures) if figures else system
        rows.append([label, context.description(system), cells.with_interval("eer", figures), *costs, *elsewhere])
        if figures:
            ranges[system] = figures.values["eer"], *figures.interval("eer")
            trials = f"{figures.targets:,} target and {figures.nontargets:,} nontarget trials"
    header = ["System", "Method", *METRICS.values(), *(f"EER on {name}" for name in others)]
    if not ranges:
        return Section("Systems", [f"{main} does not have both target and nontarget trials."])

    where = "all folds" if main == context.tuning_set and context.folded else main
    note = f"{trials} of {', '.join(context.lists(main))}. {cells.intervals(results.seeds)}"
    unknown_sessions = [NO_SESSIONS] * (NO_SESSIONS in context.index.notes)
    note = " ".join([note, *_edited(context), *unknown_sessions])
    table = Table(f"Error rates on {where}, best first", header, rows, note, errors=range(2, len(header)))
    plots.error_bars(ranges, where, context.folder / "eer.png", context.stamp)
    caption = "Systems whose intervals overlap may still differ: the paired tests are under Error rates."
    return Section("Systems", [], [table], [Picture("eer.png", caption if len(ranges) > 1 else "")])


def _named(context: Context, names: Collection[str]) -> str:
    if len(names) == len(context.config.systems) > 1:
        return "every system"
    return ", ".join(names) if len(names) <= _MOST_NAMED else plural(len(names), "system")


def _floored(context: Context) -> Iterator[str]:
    by_system = context.results.scores.items()
    counts = {system: sum(int(np.sum(own == FLOOR)) for own in scores.values()) for system, scores in by_system}
    if hit := {system: count for system, count in counts.items() if count}:
        amount = "Up to " * (len(set(hit.values())) > 1) + plural(max(hit.values()), "trial")
        yield f"{amount} of {_named(context, hit)} had no usable digit, and are rejected: see report/floored.txt."


def _capped(context: Context) -> Iterator[str]:
    trained, owners = defaultdict[tuple[str, int], set[int]](set), defaultdict[tuple[str, int], dict[str, None]](dict)
    for system in context.config.systems:
        for name, wanted, size in context.caps(system):
            trained[name, wanted].add(size)
            owners[name, wanted][system] = None
    caps = []
    for (name, wanted), sizes in trained.items():
        span = "\u2013".join(map(str, sorted({min(sizes), max(sizes)})))
        caps.append(f"{name} from {wanted} to {span} in {_named(context, owners[name, wanted])}")
    if caps:
        yield f"Sizes were capped at what the training data supports: {'; '.join(caps)}."


def _unequal_training(context: Context) -> Iterator[str]:
    with_dev = [system for system in context.config.systems if context.adds_dev(system)]
    if with_dev and (others := [system for system in context.config.systems if system not in with_dev]):
        yield (
            f"For eval, dev also trained {_named(context, with_dev)}, but not {_named(context, others)}."
            " For equal training data, give every system the same training.add_dev_below."
        )


def _refused_prompts(context: Context) -> Iterator[str]:
    for name, rates in (entry for found in context.recorded("", "prompt_rates") for entry in found.items()):
        if (refused := rates[REFUSED]) > _MANY_REFUSED:
            yield f"On {name}, the prompt check refuses {refused:.0f}% of right prompts, before any voice is judged."


def threshold_lines(context: Context) -> list[str]:
    return [
        "The default threshold of {system} is {llr:.2f}, set on {set_on}. On {tested_on}, it accepts"
        " {false_accepts:.2f}% of impostors and rejects {false_rejects:.2f}% of owners.".format(
            system=context.config.primary, **found
        )
        for found in context.recorded(context.config.primary, "threshold")[:1]
    ]


def attention(context: Context, warnings: list[str], suspects: list[str], doubts: list[str]) -> Section:
    """`warnings` are the corpus's, `suspects` the lines of suspects.txt, and `doubts` what is said of speakers."""
    lines = [*threshold_lines(context), *_refused_prompts(context), *_edited(context), *_unequal_training(context)]
    lines += [*_thin_lists(context), *doubts]
    if suspects:
        lines.append(f"ali/suspects.txt lists {plural(len(suspects), 'recording')} whose transcript is in doubt.")
    lines += [*_floored(context), *(note for note in context.index.notes if note.startswith("Left out")), *warnings]
    if raw := [system for system in context.config.systems if not context.calibrated(system)]:
        lines.append(f"Not calibrated, for want of usable dev scores: {_named(context, raw)}.")
    notes = (note for system in context.facts for note in context.notes(system) if not CAPPED.match(note))
    return Section("What needs attention", [*lines, *_capped(context), *dict.fromkeys(notes)])


def headline(context: Context) -> list[str]:
    """Both genders together, for the terminal."""
    names, width = list(context.results.facts), max(map(len, [*context.config.systems, "EER (%)"]))
    rows = [["EER (%)", *names]] + [
        [system, *(cells.values("eer", [context.results.figures(system, Selection(name))]) for name in names)]
        for system in context.ranked
    ]
    return [
        label.ljust(width) + "".join(cell.rjust(max(8, len(name) + 2)) for cell, name in zip(row, names))
        for label, *row in rows
    ]
