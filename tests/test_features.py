import subprocess

import kaldiio
import numpy as np
import pytest

from spkphon.arrays import seeded
from spkphon.corpora.synthesiser import RATE, Voice, speak
from spkphon.features.augment import at_speed, distorted
from spkphon.features.frontend import FrontEnd
from spkphon.formats.audio import Recording, resampled, write_audio


def speech(rate):
    rng = seeded("features")
    samples = resampled(speak(list("4067"), Voice.typical(False), rng)[0], RATE, rate) * 2000
    return np.rint(samples + rng.normal(0, 20, len(samples))).astype(np.float32)


def assert_matches_kaldi(kaldi, wav, folder):
    samples, rate = Recording(str(wav)).read()
    (folder / "wav.scp").write_text(f"u {wav}\n")
    options = f"--sample-frequency={rate} --dither=0 --window-type=hamming --num-ceps=20 --lpc-order=19"
    command = f"{kaldi('compute-plp-feats')} {options} scp:wav.scp ark:- | {kaldi('add-deltas')} ark:- ark:out.ark"
    subprocess.run(command, shell=True, check=True, cwd=folder, capture_output=True)
    theirs = dict(kaldiio.load_ark(str(folder / "out.ark")))["u"]
    ours = FrontEnd(rate, dither=0, normalise="none")(samples)
    assert ours.shape == theirs.shape
    assert (np.abs(ours - theirs) / theirs.std(axis=0)).max() < 1e-3


@pytest.mark.parametrize("rate", [8000, 16000, 22050])
def test_plp_and_deltas_match_kaldi(kaldi, rate, tmp_path):
    write_audio(tmp_path / "u.wav", speech(rate), rate)
    assert_matches_kaldi(kaldi, tmp_path / "u.wav", tmp_path)


@pytest.mark.parametrize("name", ["hyke/wav/f02/f02-200.wav", "an4/wav/mmkw-cen7.wav"])
def test_plp_matches_kaldi_on_real_speech(kaldi, real_speech, name, tmp_path):
    assert_matches_kaldi(kaldi, real_speech / "data" / name, tmp_path)


@pytest.mark.parametrize("kind", ["plp", "mfcc", "mel", "linear"])
def test_frames_are_normalised_over_the_utterance(kind):
    frames = FrontEnd(8000, kind)(speech(8000))
    assert frames.shape[1] == 60
    np.testing.assert_allclose(frames.mean(axis=0), 0, atol=1e-3)
    np.testing.assert_allclose(frames.std(axis=0), 1, atol=1e-3)


@pytest.mark.parametrize("kind", ["plp", "mfcc", "mel", "linear"])
@pytest.mark.parametrize("dither", [0, 1])
def test_digital_silence_gives_no_nan(kind, dither):
    for samples in np.zeros(4000, np.float32), np.pad(speech(8000), 3000):
        assert np.isfinite(FrontEnd(8000, kind, dither=dither)(samples)).all()


def test_augmentation_is_seeded_and_keeps_the_timing():
    samples = speech(8000)
    first, again, other = (distorted(samples, 8000, seeded(key)) for key in "aab")
    assert np.array_equal(first, again) and not np.allclose(first, other)
    assert len(first) == len(samples)
    assert len(at_speed(samples, 8000, 1.1)) == pytest.approx(len(samples) / 1.1, abs=1)
