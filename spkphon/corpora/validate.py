"""Checks that every kind of corpus must pass."""

from collections import Counter, defaultdict
from collections.abc import Collection
from statistics import median

import numpy as np
import polars as pl

from spkphon.corpora.corpus import Corpus, TrialList, Utterance
from spkphon.errors import Faults, plural
from spkphon.formats.audio import AudioError, Defect, Probe, probe
from spkphon.formats.trials import report_rows
from spkphon.formats.words import MAX_VOCABULARY
from spkphon.sharding import Mapper, split

FEW_SPEAKERS = 10


def _probe_all(utterances: list[Utterance]) -> list[Probe | AudioError]:
    return [probe(utterance.recording, len(utterance.words)) for utterance in utterances]


def check_audio(
    utterances: list[Utterance], tolerated: Collection[Defect], faults: Faults, mapper: Mapper
) -> tuple[dict[str, Probe], dict[str, Defect]]:
    """What each sound recording is, and the tolerated defect of each that is to be left out, by id."""
    shards = [[utterances[row] for row in rows] for rows in split(np.arange(len(utterances)), 200)]
    results = (result for shard in mapper(_probe_all, shards) for result in shard)
    probes: dict[str, Probe] = {}
    left_out: dict[str, Defect] = {}
    first_with: dict[str, Utterance] = {}
    for result, utterance in zip(results, utterances):
        if isinstance(result, Probe):
            first = first_with.setdefault(result.digest, utterance)
            if first.id == utterance.id:
                probes[utterance.id] = result
                continue
            cause = f"'{utterance.id}' is duplicate audio of '{first.id}' ({first.where})"
            result = AudioError("duplicate", f"{cause}. Remove one of them.")
        if result.defect in tolerated:
            left_out[utterance.id] = result.defect
        else:
            faults.errors.append(f"{utterance.where}: {result}")
    return probes, left_out


def leave_out(corpus: Corpus, defects: dict[str, Defect]) -> None:
    """Remove recordings, the models left with none, and their trials, and say so."""
    corpus.utterances = [utterance for utterance in corpus.utterances if utterance.id not in defects]
    affected: Counter[str] = Counter()
    lost = 0
    for lists in corpus.lists.values() if defects else []:
        affected.update(dict(lists.trials["test"].value_counts().iter_rows()))
        of_model = dict(lists.trials["model"].value_counts().iter_rows())
        emptied = []
        for model, ids in list(lists.enroll.items()):
            affected.update({name: of_model.get(model, 0) for name in ids})
            lists.enroll[model] = [name for name in ids if name not in defects]
            if not lists.enroll[model]:
                emptied.append(model)
                del lists.enroll[model]
        kept = lists.trials.filter(~pl.col("test").is_in(list(defects)) & ~pl.col("model").is_in(emptied))
        lost += len(lists.trials) - len(kept)
        lists.trials = kept
    lines = [f"{name} ({defect}; in {plural(affected[name], 'trial')})" for name, defect in defects.items()]
    present = {utterance.set for utterance in corpus.utterances}
    corpus.lists = {name: lists for name, lists in corpus.lists.items() if lists.set in present}
    if lines:
        shown = ", ".join(lines[:10]) + (", and more: see data/left_out.txt" if len(lines) > 10 else "")
        corpus.notes.append(f"Left out {plural(len(lines), 'recording')} and {plural(lost, 'trial')}: {shown}.")
        corpus.listings.setdefault("left_out.txt", []).extend(lines)


def check_ids(utterances: list[Utterance], faults: Faults) -> None:
    first_named: dict[str, Utterance] = {}
    first_of: dict[str, Utterance] = {}
    for utterance in utterances:
        if (first := first_named.setdefault(utterance.id, utterance)) is not utterance:
            faults.add(utterance.where, f"duplicate id '{utterance.id}', as at {first.where}", "Rename one")
        first = first_of.setdefault(utterance.speaker, utterance)
        if first.set != utterance.set:
            cause = f"speaker '{utterance.speaker}' is in both {first.set} and {utterance.set}"
            faults.add(utterance.where, cause, "Keep each speaker in one set")
        if first.gender != utterance.gender:
            cause = f"speaker '{utterance.speaker}' has another gender at {first.where}"
            faults.add(utterance.where, cause, "Give each speaker one gender")


def check_genders(utterances: list[Utterance], faults: Faults) -> None:
    """Genders are used only if every speaker has one."""
    lacking = {utterance.speaker for utterance in utterances if not utterance.gender}
    if lacking and any(utterance.gender for utterance in utterances):
        faults.warnings.append(
            f"No gender for {plural(len(lacking), 'speaker')}, such as '{min(lacking)}', so none is used."
        )
        for utterance in utterances:
            utterance.gender = ""


