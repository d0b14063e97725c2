"""A user's data directory, table or corpus, read for a trained model to score or to adapt to."""

from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from spkphon.corpora.corpus import SETS, Corpus, Utterance
from spkphon.corpora.directories import enroll_for, read_alone, read_enroll
from spkphon.corpora.prepare import READERS, recognised
from spkphon.corpora.protocol import complete_protocol
from spkphon.corpora.source import Source
from spkphon.corpora.validate import check_ids, inspect_audio
from spkphon.errors import SpkphonError, fault
from spkphon.formats.audio import FULL_SCALE, AudioError
from spkphon.formats.trials import read_pairs, report_rows
from spkphon.formats.words import word_ids
from spkphon.verifier.bundle import Bundle
from spkphon.verifier.utterance import Recitation


def _read(source: Source) -> Corpus:
    if (source.path / "wav.scp").is_file():
        return Corpus(read_alone(source))
    kind, source = recognised(source)
    return READERS[kind](source)


def _check(utterances: list[Utterance], vocabulary: list[str], source: Source) -> None:
    """Whatever can be seen without decoding audio, so that bad input is refused at once."""
    check_ids(utterances, source.faults)
    for utterance in utterances:
        try:
            word_ids(utterance.words, vocabulary)
        except SpkphonError as error:
            source.faults.errors.append(f"{utterance.text_where}: {error}")
        if "missing" not in source.settings.leave_out and not Path(utterance.recording.path).is_file():
            remedy = "Correct the path, or add --set 'corpus.leave_out=[missing]'"
            source.faults.add(utterance.where, f"{utterance.recording.path} does not exist", remedy)
    source.faults.raise_if_any()
    if not utterances:
        raise fault(source.path, "lists no recordings", "Add some")


def _less_left_out(utterances: list[Utterance], source: Source) -> list[Utterance]:
    tolerated = source.settings.leave_out
    flaws = inspect_audio(utterances, source.settings.rate, source.mapper).flaws if tolerated else {}
    left_out = {name: flaw.defect for name, flaw in flaws.items() if flaw.defect in tolerated}
    source.faults.warnings += [
        f"{u.where}: left out '{u.id}' ({left_out[u.id]})." for u in utterances if u.id in left_out
    ]
    return [utterance for utterance in utterances if utterance.id not in left_out]


def read_utterances(source: Source, vocabulary: list[str]) -> list[Utterance]:
    """All but those of a corpus's test sets, which stay strangers to the model."""
    utterances = _read(source).utterances
    utterances = [utterance for utterance in utterances if utterance.set in ("", "bkg", "dev")] or utterances
    _check(utterances, vocabulary, source)
    return _less_left_out(utterances, source)


@dataclass
class TestSet:
    utterances: dict[str, Utterance]
    enroll: dict[str, list[str]]
    trials: pl.DataFrame
    """Columns line, model and test; and target, if the trials have labels."""


def _implied_models(utterances: list[Utterance], trials: pl.DataFrame) -> dict[str, list[str]]:
    """Without an enroll list, a model is one utterance, or a speaker's utterances that no trial tests."""
    tested, of_speaker = set(trials["test"].unique()), defaultdict(list)
    for utterance in utterances:
        if utterance.id not in tested:
            of_speaker[utterance.speaker].append(utterance.id)
    return of_speaker | {utterance.id: [utterance.id] for utterance in utterances}


def _generated(utterances: list[Utterance], source: Source) -> tuple[dict[str, list[str]], pl.DataFrame]:
    corpus = Corpus([replace(utterance, set="eval") for utterance in utterances])
    complete_protocol(corpus, source.settings.seed)
    if corpus.lists["eval"].trials.is_empty():
        raise fault(source.path, "no speaker has two recordings, so no trials can be made", "Give a list of trials")
    source.faults.warnings.append("No trials are given, so each speaker enrols and tests as in a generated protocol.")
    return corpus.lists["eval"].enroll, corpus.lists["eval"].trials


def read_test_set(source: Source, trials_path: Path | None, vocabulary: list[str]) -> TestSet:
    """Of a whole corpus, the trials are by default those of its eval set."""
    faults, corpus = source.faults, _read(source)
    utterances = {utterance.id: utterance for utterance in corpus.utterances}
    known = utterances.keys() | faults.reported
    if trials_path is None and (source.path / "trials").is_file():
        trials_path = source.path / "trials"
    # Several sets may have a model of one name. Eval's wins, unless the trials have an enroll list beside them.
    given = [corpus.lists[name] for name in SETS if name in corpus.lists]
    enroll = {model: ids for lists in given for model, ids in lists.enroll.items()}
    enroll_where = {model: where for lists in given for model, where in lists.enroll_where.items()}

    where: object = trials_path
    if trials_path:
        trials = read_pairs(trials_path, faults)
        is_of_a_set = given and trials_path.resolve().parent.parent == source.path
        folder = trials_path.parent if is_of_a_set else source.path
        if (enroll_path := enroll_for(folder, trials_path)).is_file():
            enroll, enroll_where = read_enroll(enroll_path, known, faults)
        enroll = _implied_models(corpus.utterances, trials) | enroll
    elif "eval" in corpus.lists:
        enroll, trials, where = corpus.lists["eval"].enroll, corpus.lists["eval"].trials, corpus.lists["eval"].where
    elif (source.path / "enroll").is_file():
        raise fault(source.path, "has an enroll list but no trials", "Name a list of trials after the data")
    else:
        _check(corpus.utterances, vocabulary, source)
        enroll, trials = _generated([u for u in corpus.utterances if u.set == "eval"] or corpus.utterances, source)

    example = "; ".join(f"speaker {u.speaker}, utterance {u.id}" for u in corpus.utterances[:1])
    remedy = f"List it in enroll, or name an utterance, or a speaker with untested recordings. Ids are as in: {example}"
    report_rows(faults, where, trials.filter(~pl.col("model").is_in(list(enroll))), "'{model}' is no model", remedy)
    unknown = trials.filter(~pl.col("test").is_in(list(known)))
    report_rows(faults, where, unknown, "'{test}' is no utterance of the data", f"Correct it. Ids are as in: {example}")
    enroll = {model: enroll[model] for model in trials["model"].unique(maintain_order=True) if model in enroll}
    for model, ids in enroll.items():
        for name in sorted(set(ids) - known):
            faults.add(enroll_where.get(model, where), f"'{name}' is no utterance of the data", "Correct or remove it")
    needed = {name for ids in enroll.values() for name in ids} | set(trials["test"].unique())
    _check([utterance for utterance in corpus.utterances if utterance.id in needed], vocabulary, source)
    return TestSet(utterances, enroll, trials)


def recitation_of(bundle: Bundle, utterance: Utterance) -> Recitation:
    """Raises AudioError, naming the line that lists the recording."""
    try:
        samples = utterance.recording.read(bundle.rate)[0]
        return Recitation((samples / FULL_SCALE, bundle.rate), " ".join(utterance.words), bundle)
    except AudioError as error:
        raise AudioError(error.defect, f"{utterance.where}: {error}") from None
