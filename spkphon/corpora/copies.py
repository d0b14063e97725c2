"""Augmented copies that a corpus brings along: Kaldi's speed perturbation, and whatever its utt2uniq lists."""

import re
from collections.abc import Iterable

from spkphon.corpora.corpus import Corpus, Utterance
from spkphon.corpora.validate import leave_out
from spkphon.errors import Faults

_SPEED = re.compile(r"^(?:sp\d\.\d+-)+")  # sp0.9-anna is anna


def _person(utterance: Utterance) -> str:
    return _SPEED.sub("", utterance.speaker)


def _originals_first(utterances: Iterable[Utterance]) -> list[Utterance]:
    def order(utterance: Utterance) -> tuple[bool, bool, int, str]:
        is_perturbed = utterance.speaker.removeprefix("sp1.0-") != _person(utterance)
        return is_perturbed, utterance.original not in ("", utterance.id), len(utterance.id), utterance.id

    return sorted(utterances, key=order)


def settle_copies(corpus: Corpus, has_folds: bool, faults: Faults) -> None:
    """A copy may train beside its original. Where we deal speakers or make trials it would leak, and is left out."""
    utterances = _originals_first(corpus.utterances)
    first_of_person: dict[str, Utterance] = {}
    first_of_audio: dict[str, Utterance] = {}
    copies, astray = {}, set()
    for utterance in utterances:
        name = utterance.set
        would_leak = (has_folds and name in ("bkg", "dev")) or (name != "bkg" and name not in corpus.lists)
        person = first_of_person.setdefault(_person(utterance), utterance)
        audio = first_of_audio.setdefault(utterance.original or utterance.id, utterance)
        for first, is_copy in (person, person.speaker != utterance.speaker), (audio, audio.id != utterance.id):
            if is_copy and first.set == name and would_leak:
                copies[utterance.id] = "augmented copy"
            elif (
                is_copy and first.set != name and {first.set, name} & {"bkg", "dev"} and utterance.speaker not in astray
            ):
                astray.add(utterance.speaker)
                cause = f"'{utterance.id}' in {name} is an augmented copy of speaker '{first.speaker}' in {first.set}"
                faults.add(utterance.where, cause, "Keep each speaker in one set, with their copies")
    leave_out(corpus, copies)
    if copies:
        corpus.notes.append("To train on augmented speech without a leak, set training.speeds or distorted_copies.")
