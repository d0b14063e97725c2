import numpy as np
import pytest
from helpers import audio_paths, table

from spkphon.align.acoustic import Hearing
from spkphon.align.prompt_check import PromptCheck, fit_prompt_check, probe_prompts
from spkphon.formats import storage
from spkphon.takes import Cuts
from spkphon.verifier.bundle import Bundle
from spkphon.verifier.utterance import Recitation

REFUSED, WRONG = "Right prompts refused (%)", "One digit wrong, accepted (%)"


@pytest.fixture(scope="module")
def bundle(finished):
    return Bundle.load(finished / "model")


@pytest.fixture(scope="module")
def strings(finished):
    paths, texts = audio_paths(finished / "data/eval"), table(finished / "data/eval/text")
    return [(paths[name], words) for name, words in texts.items() if len(words) == 5][:25]


@pytest.fixture(scope="module")
def probes(bundle, strings):
    heard = [Recitation(path, " ".join(words), bundle) for path, words in strings]
    frontend = bundle.aligner.frontend
    return np.stack([probe_prompts(bundle.aligner, own.frames(frontend), own.words, own.name[-12:]) for own in heard])


def hearing(heard, mismatch):
    return Hearing(Cuts(*np.zeros((5, 5))), (0,) * heard, mismatch)


def test_one_digit_wrong_added_or_left_out_is_refused_and_the_right_prompt_is_not(bundle, strings):
    passed = []
    for number, (path, words) in enumerate(strings):
        before, (word, *after) = words[: number % 5], words[number % 5 :]
        other = str((int(word) + 1 + number % 9) % 10)
        prompts = words, [*before, other, *after], before + after, [*before, other, word, *after]
        passed.append([bundle.prompt_check.passes(Recitation(path, " ".join(own), bundle).hearing) for own in prompts])
    right, *slips = np.sum(passed, axis=0)
    assert right >= len(strings) - 1 and sum(slips) <= 0.08 * 3 * len(strings)


def test_bad_transcripts_cannot_open_the_check(probes):
    spoilt = np.tile(probes, (20, 1, 1))
    spoilt[::5, 0, 0] = 5000
    spoilt[1, 0, 0] = np.inf
    rates = fit_prompt_check(spoilt).rates(spoilt)
    assert rates[REFUSED] >= 20 and rates[WRONG] < 10


@pytest.mark.parametrize("scale", [0.4, 1, 3])
def test_limits_follow_the_models_scale(probes, scale):
    scaled = np.tile(probes, (40, 1, 1)) * [scale, 1]
    rates = fit_prompt_check(scaled).rates(scaled)
    assert rates[REFUSED] <= 4 and rates[WRONG] < 10


def test_no_recordings_or_one_word_prompts_give_a_check_that_can_be_stored(bundle, strings, tmp_path):
    frames = Recitation(strings[0][0], " ".join(strings[0][1]), bundle).frames(bundle.aligner.frontend)
    for probes in np.array([]), probe_prompts(bundle.aligner, frames[:60], (1,), "key")[None]:
        storage.save(tmp_path / "check.npz", fit_prompt_check(probes))
        check = storage.load(tmp_path / "check.npz")
        assert check.passes(hearing(5, 20)) and not check.passes(hearing(5, 300))


def test_each_slip_has_its_limit_and_format_1s_is_narrowed():
    check = PromptCheck(300, np.array([50, 100, 300]))
    assert [check.passes(hearing(heard, 80)) for heard in (4, 5, 6)] == [False, True, True]
    assert [check.passes(hearing(heard, 200)) for heard in (4, 5, 6)] == [False, False, True]
    assert not check.passes(Hearing(None, (), np.inf))
    assert PromptCheck(400).passes(hearing(5, 80)) and not PromptCheck(400).passes(hearing(5, 200))
    assert not PromptCheck(50).passes(hearing(5, 80))
