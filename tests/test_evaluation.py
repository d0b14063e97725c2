import json

import numpy as np
import pytest
from helpers import spkphon
from llreval import cllr as their_cllr
from llreval.pav_rocch import PAV, ROCCH
from scipy.special import logit

from spkphon.arrays import seeded
from spkphon.errors import SpkphonError
from spkphon.evaluation.bootstrap import Resampler, interval, paired_test
from spkphon.evaluation.metrics import PRIORS, actual_costs, cllr, detection, min_cllr, threshold_at
from spkphon.formats.trials import read_scored_trials


@pytest.mark.parametrize("seed", range(12))
def test_metrics_equal_llreval(seed):
    rng = seeded(seed)
    target = rng.random(int(rng.integers(50, 3000))) < 0.2
    scores = rng.normal(rng.uniform(0, 4) * target).round(seed % 3)  # rounding makes ties
    pav = PAV(scores, target.astype(int))
    ours, hull = detection(scores, target), ROCCH(pav)
    assert ours["eer"] == pytest.approx(100 * hull.EER(), abs=1e-3)
    for name, prior in PRIORS.items():
        assert ours[f"min_{name}"] == pytest.approx(hull.Bayes_error_rate(logit(prior)) / prior, abs=1e-6)
    assert cllr(scores, target) == pytest.approx(their_cllr.cllr(scores[target], scores[~target]))
    assert min_cllr(scores, target) == pytest.approx(their_cllr.min_cllr(pav), abs=1e-6)


def test_closed_forms():
    target = np.array([True, True, False, False])
    assert detection(np.array([3, 2, 1, 0.0]), target) == {"eer": 0, "min_dcf08": 0, "min_dcf10": 0}
    assert detection(np.zeros(4), target) == pytest.approx({"eer": 50, "min_dcf08": 1, "min_dcf10": 1})
    assert actual_costs(np.array([8, 3, 2.5, 0]), target) == pytest.approx({"act_dcf08": 4.95, "act_dcf10": 0.5})


def test_thresholds_hold_their_rate_or_are_refused():
    scores = np.arange(1000.0)
    assert np.mean(scores >= threshold_at(0.01, scores)) == 0.01
    with pytest.raises(SpkphonError, match="needs 10,000 nontarget"):
        threshold_at(0.001, scores)


def test_the_bootstrap_equals_resampling_trials_by_speaker():
    model, test = np.divmod(np.arange(8 * 8 * 3) // 3, 8)
    target = model == test
    scores = seeded(0).normal(1.5 * target)
    resampler = Resampler(model, test, target, 100)
    replicates = resampler.replicates(scores)
    for number, draw in enumerate(resampler._draws.T[:10]):
        times = np.where(target, draw[model], draw[model] * draw[test])
        expected = detection(np.repeat(scores, times), np.repeat(target, times))
        assert {name: values[number] for name, values in replicates.items()} == pytest.approx(expected)
    low, high = interval(replicates["eer"])
    assert low < detection(scores, target)["eer"] < high
    assert paired_test(replicates["eer"], replicates["eer"]).p_value == 1
    assert paired_test(resampler.replicates(scores + 5 * target)["eer"], replicates["eer"]).p_value < 0.05


TRIALS = "a u1 target\na u2 nontarget\nb u1 nontarget\nb u2 target\n"
SCORES = "a u1 2\na u2 -1e-1\nb u1 1.5\nb u2 1\n"


def files(folder, scores=SCORES, trials=TRIALS):
    (folder / "scores").write_bytes(scores.encode())
    (folder / "trials").write_bytes(trials.encode())
    return folder / "scores", folder / "trials"


def test_the_eval_command(tmp_path):
    figures = json.loads(spkphon("eval", *files(tmp_path), "--json").stdout)
    assert figures == {"eer": 25, "min_dcf08": 0.5, "min_dcf10": 0.5, "targets": 2, "nontargets": 2}
    assert "warning: 1 repeated trial" in spkphon("eval", *files(tmp_path, SCORES + "a u1 2\n")).stderr
    assert "only target" in spkphon("eval", *files(tmp_path, trials="a u1 target\n"), status=2).said


@pytest.mark.parametrize(
    "retype",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n").strip(),
        lambda text: text.replace(" ", "\t").replace("target", "TARGET"),
        lambda text: text.replace(" ", "   ").replace("\n", " \n\n "),
        lambda text: "model,test,value\n" + text.replace(" ", ","),
        lambda text: "My list of 2026\n\n" + text.replace(" ", ";"),
        lambda text: "".join(reversed(text.splitlines(True))),
    ],
)
def test_lists_as_people_save_them(tmp_path, retype):
    for pair in (retype(SCORES), TRIALS), (SCORES, retype(TRIALS)):
        scores, target, _ = read_scored_trials(*files(tmp_path, *pair))
        assert sorted(zip(scores, target)) == [(-0.1, False), (1, True), (1.5, False), (2, True)]


@pytest.mark.parametrize(
    ("scores", "trials", "message"),
    [
        (SCORES[:-7], TRIALS, "trials:4: 'b u2' has no score"),
        (SCORES + "a u1 3\n", TRIALS, "scores:5: 'a u1' is repeated"),
        (SCORES.replace("1.5", "nan"), TRIALS, "scores:3: the score is nan"),
        (SCORES.replace("1.5", "-inf"), TRIALS, "scores:3: the score is -inf"),
        (SCORES.replace("1.5", "1,5"), TRIALS, "scores:3: cannot read"),
        (SCORES.replace("1.5", "1.5 7"), TRIALS, "scores:3: cannot read"),
        (SCORES, TRIALS.replace("target", "targt", 1), "trials:1: cannot read"),
        ("", TRIALS, "holds no trials"),
    ],
)
def test_bad_lists_never_give_a_number(tmp_path, scores, trials, message):
    with pytest.raises(SpkphonError, match=message):
        read_scored_trials(*files(tmp_path, scores, trials))
