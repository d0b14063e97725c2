"""The verifier as a small team uses it, on synthetic voices. utils/benchmark_verifier.py does the same on real ones."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from helpers import TINY, run, sets, spkphon

from spkphon.arrays import seeded
from spkphon.corpora.acoustics import room_response, through_channel, with_noise
from spkphon.corpora.options import CorpusSettings
from spkphon.corpora.synthesiser import RATE, Voice, speak
from spkphon.errors import SpkphonError
from spkphon.formats.audio import resampled, write_audio
from spkphon.verifier import Verifier, read_voiceprints
from spkphon.verifier.bundle import Bundle

DIGITS = list("0123456789")


class Place:
    """People who speak in one room, into one microphone."""

    def __init__(self, name, people, microphone_db, words=DIGITS):
        self.name, self.microphone_db, self.words = name, microphone_db, words
        self.room = room_response(RATE, 0.15, 12, seeded(name))
        self.voices = {f"{name}{n}": Voice.typical(False).varied(1, seeded(name, n)) for n in range(people)}

    def say(self, person, take):
        """Takes 2k and 2k + 1 hold every word between them."""
        words, rng = seeded(person, take // 2).permutation(self.words)[take % 2 :: 2].tolist(), seeded(person, take, 1)
        samples = speak(words, self.voices[person].varied(0.1, rng), rng)[0]
        samples = with_noise(through_channel(samples, self.room, self.microphone_db, seeded(self.name)), 30, rng)
        return (np.rint(samples * (1500 / samples.std())).astype(np.int16), RATE), "".join(words)

    def table(self, folder, people, takes):
        lines = ["path,speaker,text"]
        for person, take in ((person, take) for person in people for take in range(takes)):
            (samples, _), text = self.say(person, take)
            write_audio(folder / f"{person}-{take}.wav", samples, RATE)
            lines.append(f"{person}-{take}.wav,{person},{' '.join(text)}")
        (folder / "list.csv").write_text("\n".join(lines) + "\n")
        return folder / "list.csv"

    def enrol(self, verifier, person):
        return verifier.enroll([self.say(person, take) for take in range(4)])

    def errors(self, verifier, people):
        """The shares of owners rejected and of impostors accepted, on recordings that trained nothing."""
        voiceprints = {person: self.enrol(verifier, person) for person in people}
        owners, impostors = [], []
        for place, person in enumerate(people):
            for test in (self.say(person, take) for take in (20, 21)):
                owners.append(verifier.verify(voiceprints[person], *test).accepted)
                impostors += [verifier.verify(voiceprints[people[place - k]], *test).accepted for k in (1, 2, 3)]
        return 1 - np.mean(owners), np.mean(impostors)


OFFICE = Place("office", 16, 3)
TEAM, OUTSIDERS = list(OFFICE.voices)[:12], list(OFFICE.voices)[12:]
HALL = Place("hall", 18, 12)


@pytest.fixture(scope="module")
def experiment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("team")
    supervectors = sets("ubm.per_digit=true", "ubm.components=4", "extractor.kind=supervector", "backend.kind=nap")
    run("--config", TINY, "--corpus", OFFICE.table(folder, TEAM, 8), "--exp", folder / "exp", *supervectors)
    return folder / "exp"


@pytest.fixture(scope="module")
def verifier(experiment):
    return Verifier(experiment / "model")


def test_a_team_that_trained_the_model_and_fills_its_cohort_is_let_in(experiment, verifier):
    rejected, accepted = OFFICE.errors(verifier, TEAM)
    assert rejected <= 0.1 and accepted <= 0.03
    assert len(Bundle.load(experiment / "model").profile.speakers) == len(TEAM)  # whichever set each was put in


def test_identify_names_members_and_no_outsider(experiment, verifier, tmp_path):
    for person in TEAM:
        OFFICE.enrol(verifier, person).save(tmp_path / f"{person}.voiceprint")
    (tmp_path / "notes.txt").write_text("not a voiceprint")
    OFFICE.enrol(verifier, OUTSIDERS[0]).save(tmp_path / "left.voiceprint.revoked")
    voiceprints, others = read_voiceprints(tmp_path)
    assert others == [tmp_path / "left.voiceprint.revoked", tmp_path / "notes.txt"]
    found = {person: verifier.identify(voiceprints, *OFFICE.say(person, 20)) for person in OFFICE.voices}
    assert sum(found[person].speaker == person for person in TEAM) >= 10
    assert all(found[person].speaker in (person, None) for person in OFFICE.voices)
    assert all(bool(own) == (own.speaker is not None) for own in found.values())
    alone = verifier.verify(voiceprints[TEAM[0]], *OFFICE.say(TEAM[0], 20))
    assert found[TEAM[0]].llrs[TEAM[0]] == pytest.approx(alone.llr, abs=1e-3)
    assert found[TEAM[0]].threshold > alone.threshold

    (samples, _), prompt = OFFICE.say(OUTSIDERS[0], 20)
    write_audio(test := tmp_path / "elsewhere/test.wav", samples, RATE)
    said = spkphon("identify", experiment / "model", tmp_path, test, prompt, status=1)
    assert said.stdout.startswith("nobody") and "notes.txt" in said.stderr
    with pytest.raises(SpkphonError, match="'stale' was made with another model"):
        verifier.identify(voiceprints | {"stale": replace(voiceprints[TEAM[0]], model_id="x")}, test, prompt)


def test_a_decision_is_true_only_if_accepted_and_names_clipping(verifier):
    voiceprint, ((samples, _), prompt) = OFFICE.enrol(verifier, TEAM[0]), OFFICE.say(TEAM[0], 20)
    assert verifier.verify(voiceprint, (samples, RATE), prompt, threshold=-99)
    rejection = verifier.verify(voiceprint, (samples, RATE), prompt, threshold=99)
    assert not rejection and "clipped" not in rejection.reason
    assert "clipped" in verifier.verify(voiceprint, ((samples / 2500).clip(-1, 1), RATE), prompt, threshold=99).reason


def test_arguments_of_the_wrong_type_get_short_messages(verifier):
    voiceprint, (audio, prompt) = OFFICE.enrol(verifier, TEAM[0]), OFFICE.say(TEAM[0], 20)
    for arguments in (voiceprint, audio, 5683), ("me.vp", audio, prompt), (voiceprint, audio[0].tobytes(), prompt):
        with pytest.raises(SpkphonError, match=r"^.{,100}$"):
            verifier.verify(*arguments)


def test_enrolment_refuses_a_text_that_lost_its_leading_zero(verifier):
    audio, text = next(said for take in range(20, 99) if (said := OFFICE.say(TEAM[0], take))[1][0] == "0")
    with pytest.raises(SpkphonError, match=r"'0 .* was heard"):
        verifier.enroll([(audio, text[1:])])


@pytest.mark.parametrize("rate", [8000, RATE])
def test_narrow_band_audio_is_named_even_if_upsampled(verifier, rate):
    def narrowed(take):
        (samples, _), prompt = OFFICE.say(TEAM[0], take)
        return (resampled(resampled(samples, RATE, 8000), 8000, rate), rate), prompt

    assert "narrow-band" in verifier.verify(OFFICE.enrol(verifier, TEAM[0]), *narrowed(20), threshold=99).reason
    with pytest.raises(SpkphonError, match="narrow-band"):
        verifier.enroll([narrowed(0), narrowed(1)])


def test_another_place_is_refused_until_the_model_is_adapted(experiment, verifier, tmp_path):
    dozen, others = list(HALL.voices)[:12], list(HALL.voices)[12:]
    for person in others:
        with pytest.raises(SpkphonError, match="spkphon adapt"):
            HALL.enrol(verifier, person)
    table = HALL.table(tmp_path, dozen, 5)
    assert (
        "both read and written"
        in spkphon("adapt", experiment / "model", table, experiment / "model", "--force", status=2).said
    )
    verifier.adapt(table, tmp_path / "adapted")
    rejected, accepted = HALL.errors(Verifier(tmp_path / "adapted"), others)
    assert rejected <= 0.17 and accepted <= 0.03

    table.write_text("\n".join(table.read_text().splitlines()[:26]))
    with pytest.raises(SpkphonError, match="holds 5 speakers"):
        verifier.adapt(table, tmp_path / "too few")


def test_adapt_and_score_leave_out_bad_recordings_if_asked(verifier, tmp_path):
    table = HALL.table(tmp_path, list(HALL.voices)[:8], 4)
    intact = verifier.score(table).trials
    missing, broken = sorted(tmp_path.rglob("*.wav"))[:5:4]
    missing.unlink()
    broken.write_text("not audio")
    with pytest.raises(SpkphonError, match="leave_out"):
        verifier.score(table)
    settings = CorpusSettings(leave_out=["missing", "broken"])
    scored = verifier.score(table, settings=settings)
    assert scored.trials.drop("score").equals(intact.drop("score"))
    assert all(any(path.name in warning for warning in scored.warnings) for path in (missing, broken))
    warnings = " ".join(verifier.adapt(table, tmp_path / "adapted", settings=settings))
    assert "(missing)" in warnings and "(broken)" in warnings


def test_words_that_adaptation_never_heard_are_checked_but_not_scored(verifier, tmp_path):
    people = list(HALL.voices)
    table = Place("hall", 18, 12, DIGITS[:8]).table(tmp_path, people[:8], 4)
    assert "say 8 9" in verifier.adapt(table, tmp_path / "adapted")[0]
    adapted = Verifier(tmp_path / "adapted")
    assert set(adapted.random_prompt(20).split()) == set(DIGITS[:8])
    voiceprint = HALL.enrol(adapted, people[-1])
    digits = [digit for take in (20, 21) for digit in adapted.verify(voiceprint, *HALL.say(people[-1], take)).digits]
    unscored = Place("hall", 18, 12, ["8", "9"] * 3).say(people[-1], 20)
    assert adapted.verify(voiceprint, *unscored).reason == "none of the prompt's digits is enrolled"
    assert {digit.word for digit in digits if digit.score is None} == {"8", "9"}


def test_adding_to_a_voiceprint_equals_enrolling_at_once(verifier):
    first = verifier.enroll([OFFICE.say(OUTSIDERS[0], 0)])
    grown = verifier.enroll([OFFICE.say(OUTSIDERS[0], take) for take in (1, 2, 3)], add_to=first)
    whole, test = OFFICE.enrol(verifier, OUTSIDERS[0]), OFFICE.say(OUTSIDERS[0], 20)
    assert grown.takes == whole.takes != first.takes
    assert verifier.verify(grown, *test).llr == pytest.approx(verifier.verify(whole, *test).llr, abs=1e-3)


def test_score_takes_a_table_and_drops_no_trial(verifier, tmp_path):
    table = OFFICE.table(tmp_path, OUTSIDERS[:2], 5)
    one, other = OUTSIDERS[:2]
    write_audio(tmp_path / f"{other}-4.wav", np.zeros(RATE), RATE)
    pairs = [(one, f"{one}-{one}-4"), (other, f"{one}-{one}-4"), (one, f"{other}-{other}-4"), (one, f"{one}-{one}-4")]
    (trials := tmp_path / "pairs").write_text("".join(f"{model} {test}\n" for model, test in pairs))
    scored = verifier.score(table, trials)
    assert scored.trials.select("model", "test").rows() == pairs
    expected = [verifier.verify(OFFICE.enrol(verifier, name), *OFFICE.say(one, 4)).llr for name in (one, other)]
    assert scored.trials["score"].to_list() == pytest.approx([*expected, -1000, expected[0]], abs=1e-3)
    assert any("silent" in warning for warning in scored.warnings)
    assert set(verifier.score(table).trials["target"]) == {True, False}

    trials.write_text(f"{one} absent\nnobody {pairs[0][1]}\n")
    with pytest.raises(SpkphonError, match=r"(?s)pairs:2: 'nobody' is no model.*pairs:1: 'absent' is no utterance"):
        verifier.score(table, trials)


def test_a_voiceprint_of_a_replaced_model_leads_to_it(experiment, verifier, finished, tmp_path):
    kept = shutil.copytree(experiment / "model", tmp_path / "earlier_models/2026-01-01-abc")
    present = Verifier(shutil.copytree(finished / "model", tmp_path / "model"))
    with pytest.raises(SpkphonError, match=f"kept in {kept}"):
        present.verify(OFFICE.enrol(verifier, TEAM[0]), *OFFICE.say(TEAM[0], 20))


def test_the_demo_model_says_that_it_is_synthetic(finished, verifier):
    assert json.loads((finished / "model/model.json").read_text())["synthetic"] and not verifier.synthetic
    with pytest.raises(SpkphonError, match="synthetic speech"):
        Place("cave", 1, 25).enrol(Verifier(finished / "model"), "cave0")
