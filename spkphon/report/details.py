"""The sections that look closely at the primary system: where it errs, the prompt check and the alignments."""

from pathlib import Path

import numpy as np

from spkphon.arrays import groups, offsets
from spkphon.backend.calibration import FLOOR
from spkphon.errors import plural
from spkphon.evaluation.metrics import detection
from spkphon.evaluation.results import Selection
from spkphon.files import write_lines
from spkphon.formats.ctm import agreement, read_ctm
from spkphon.report import cells, plots
from spkphon.report.context import Context
from spkphon.report.table import Picture, Section, Table
from spkphon.takes import Cuts

_SHOWN = 5
_SPECTROGRAMS = 3


def _by_digit(context: Context, name: str) -> Table:
    vocabulary, rows = context.index.vocabulary, []
    for system in context.config.parts(context.config.primary):
        found = [
            own[part] for own in context.recorded(system, "eer_by_word") for part in context.lists(name) if part in own
        ]
        rates = [[own[word] for own in found if word in own] for word in vocabulary]
        if any(rates) and context.config.systems[system].backend.judges_digits_apart:
            rows.append([system, *(f"{np.mean(own):.1f}" if own else cells.ABSENT for own in rates)])
    return Table(
        "EER (%) by digit",
        ["System", *vocabulary],
        rows,
        "Each test digit is scored alone." + " These are means over the folds." * bool(context.folded),
    )


def _by_length(context: Context, name: str) -> Table:
    rows = []
    for words in np.unique(context.results.facts[name].words).tolist():
        if figures := context.results.figures(context.config.primary, Selection(name, words=words)):
            rows.append(
                [str(words), f"{figures.targets:,}", f"{figures.nontargets:,}", cells.with_interval("eer", figures)]
            )
    return Table("EER by number of test digits", ["Digits", "Target", "Nontarget", "EER (%)"], rows)


def errors(context: Context) -> Section:
    index, primary = context.index, context.config.primary
    name = context.tuning_set if context.folded else context.main_set
    title = f"Where {primary} errs on {'the folds' if context.folded else name}"
    if not (found := context.results.selected(primary, Selection(name))):
        return Section(title)
    (scores, target), lists = found, [index.trials[own] for own in context.lists(name)]
    model_rows = np.concatenate([trials.model_row[trials.model] for trials in lists])
    tests, starts = np.concatenate([trials.test for trials in lists]), offsets(np.array([len(t.test) for t in lists]))

    def model(trial: int) -> str:
        place = int(np.searchsorted(starts, trial, "right")) - 1
        return str(lists[place].models[lists[place].model[trial - starts[place]]])

    speakers = [
        (detection(scores[rows], target[rows])["eer"], rows)
        for _, rows in groups(context.results.facts[name].model_speaker)
        if 0 < target[rows].sum() < len(rows)
    ]
    hardest = [
        [
            str(index.speakers[model_rows[rows[0]]]),
            f"{eer:.2f}",
            str(target[rows].sum()),
            f"{scores[rows][target[rows]].mean():.2f}",
        ]
        for eer, rows in sorted(speakers, key=lambda own: (-own[0], scores[own[1]][target[own[1]]].mean()))[:_SHOWN]
    ]
    order = np.argsort(scores, kind="stable")
    worst = [
        [
            model(t),
            str(index.ids[tests[t]]),
            index.spelt(index.transcripts[tests[t]]),
            "target" if target[t] else "nontarget",
            f"{scores[t]:.2f}",
        ]
        for t in (*order[target[order]][:_SHOWN], *order[~target[order]][::-1][:_SHOWN])
    ]
    tables = [
        _by_digit(context, name),
        _by_length(context, name),
        Table(
            "The hardest speakers",
            ["Speaker", "EER (%) of their models", "Target trials", "Mean target score"],
            hardest,
        ),
        Table("The hardest trials", ["Model", "Test", "Text", "Truth", "Score"], worst),
    ]
    real = scores > FLOOR
    if not 0 < target[real].sum() < real.sum():
        return Section(title, [], tables)
    plots.scores_and_calibration(
        scores[real], target[real], context.calibrated(primary), context.folder / "scores.png", context.stamp
    )
    return Section(
        title, [], tables, [Picture("scores.png", "Scores, and how far their actual cost is from the least possible.")]
    )


