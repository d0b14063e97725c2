"""The mathematics behind the verifier's promises, each against what it must come to."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import REPO, spkphon, takes
from scipy.stats import norm

from spkphon.arrays import seeded
from spkphon.backend.calibration import FLOOR, train_calibration, uncalibrated
from spkphon.backend.cohort import Candidates, NormalisationSettings, with_cohort
from spkphon.backend.cosine import Cosine
from spkphon.backend.thresholds import default_threshold
from spkphon.backend.vectors import VectorScorer
from spkphon.errors import SpkphonError, exit_code
from spkphon.gmm.bank import Gmm
from spkphon.parts import load_plugin
from spkphon.sharding import in_series
from spkphon.tags import CLASS_OF_TAG
from spkphon.verifier import Verifier, Voiceprint
from spkphon.verifier.accent import moved
from spkphon.verifier.bundle import Bundle, assemble
from spkphon.verifier.familiarity import fit_profile

FORMAT_1 = REPO / "tests/stored/format1"


@pytest.mark.parametrize("per_digit", [False, True])
def test_a_cohort_speaker_is_scored_as_if_the_cohort_lacked_them(per_digit):
    rng = seeded("cohort")
    voices = rng.standard_normal((11, 200))

    def speech(speakers):
        utterances = np.repeat(np.arange(len(speakers)), 2)
        values = voices[np.array(speakers)[utterances]] + rng.standard_normal((len(utterances), 200))
        return takes(values, [0, 1] * len(speakers), utterances)

    speakers = np.repeat(np.arange(10), 4)
    cohort, tests = speech(speakers), speech([0, 1, 10])

    def scores(enrolment, skip, without=None):
        rows = np.flatnonzero(speakers != without)
        candidates = Candidates(cohort, speakers, np.full(40, ""), list(rows[::4, None]), rows[rows % 4 > 0])
        settings = NormalisationSettings(per_digit=per_digit, by_gender=False, skip_own_speaker=skip)
        bare = VectorScorer(np.zeros((2, 200), np.float32), [Cosine()])
        scorer = with_cohort(bare, candidates, "", settings, "equal", 2, print)
        return scorer.score(scorer.enrol([enrolment]), tests)[0]

    member, stranger = speech([0]), speech([10])
    assert scores(member, True) == pytest.approx(scores(member, False, without=0), abs=1e-4)
    assert scores(member, True)[0] > 1.5 * scores(member, False)[0]
    assert scores(stranger, True) == pytest.approx(scores(stranger, False), abs=1e-4)


@pytest.mark.parametrize(("impostors", "separation"), [(60, 12), (300, 12), (300, 3), (3000, 3)])
def test_the_default_threshold_keeps_its_promise_from_few_or_separable_trials(impostors, separation):
    target, rates = np.arange(impostors + 40) < 40, []
    for seed in range(20):
        scores = seeded("threshold", seed).standard_normal(len(target)) + separation * target
        calibration = train_calibration(scores[:, None], target)
        llrs = np.append(calibration(scores[:, None]), FLOOR)
        raw = (default_threshold(llrs, np.append(target, False)) - calibration.offset) / calibration.weights[0]
        rates.append((norm.sf(raw), norm.cdf(raw - separation)))
    accepted, rejected = np.array(rates).T
    assert accepted.mean() < 0.012 and accepted.max() < 0.03
    assert rejected.mean() < norm.cdf(norm.isf(0.005) - separation) + 0.001


def test_the_linear_map_also_moves_gaussians_that_got_no_frames():
    rng = seeded("map")
    means, matrix = 4 * rng.standard_normal((30, 1, 3)), np.eye(3) + 0.2 * rng.standard_normal((3, 3))
    gmm, wanted = Gmm(np.ones((30, 1)), means, np.ones((30, 1, 3))), means @ matrix + 1
    states = np.repeat(np.arange(20), 2000)
    frames = wanted[states, 0] + 2 * rng.standard_normal((len(states), 3))
    found = moved(gmm, gmm.accumulate(frames, states)[0])
    assert found.means == pytest.approx(wanted, abs=0.2) and found.variances == pytest.approx(
        4 * gmm.variances, rel=0.05
    )


def test_only_what_is_strange_in_both_recordings_raises_the_threshold():
    rng = seeded("profile")

    def speaker(offset=0.0):
        traits = 3 * rng.standard_normal(19) + offset + 2 * rng.standard_normal((4, 19))
        return np.column_stack([np.full(4, 5), traits])

    own = [speaker() for _ in range(40)]
    profile = fit_profile(np.concatenate(own), np.zeros(160, bool), np.repeat(np.arange(40), 4))
    assert not any(profile.is_foreign(speaker()) for _ in range(100)) and profile.is_foreign(speaker(14))
    assert profile.doubt(own[0], speaker(14)[:1]) == 0 and profile.doubt(speaker(9), speaker(9)[:1]) > 2


def test_a_models_id_is_what_goes_into_voiceprints(tmp_path):
    old = Bundle.load(FORMAT_1 / "model")

    def assembled(parts, calibration, llrs):
        shared = {name: getattr(old, name) for name in ("vocabulary", "synthetic", "aligner", "prompt_check")}
        held_out = {"held_out_llrs": llrs, "held_out_target": llrs > 0}
        return assemble(**shared, **held_out, parts=parts, calibration=calibration, recordings=[], mapper=in_series)

    first = assembled(old.parts, old.calibration, np.arange(-50.0, 5))
    first.save(tmp_path)
    assert assembled(Bundle.load(tmp_path).parts, uncalibrated(len(old.parts)), np.arange(-9.0, 5)).id == first.id
    changed = [replace(old.parts[0], weighting="duration"), *old.parts[1:]]
    assert assembled(changed, old.calibration, np.arange(-50.0, 5)).id != first.id


def test_a_model_with_a_plug_ins_part_opens_only_if_the_user_names_the_file(tmp_path):
    (plugin := tmp_path / "mine.py").write_text(
        "from dataclasses import dataclass\nfrom spkphon.tags import stored\n"
        "@stored('my_check')\n@dataclass\nclass MyCheck:\n    limit: int\n"
    )
    load_plugin(plugin)
    replace(Bundle.load(FORMAT_1 / "model"), prompt_check=CLASS_OF_TAG["my_check"](1)).save(tmp_path)
    assert "--plugin FILE" in spkphon("prompt", tmp_path, status=2).said
    assert len(spkphon("prompt", tmp_path, "--plugin", plugin).stdout.split()) == 5


def test_a_format_1_voiceprint_cannot_be_added_to():
    with pytest.raises(SpkphonError, match=r"format 1.*Enrol again"):
        Verifier(FORMAT_1 / "model").enroll(
            [(FORMAT_1 / "test.flac", "54961")], add_to=Voiceprint.load(FORMAT_1 / "voiceprint")
        )


def test_changed_bytes_in_a_voiceprint_give_a_plain_error_or_change_nothing(tmp_path):
    data, whole, refused = (FORMAT_1 / "voiceprint").read_bytes(), Voiceprint.load(FORMAT_1 / "voiceprint"), 0
    for seed in range(150):
        rng, changed = seeded("damage", seed), bytearray(data)
        for place in rng.integers(-600, 200, 3):  # the headers lie at the two ends
            changed[place] = rng.integers(256)
        (tmp_path / "damaged").write_bytes(changed)
        try:
            assert repr(Voiceprint.load(tmp_path / "damaged")) == repr(whole)
        except SpkphonError:
            refused += 1
    assert refused > 75


def test_an_unforeseen_exception_is_no_rejection(capsys):
    assert exit_code(lambda: 1 // 0) == 2
    assert capsys.readouterr().err.startswith("error: unexpected ZeroDivisionError")
