"""Checks that every kind of corpus must pass."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from statistics import median

import numpy as np
import polars as pl

from spkphon.corpora.corpus import SETS, Corpus, TrialList, Utterance, may_share_speakers
from spkphon.corpora.index import working_rate
from spkphon.corpora.options import CorpusSettings
from spkphon.errors import Faults, plural
from spkphon.formats.audio import AudioError, Probe, probe
from spkphon.formats.trials import report_alike, report_rows
from spkphon.formats.words import MAX_VOCABULARY
from spkphon.sharding import Mapper, split

FEW_SPEAKERS = 10
_FEW_FILES, _FEW_FILES_SHARE = 20, 0.02


def _probe_all(utterances: list[Utterance]) -> list[Probe | AudioError]:
    return [probe(utterance.recording, len(utterance.words)) for utterance in utterances]


@dataclass
class Inspection:
    """Sound recordings and flawed ones, by id."""

    probes: dict[str, Probe]
    flaws: dict[str, AudioError]
    rate: int


def _duplicates(same: list[Utterance]) -> Iterator[tuple[Utterance, AudioError]]:
    """Of recordings with the same samples, the first is sound only if all agree on who says what."""
    if len({utterance.id for utterance in same}) == 1:
        return
    agree = len({(utterance.speaker, utterance.words) for utterance in same}) == 1
    remedy = ". Remove one of them" if agree else ", and speakers or texts differ. Listen, and remove the wrong one"
    for utterance in same[1:] if agree else same:
        other = same[1] if utterance is same[0] else same[0]
        cause = f"'{utterance.id}' is duplicate audio of '{other.id}' ({other.where})"
        yield utterance, AudioError("duplicate", f"{cause}{remedy}.")


def inspect_audio(utterances: list[Utterance], chosen_rate: int | None, mapper: Mapper) -> Inspection:
    shards = [[utterances[row] for row in rows] for rows in split(np.arange(len(utterances)), 200)]
    results = [result for shard in mapper(_probe_all, shards) for result in shard]
    rate = working_rate((result for result in results if isinstance(result, Probe)), chosen_rate)
    found = Inspection({}, {}, rate)
    alike = defaultdict(list)
    for result, utterance in zip(results, utterances):
        if isinstance(result, AudioError):
            found.flaws[utterance.id] = result
        elif result.rate < rate and not chosen_rate:
            # The missing band would mark its speaker, and lowering the rate would cost all the others theirs.
            cause = f"{utterance.recording.path} is sampled at {result.rate} Hz, and most others at {rate} Hz or more"
            remedy = f"Replace it, or work at its rate with --set corpus.rate={result.rate}"
            found.flaws[utterance.id] = AudioError("narrowband", f"{cause}. {remedy}.")
        else:
            found.probes[utterance.id] = result
            alike[result.digest].append(utterance)
    for same in alike.values():
        for utterance, flaw in _duplicates(same):
            found.flaws[utterance.id] = flaw
            found.probes.pop(utterance.id, None)
    return found


def check_audio(corpus: Corpus, settings: CorpusSettings, faults: Faults, mapper: Mapper) -> Inspection:
    """Decodes every recording. Each flawed one is either a fault, or left out of the corpus and listed."""
    found = inspect_audio(corpus.utterances, settings.rate, mapper)
    counts = Counter(flaw.defect for flaw in found.flaws.values())
    few = max(_FEW_FILES, _FEW_FILES_SHARE * len(found.probes))
    tolerated = {*settings.leave_out, *corpus.tolerated}
    tolerated |= {defect for defect in corpus.tolerated_if_few if counts[defect] <= few}
    wanted = ",".join(sorted({*settings.leave_out, *(counts.keys() - tolerated)}))
    hint = f"To leave out such recordings, add --set 'corpus.leave_out=[{wanted}]'."
    narrowband: list[str] = []
    for utterance in corpus.utterances:
        if (flaw := found.flaws.get(utterance.id)) and flaw.defect not in tolerated:
            (narrowband if flaw.defect == "narrowband" else faults.errors).append(f"{utterance.where}: {flaw} {hint}")
    report_alike(faults, narrowband, len(narrowband))  # a whole corpus may mix rates, and one remedy serves for all
    if narrow := sum(probe.rate < found.rate for probe in found.probes.values()):
        faults.warnings.append(f"{plural(narrow, 'recording')} will be resampled up to corpus.rate, {found.rate} Hz.")
    leave_out(corpus, {name: flaw.defect for name, flaw in found.flaws.items() if flaw.defect in tolerated})
    return found


def leave_out(corpus: Corpus, defects: Mapping[str, str]) -> None:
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
    if not corpus.lists:
        corpus.list_left_out([f"{name} ({defect})" for name, defect in defects.items()], "recording", None)
        return
    lines = [f"{name} ({defect}; in {plural(affected[name], 'trial')})" for name, defect in defects.items()]
    present = {utterance.set for utterance in corpus.utterances}
    corpus.lists = {name: lists for name, lists in corpus.lists.items() if lists.set in present}
    corpus.list_left_out(lines, "recording", lost)


def check_ids(utterances: list[Utterance], faults: Faults) -> None:
    first_named: dict[str, Utterance] = {}
    first_of: dict[str, Utterance] = {}
    for utterance in utterances:
        if (first := first_named.setdefault(utterance.id, utterance)) is not utterance:
            faults.add(utterance.where, f"duplicate id '{utterance.id}', as at {first.where}", "Rename one")
        for name in utterance.id, utterance.speaker:
            if not name.strip("#"):
                faults.add(utterance.where, f"'{name}' would begin a remark in a list", "Choose another name")
        first = first_of.setdefault(utterance.speaker, utterance)
        if first.set != utterance.set and not may_share_speakers(first.set, utterance.set):
            cause = f"speaker '{utterance.speaker}' is in both {first.set} and {utterance.set}"
            faults.add(utterance.where, cause, "Keep each speaker in one set")
        if first.gender != utterance.gender:
            cause = f"speaker '{utterance.speaker}' has another gender at {first.where}"
            faults.add(utterance.where, cause, "Give each speaker one gender")


def check_order(utterances: list[Utterance], faults: Faults) -> None:
    """Kaldi's scripts, though not its programs, need ids and speakers to sort alike within a set."""
    ordered = sorted(utterances, key=lambda utterance: (utterance.set, utterance.id))
    for first, second in zip(ordered, ordered[1:]):
        if first.set == second.set and first.speaker > second.speaker:
            faults.warnings.append(
                f"Kaldi's utils/validate_data_dir.sh will refuse these ids: '{first.id}' sorts before '{second.id}',"
                f" but speaker '{first.speaker}' after '{second.speaker}'. For its scripts, begin each id with its"
                " speaker and '-'. The results here are not affected."
            )
            return


def check_genders(utterances: list[Utterance], faults: Faults) -> None:
    lacking = {utterance.speaker for utterance in utterances if not utterance.gender}
    if lacking and any(utterance.gender for utterance in utterances):
        faults.warnings.append(
            f"No gender for {plural(len(lacking), 'speaker')}, such as '{min(lacking)}'. Their trials count in the"
            " figures for all speakers, and in those of neither gender."
        )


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
    unlisted: set[str] = set()
    for utterance in utterances:
        for word in sorted(set(utterance.words) - known - unlisted):
            if lexicon is not None and word not in lexicon:
                unlisted.add(word)  # one line of the lexicon mends all its uses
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
        for name in sorted({name for name in ids if name not in utterances} - faults.reported):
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
        if name == lists.set and name not in SETS and not lists.enroll_where and lists.trials["target"].n_unique() < 2:
            cause = f"the further test set '{name}' is too small to make target and nontarget trials"
            faults.add(next(iter(members[name].values())).where, cause, "Correct the set's name, or add recordings")
        elif name != "bkg" and lists.trials["target"].n_unique() < 2:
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
