"""A seeded protocol for a corpus that comes without one."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from spkphon.arrays import seeded
from spkphon.corpora.corpus import SETS, Corpus, TrialList, Utterance
from spkphon.formats.trials import trial_table

ENROLMENT_TAKES = 3
_MOST_IMPOSTORS_PER_TEST = 200


def by_speaker(utterances: Iterable[Utterance]) -> dict[str, list[Utterance]]:
    spoken = defaultdict(list)
    for utterance in sorted(utterances, key=lambda utterance: (utterance.speaker, utterance.id)):
        spoken[utterance.speaker].append(utterance)
    return dict(spoken)


def _assign_sets(utterances: list[Utterance], seed: int) -> None:
    """Half the speakers train; dev and eval share the rest, with genders spread evenly."""
    spoken = by_speaker(utterances)
    speakers = [str(speaker) for speaker in seeded(seed, "sets").permutation(list(spoken))]
    speakers.sort(key=lambda speaker: spoken[speaker][0].gender)
    testable = [speaker for speaker in speakers if len(spoken[speaker]) > 1]
    if len(testable) >= 8:
        names = [("bkg", "dev", "bkg", "eval")[place % 4] for place in range(len(testable))]
    else:  # a set needs two speakers to have any impostor
        names = (["eval"] * 2 * (len(testable) >= 3) + ["dev"] * 2 * (len(testable) >= 6))[: len(testable)]
    chosen = dict(zip(testable, names))
    for utterance in utterances:
        utterance.set = chosen.get(utterance.speaker, "bkg")


def _enrol_and_test(spoken: list[Utterance]) -> tuple[list[Utterance], list[Utterance]]:
    sessions = defaultdict(list)
    for utterance in spoken:
        sessions[utterance.session].append(utterance)
    vocabulary = {word for utterance in spoken for word in utterance.words}
    takes: Counter[str] = Counter()
    enrolment: list[Utterance] = []

    def new_words(utterances: Iterable[Utterance]) -> int:
        return len({word for utterance in utterances for word in utterance.words if not takes[word]})

    def wanted(utterance: Utterance) -> tuple[int, int]:
        return new_words([utterance]), sum(takes[word] < ENROLMENT_TAKES for word in set(utterance.words))

    def enrol_from(pool: list[Utterance], keep: int, most: int) -> None:
        while len(pool) > keep:
            best = max(pool, key=wanted)
            if not wanted(best)[1] or (len(enrolment) >= most and len(takes) == len(vocabulary)):
                break
            pool.remove(best)
            enrolment.append(best)
            takes.update(best.words)

    pools = [sessions[name] for name in sorted(sessions)]
    if len(pools) == 1:
        enrol_from(pools[0], keep=1, most=len(spoken) // 2)
        return enrolment, pools[0]
    # Whole sessions enrol until the digits are covered; the other sessions test.
    while len(pools) > 1 and new_words(richest := max(pools, key=new_words)):
        pools.remove(richest)
        enrol_from(richest, keep=0, most=len(spoken))
    return enrolment, [utterance for pool in pools for utterance in pool]


def _trial_list(name: str, utterances: list[Utterance], seed: int) -> TrialList:
    spoken = by_speaker(utterances)
    enroll, tested = {}, []
    for speaker, own in spoken.items():
        enrolment, tests = _enrol_and_test(own)
        if enrolment:
            enroll[speaker] = sorted(utterance.id for utterance in enrolment)
        tested += tests
    peers = defaultdict(list)
    for speaker in enroll:
        peers[spoken[speaker][0].gender].append(speaker)
    everyone, rows = list(enroll), []
    for test in tested:
        models = peers[test.gender] if len(peers[test.gender]) > 1 else everyone
        if len(models) > _MOST_IMPOSTORS_PER_TEST:
            drawn = seeded(seed, test.id).choice(len(models), _MOST_IMPOSTORS_PER_TEST, replace=False)
            models = list({models[place] for place in drawn} | ({test.speaker} & enroll.keys()))
        rows += [(model, test.id, model == test.speaker) for model in models]
    rows.sort()
    trials = trial_table([row[0] for row in rows], [row[1] for row in rows], [row[2] for row in rows])
    return TrialList(name, enroll, trials)


def complete_protocol(corpus: Corpus, seed: int) -> None:
    """Make whatever the corpus lacks: the split into sets, and each set's enrolment and trials."""
    if not any(utterance.set for utterance in corpus.utterances):
        _assign_sets(corpus.utterances, seed)
        corpus.notes.append(f"Speakers were split into sets at random (seed {seed}).")
    made = []
    for name in SETS:
        members = [utterance for utterance in corpus.utterances if utterance.set == name]
        if members and name not in corpus.lists:
            corpus.lists[name] = _trial_list(name, members, seed)
            made.append(name)
    if made:
        corpus.notes.append(f"Enrolment and trials of {', '.join(made)} were generated, not given.")
        if not any(utterance.session for utterance in corpus.utterances):
            corpus.notes.append(
                "No recording sessions are given, so a speaker's enrolment and tests may share one,"
                " which makes error rates look lower than in use."
            )
