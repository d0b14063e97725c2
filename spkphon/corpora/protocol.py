"""A seeded protocol for a corpus that comes without one."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from spkphon.arrays import seeded
from spkphon.corpora.corpus import SETS, Corpus, TrialList, Utterance, set_order
from spkphon.corpora.folds import (
    deal_within_sets,
    dealing_order,
    dealt,
    default_folds,
    keep_within_folds,
    require_usable,
    set_of_fold,
)
from spkphon.errors import plural
from spkphon.formats.trials import trial_table

NO_SESSIONS = (
    "No recording sessions are given, so a speaker's enrolment and tests may share one,"
    " which makes error rates look lower than in use."
)
ENROLMENT_TAKES = 3
_MOST_IMPOSTORS_PER_TEST = 200


def by_speaker(utterances: Iterable[Utterance]) -> dict[str, list[Utterance]]:
    spoken = defaultdict(list)
    for utterance in sorted(utterances, key=lambda utterance: (utterance.speaker, utterance.id)):
        spoken[utterance.speaker].append(utterance)
    return dict(spoken)


def _plain_sets(order: list[str]) -> dict[str, str]:
    """Half the speakers train, and dev and eval share the rest."""
    if len(order) >= 8:
        return {speaker: ("bkg", "dev", "bkg", "eval")[place % 4] for place, speaker in enumerate(order)}
    # A set needs two speakers to have any impostor.
    return dict(zip(order, ["eval"] * 2 * (len(order) >= 3) + ["dev"] * 2 * (len(order) >= 6)))


def _divide(corpus: Corpus, seed: int, count: int | None) -> dict[str, int]:
    """Put speakers into sets, unless they are, and into `count` folds. Returns the fold of each who has one."""
    spoken = by_speaker(utterance for utterance in corpus.utterances if utterance.set in ("", *SETS))
    order, genders = dealing_order(spoken, seed), {speaker: own[0].gender for speaker, own in spoken.items()}
    if any(utterance.set for utterance in corpus.utterances):
        set_of = {speaker: own[0].set for speaker, own in spoken.items()}
        folds = deal_within_sets(order, genders, set_of, count) if count else {}
    else:
        count = default_folds(len(order)) if count is None else count
        folds = dealt(order, genders, count) if count else {}
        set_of = {speaker: set_of_fold(fold, count) for speaker, fold in folds.items()} or _plain_sets(order)
        for utterance in corpus.utterances:
            utterance.set = set_of.get(utterance.speaker, "bkg")
        corpus.notes.append(f"Speakers were split into sets at random (seed {seed}).")
    if count:
        require_usable(folds, count)
        sets = [name for name in SETS if any(set_of[speaker] == name for speaker in folds)]
        for name in sets:
            own = [f"{speaker} {fold}" for speaker, fold in sorted(folds.items()) if set_of[speaker] == name]
            folders = [name, *(further for further, lists in corpus.lists.items() if lists.set == name)]
            corpus.listings |= {f"{folder}/spk2fold": own for folder in folders}
        corpus.notes.append(
            f"The speakers of {', '.join(sets)} are in {count} folds. Each fold is scored by models of the others,"
            " and the final model trains on all."
        )
    return folds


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


def _trials_among(utterances: list[Utterance], seed: int) -> tuple[dict[str, list[str]], list[tuple[str, str, bool]]]:
    """Each model's utterances, and the model, test and label of each trial."""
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
    return enroll, rows


def _trial_list(name: str, utterances: list[Utterance], folds: dict[str, int], seed: int) -> TrialList:
    circles = defaultdict(list)
    for utterance in utterances:
        circles[folds.get(utterance.speaker, 0)].append(utterance)
    found = [_trials_among(circle, seed) for circle in circles.values()]
    rows = sorted(row for _, own in found for row in own)
    trials = trial_table([row[0] for row in rows], [row[1] for row in rows], [row[2] for row in rows])
    return TrialList(name, {model: ids for enroll, _ in found for model, ids in enroll.items()}, trials)


def complete_protocol(corpus: Corpus, seed: int, fold_count: int | None = None) -> None:
    """Make whatever the corpus lacks: the split into sets and folds, and each set's enrolment and trials."""
    folds = _divide(corpus, seed, fold_count)
    folded = {utterance.set for utterance in corpus.utterances if utterance.speaker in folds}
    if across := sum(keep_within_folds(corpus, lists, folds) for lists in corpus.lists.values() if lists.set in folded):
        corpus.notes.append(f"The corpus's own lists lose {plural(across, 'trial')} between speakers of two folds.")
        corpus.published_counts = False
    made = []
    sets = sorted({utterance.set for utterance in corpus.utterances}, key=set_order)
    if further := [name for name in sets if name not in SETS]:
        corpus.notes.append(f"Further test sets, which are only scored: {', '.join(further)}.")
    for name in sets:
        members = [utterance for utterance in corpus.utterances if utterance.set == name]
        if name not in corpus.lists:
            corpus.lists[name] = _trial_list(name, members, folds, seed)
            made.append(name)
    if made:
        corpus.notes.append(f"Enrolment and trials of {', '.join(made)} were generated, not given.")
        if not any(utterance.session for utterance in corpus.utterances):
            corpus.notes.append(NO_SESSIONS)
