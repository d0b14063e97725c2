"""Cross-validation over speakers. A fold lies within one set, and its trials are among its own speakers."""

from collections import Counter

import polars as pl

from spkphon.arrays import seeded
from spkphon.corpora.corpus import Corpus, TrialList, Utterance
from spkphon.errors import fault, plural

LEAST_SPEAKERS = 6
"""Three folds of two: each then has an impostor, and leaves the four speakers that a cohort needs."""
_ENOUGH_FOR_DEV = 80
_USUAL_FOLDS = 4
_LEAST_TRAINING_SPEAKERS = 4


def dealing_order(spoken: dict[str, list[Utterance]], seed: int) -> list[str]:
    """The speakers who can both enrol and test, shuffled within each gender, so that dealing spreads the genders."""
    speakers = [str(speaker) for speaker in seeded(seed, "sets").permutation(list(spoken))]
    speakers.sort(key=lambda speaker: spoken[speaker][0].gender)
    return [speaker for speaker in speakers if len(spoken[speaker]) > 1]


def dealt(order: list[str], genders: dict[str, str], count: int) -> dict[str, int]:
    """Folds from 1. A gender too rare to give each fold two is dealt in pairs, so that its speakers have impostors."""
    is_rare = min(Counter(genders[speaker] for speaker in order).values(), default=0) < 2 * count
    return {speaker: 1 + place // (1 + is_rare) % count for place, speaker in enumerate(order)}


def default_folds(speakers: int) -> int:
    """Dev would have a quarter of the speakers, and fewer than twenty are too few to set a threshold."""
    return min(_USUAL_FOLDS, speakers // 2) if LEAST_SPEAKERS <= speakers < _ENOUGH_FOR_DEV else 0


def set_of_fold(fold: int, count: int) -> str:
    """Where we make the sets too, dev and eval are one fold each."""
    return "eval" if fold == count else "dev" if fold == 2 else "bkg"


def deal_within_sets(order: list[str], genders: dict[str, str], set_of: dict[str, str], count: int) -> dict[str, int]:
    """The folds of a corpus that has its own sets. Its eval stays out, so that it is still only reported on."""
    bkg, dev = ([speaker for speaker in order if set_of[speaker] == name] for name in ("bkg", "dev"))
    of_dev = max(1, min(round(count * len(dev) / (len(bkg) + len(dev))), count - 1)) if dev else 0
    of_bkg = max(1, count - of_dev)
    of_dev_speakers = {speaker: of_bkg + fold for speaker, fold in dealt(dev, genders, of_dev).items()}
    return dealt(bkg, genders, of_bkg) | of_dev_speakers


def require_usable(folds: dict[str, int], count: int) -> None:
    sizes = Counter(folds.values())
    if len(sizes) != count or min(sizes.values()) < 2 or len(folds) - max(sizes.values()) < _LEAST_TRAINING_SPEAKERS:
        cause = (
            f"{plural(len(folds), 'speaker')} cannot make {count} folds: each needs 2 speakers,"
            f" and must leave {_LEAST_TRAINING_SPEAKERS} to train on"
        )
        raise fault("corpus.folds", cause, "Ask for another number, or for 0")


def keep_within_folds(corpus: Corpus, lists: TrialList, folds: dict[str, int]) -> int:
    """No model is a stranger to the speakers of two folds, so trials across them go. Returns their number."""
    fold_of = {utterance.id: folds.get(utterance.speaker, 0) for utterance in corpus.utterances}
    fold_of_model = {model: fold_of.get(ids[0], -1) for model, ids in lists.enroll.items() if ids}
    model = pl.col("model").replace_strict(fold_of_model, default=-1, return_dtype=pl.Int32)
    test = pl.col("test").replace_strict(fold_of, default=-1, return_dtype=pl.Int32)
    before = len(lists.trials)
    # A trial that names nothing stays, to be reported as the fault that it is.
    lists.trials = lists.trials.filter(((model == test) & (test > 0)) | (model < 0) | (test < 0))
    return before - len(lists.trials)


def too_few_speakers(count: int, gender: str = "") -> str:
    return (
        f"the training speech is of {plural(count, 'speaker')}{f' of gender {gender}' * bool(gender)}, and a model"
        f" learns how voices differ only from many. A corpus needs at least {LEAST_SPEAKERS} speakers, and 20 or more"
        " do much better. With fewer, train on a public corpus (conf/audiomnist.yaml for English digits,"
        " conf/arabic.yaml for Arabic) and enrol your speakers with that model."
    )