def check_words(utterances: list[Utterance], lexicon: Collection[str] | None, faults: Faults) -> None:
    counts = Counter(word for utterance in utterances if utterance.set == "bkg" for word in utterance.words)
    if not counts:
        return
    typical = median(counts[word] for word in counts.elements())
    # A word this much rarer than the others is a typing error, and could not be modelled if it were not.
    known = {word for word, count in counts.items() if count > 2 or count * 10 > typical}
    if lexicon is not None:
        known = set(counts) & set(lexicon)
    if len(known) > MAX_VOCABULARY:
        cause = f"the transcripts hold {len(known)} different words, and the limit is {MAX_VOCABULARY}"
        faults.add(utterances[0].text_where, cause, "Use a corpus with a small vocabulary")
        return
    for utterance in utterances:
        for word in sorted(set(utterance.words) - known):
            if lexicon is not None and word not in lexicon:
                cause, remedy = "is not in the lexicon", "add it to the file that aligner.lexicon names"
            else:
                cause, remedy = (f"is said {plural(counts[word], 'time')} in bkg", "add training recordings of it")
            faults.add(utterance.text_where, f"unknown word '{word}' {cause}", f"Correct it, or {remedy}")


def _overlap(first: Utterance, second: Utterance) -> bool:
    one, other = first.recording, second.recording
    if None not in (one.channel, other.channel) and one.channel != other.channel:
        return False
    return max(one.start, other.start) < min(one.end or np.inf, other.end or np.inf) - 0.01


def check_trials(lists: TrialList, utterances: dict[str, Utterance], faults: Faults) -> None:
    """`utterances` are those of the list's set, by id."""
    sharing = defaultdict(list)
    for utterance in utterances.values():
        sharing[utterance.recording.path, utterance.recording.offset].append(utterance)
    speaker_of_model, enrolled = {}, set()
    for model, ids in lists.enroll.items():
        where = lists.enroll_where.get(model, lists.where)
        for name in sorted(set(ids) - utterances.keys() - faults.reported):
            faults.add(where, f"'{name}' is no utterance of {lists.set}", "Correct or remove it")
        if len(set(ids)) < len(ids):
            faults.add(where, f"model '{model}' lists an utterance twice", "List each once")
        known = [utterances[name] for name in ids if name in utterances]
        if len({utterance.speaker for utterance in known}) > 1:
            faults.add(where, f"model '{model}' mixes speakers", "Enrol each model from one speaker")
        for utterance in known:
            speaker_of_model[model] = utterance.speaker
            same_file = sharing[utterance.recording.path, utterance.recording.offset]
            enrolled |= {f"{model} {other.id}" for other in same_file if _overlap(utterance, other)}
    speaker_of_test = {name: utterance.speaker for name, utterance in utterances.items()}
    tried, test = pl.col("model"), pl.col("test")
    same_speaker = tried.replace_strict(speaker_of_model, default=None, return_dtype=pl.String).eq(
        test.replace_strict(speaker_of_test, default=None, return_dtype=pl.String)
    )
    for wrong, cause, remedy in (
        (~tried.is_in(list(lists.enroll)), "model '{model}' is not enrolled", "Correct it, or add it to enroll"),
        (
            ~test.is_in([*utterances, *faults.reported]),
            "'{test}' is no utterance of " + lists.set,
            "Correct or remove the trial",
        ),
        (
            (tried + " " + test).is_in(list(enrolled)),
            "'{test}' is used for both enrolment and test of '{model}'",
            "Remove the trial, or enrol from another recording",
        ),
        (
            same_speaker != pl.col("target"),
            "the label of '{model} {test}' contradicts their speakers",
            "Correct the label or the speaker",
        ),
    ):
        report_rows(faults, lists.where, lists.trials.filter(wrong), cause, remedy)


def check_sets(corpus: Corpus, where: object, faults: Faults) -> None:
    members: dict[str, dict[str, Utterance]] = defaultdict(dict)
    for utterance in corpus.utterances:
        members[utterance.set][utterance.id] = utterance
    for name, lists in corpus.lists.items():
        check_trials(lists, members[lists.set], faults)
        if name != "bkg" and lists.trials["target"].n_unique() < 2:
            faults.warnings.append(f"{name} lacks target or nontarget trials, so it will have no error rate.")
    speakers = len({utterance.speaker for utterance in members["bkg"].values()})
    if not speakers and not faults.errors:
        faults.add(where, "there is no training speech", "Give recordings for the bkg set")
    elif 0 < speakers < FEW_SPEAKERS:
        faults.warnings.append(
            f"bkg has {plural(speakers, 'speaker')}: models will be cut down, and back ends need at least 2."
        )
    if not members["dev"]:
        faults.warnings.append("There is no dev set, so scores cannot be calibrated.")