def floored(context: Context) -> Section:
    rows, lines = [], []
    for system, by_set in context.results.scores.items():
        for name, scores in by_set.items():
            trials, hit = context.index.trials[name], np.flatnonzero(scores == FLOOR)
            pairs = [f"{trials.models[trials.model[t]]} {context.index.ids[trials.test[t]]}" for t in hit]
            lines += [f"{system} {name} {pair}" for pair in pairs]
            rows += (
                [[system, name, f"{len(hit):,}", str(trials.target[hit].sum()), "; ".join(pairs[:3])]] if pairs else []
            )
    write_lines(context.folder / "floored.txt", lines)
    note = f"They had no usable digit, score {FLOOR:.0f} and count as rejections. floored.txt lists them all."
    return Section(
        "Trials that could not be scored",
        [],
        [Table("Floored trials", ["System", "Set", "Trials", "Target", "Such as"], rows, note)],
    )


def prompt_check(context: Context) -> Section:
    rates = {name: own for found in context.recorded("", "prompt_rates") for name, own in found.items()}
    header = ["Set", *next(iter(rates.values()), {})]
    rows = [
        [name, *(f"{value:,}" if isinstance(value, int) else f"{value:.2f}" for value in own.values())]
        for name, own in rates.items()
    ]
    note = (
        f"The check alone, before any speaker score; limits set on {'the folds' if 'folds' in rates else 'dev'}."
        " It defeats a replayed recording, not spliced or synthesised speech."
    )
    return Section(
        "The prompt check", [], [Table("Test recordings against right and wrong prompts", header, rows, note)]
    )


def alignments(context: Context, cuts: Cuts, suspects: list[str]) -> Section:
    index = context.index
    if not len(cuts):
        return Section("Alignment")
    wers = {name: wer for found in context.recorded("", "wer") for name, wer in found.items()}
    rates = Table("Digit-loop decoding", ["Set", "WER (%)"], [[name, f"{wer:.2f}"] for name, wer in wers.items()])
    compared = {}
    if index.true_boundaries and (truth := Path(index.true_boundaries)).is_file():
        compared["HMM against the truth"] = agreement(cuts, read_ctm(truth, index.ids, index.vocabulary))
    for own in (own for system in context.facts.values() for own in system if "dtw" in own):
        compared[f"DTW from speaker {own['dtw']['speaker']} against the HMM"] = own["dtw"]
    keys = "centres_within_100ms", "mean_boundary_error_ms", "median_boundary_error_ms"
    header = ["Boundaries", "Digits", "Centres within 100 ms (%)", "Mean error (ms)", "Median error (ms)"]
    boundaries = Table(
        "Boundary agreement",
        header,
        [[n, f"{f['digits']:,}", *(f"{f[key]:.1f}" for key in keys)] for n, f in compared.items()],
    )
    lines = [f"Doubtful transcript (all are in ali/suspects.txt): {line}" for line in suspects[:_SHOWN]]
    if unaligned := np.delete(index.ids, cuts.utterance).tolist():
        lines.append(f"{plural(len(unaligned), 'recording')} could not be aligned: {', '.join(unaligned[:20])}.")
    rows = list(dict.fromkeys(cuts.utterance[np.argsort(cuts.confidence, kind="stable")[:300]].tolist()))[
        :_SPECTROGRAMS
    ]
    shown = [
        (
            *index.recording(row).read(index.rate),
            list(zip([index.vocabulary[w] for w in own.word], own.start, own.end, own.confidence)),
        )
        for row, own in ((row, cuts[cuts.utterance == row]) for row in rows)
    ]
    plots.spectrograms(shown, context.folder / "alignments.png", context.stamp)
    caption = f"The least confident alignments, from the top: {', '.join(index.ids[rows])}."
    return Section("Alignment", lines, [rates, boundaries], [Picture("alignments.png", caption)])
