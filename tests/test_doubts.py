"""Wrong speaker labels are found, and right ones are left in peace."""

import numpy as np
import pytest
from helpers import rewrite, run, table, takes

from spkphon.evaluation import speaker_labels
from spkphon.evaluation.speaker_labels import doubtful_labels


def voices(seed, speakers=30, recordings=12, own_spaces=False):
    """Vectors of four words a recording, with effects of word, gender, speaker and recording, and noise."""
    rng, dim = np.random.default_rng(seed), 120
    utterance = np.repeat(np.arange(speakers * recordings), 4)
    speaker, word = utterance // recordings, rng.integers(0, 6, len(utterance))
    values = 3 * rng.normal(size=(6, dim))[word] + 0.6 * rng.normal(size=(2, dim))[speaker % 2]
    values += rng.normal(size=(speakers, 6, dim))[speaker, word * own_spaces]
    values += 0.7 * rng.normal(size=(speakers * recordings, dim))[utterance] + 1.5 * rng.normal(size=values.shape)
    return takes(values, word, utterance), speaker, utterance


@pytest.mark.parametrize("seed", range(4))
def test_a_mixed_and_a_split_speaker_are_found(seed, monkeypatch):
    monkeypatch.setattr(speaker_labels, "_SPEAKERS_AT_ONCE", 16)
    vectors, speaker, utterance = voices(seed, own_spaces=seed % 2)
    assert doubtful_labels(vectors, speaker) == ([], [])

    strays = [24, 26, 29]  # of speaker 2, who has the gender of speaker 4
    labels = np.where(np.isin(utterance, strays), 4, speaker)
    labels[(speaker == 20) & (utterance % 2 == 0)] = 30
    (several,), (alike,) = doubtful_labels(vectors, labels)
    assert (several.speaker, several.apart.tolist(), alike.speakers) == (4, strays, (20, 30))
    assert abs(several.sameness) < 0.25 and abs(alike.sameness - 1) < 0.25


def test_an_id_whose_every_recording_is_another_person():
    vectors, speaker, utterance = voices(0)
    (several,), alike = doubtful_labels(vectors, np.where(utterance % 24 == 0, 30, speaker))
    assert several.speaker == 30 and not len(several.apart) and not alike


def test_no_verdict_without_evidence():
    vectors, speaker, utterance = voices(0)
    assert doubtful_labels(vectors, speaker % 3) is None
    assert doubtful_labels(vectors, utterance) is None
    assert doubtful_labels(vectors, np.random.default_rng(0).integers(0, 30, 360)[utterance]) is None


def test_a_run_names_wrong_labels(again):
    folder, options = again
    labels = folder / "systems/paper/vectors/bkg/utt2spk"
    owners = {take: speaker for take, (speaker,) in table(labels).items()}
    mixed, lost, split = sorted(set(owners.values()))[:3]

    def wrong(take, speaker):
        return "twin" if speaker == split and int(take[5:7]) % 2 else mixed if speaker == lost else speaker

    rewrite(labels, lambda _: [f"{take} {wrong(take, speaker)}" for take, speaker in owners.items()])
    done = run(*options, "--stage", 7)
    lines = (folder / "report/doubtful_speakers.txt").read_text().splitlines()
    assert len(lines) <= 8 and "report/doubtful_speakers.txt lists" in done.stdout
    assert any(line.startswith(f"{mixed} (bkg) may be more than one person") for line in lines)
    assert any(line.startswith(f"{split} (bkg) and twin (bkg) may be one person") for line in lines)
