import numpy as np
import pytest
from helpers import REPO, audio_paths, scores, table

from spkphon.features.frontend import FrontEnd
from spkphon.features.pauses import Shortened, long_pauses
from spkphon.formats.audio import FULL_SCALE, Recording
from spkphon.verifier import Verifier, Voiceprint

SAMPLE = REPO / "tests/stored/format1"
LEVELS = {"zeros": 0, "faint hiss": 0.01, "loud hiss": 0.4}


def read(path):
    samples, rate = Recording(str(path)).read()
    return samples / FULL_SCALE, rate


def padded(audio, level, before=5, after=0):
    samples, rate = audio
    noise = level * samples.std() * np.random.default_rng(0).standard_normal((before + after) * rate)
    return np.concatenate([noise[: before * rate], samples, noise[before * rate :]]), rate


@pytest.mark.parametrize("level", LEVELS.values(), ids=LEVELS)
@pytest.mark.parametrize(("kind", "papers"), [("speech_mean_variance", "mean_variance"), ("speech_level", "mean")])
def test_a_pause_moves_the_papers_features_and_not_those_normalised_by_speech(kind, papers, level):
    audio = read(SAMPLE / "test.flac")

    def movement(normalise):
        frontend = FrontEnd(audio[1], normalise=normalise)
        plain, paused = (frontend(np.float32(FULL_SCALE * own[0])) for own in (audio, padded(audio, level, 5, 5)))
        return np.abs(np.mean(paused[510:-510] - plain[10:-10], axis=0)).max()

    assert movement(kind) < 0.1 and movement(papers) > 0.3


def test_a_pause_is_found_to_its_edge_and_a_soft_word_is_not_one():
    samples, rate = read(SAMPLE / "test.flac")
    hiss = padded((samples, rate), 0.01, 3)[0][: 3 * rate]
    joined = np.concatenate([samples, hiss, samples / 8])
    frames = FrontEnd(rate, normalise="none")(np.float32(FULL_SCALE * joined))
    paused, start = np.flatnonzero(long_pauses(frames, 0.01)), 100 * len(samples) / rate
    assert len(paused) == paused[-1] - paused[0] + 1
    assert start - 35 < paused[0] <= start and start + 297 <= paused[-1] < start + 335


@pytest.mark.parametrize("count", [1, 3, 500])
def test_constant_sound_still_gives_finite_features(count):
    assert np.isfinite(FrontEnd(8000, normalise="speech_mean_variance", dither=0)(np.zeros(80 * count, "f"))).all()


def test_times_are_mapped_back_over_each_pause():
    shortened = Shortened(np.zeros(0), joins=np.array([0.0, 1.0]), removed=np.array([5.0, 3.0]))
    starts, ends = shortened.original_times(np.array([0.0, 0.6, 1.1]), np.array([0.5, 1.1, 2.0]))
    assert starts == pytest.approx([5.0, 5.6, 9.1]) and ends == pytest.approx([5.5, 6.0, 10.0])


@pytest.mark.parametrize("level", LEVELS.values(), ids=LEVELS)
def test_a_format_1_model_skips_a_long_pause_and_keeps_the_recordings_times(level):
    verifier, voiceprint = Verifier(SAMPLE / "model"), Voiceprint.load(SAMPLE / "voiceprint")
    audio = read(SAMPLE / "test.flac")
    plain, paused = (verifier.verify(voiceprint, own, "5 4 9 6 1") for own in (audio, padded(audio, level, 5, 5)))
    assert paused.prompt_matched and paused.llr == pytest.approx(plain.llr, abs=0.4)
    assert [digit.end - 5 for digit in paused.digits] == pytest.approx([digit.end for digit in plain.digits], abs=0.1)


@pytest.mark.parametrize("level", LEVELS.values(), ids=LEVELS)
def test_pauses_in_enrolment_and_test_leave_stage_8s_scores_nearly_as_they_are(finished, level):
    verifier, data = Verifier(finished / "model"), finished / "data/eval"
    paths, texts, expected = audio_paths(data), table(data / "text"), scores(finished)
    model, enrolment = next(iter(table(data / "enroll").items()))

    def said(name, *seconds):
        return padded(read(paths[name]), level, *seconds), " ".join(texts[name])

    voiceprint = verifier.enroll([said(name, 5, 0) for name in enrolment], model[0])
    tests = [test for own, test in expected if own == model][:12]
    decisions = [verifier.verify(voiceprint, *said(test, *((5, 0), (0, 5))[n % 2])) for n, test in enumerate(tests)]
    plain = np.array([expected[model, test] for test in tests])
    assert np.abs([decision.llr for decision in decisions] - plain).mean() < 0.15 * np.std(list(expected.values()))
    assert max(digit.end - digit.start for decision in decisions for digit in decision.digits) < 1
