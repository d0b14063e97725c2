"""Cross-validation over speakers."""

import json

import numpy as np
import pytest
from helpers import TINY, audio_paths, results, rewrite, run, scores, table

from spkphon.corpora.corpus import Corpus, Utterance
from spkphon.corpora.protocol import complete_protocol
from spkphon.errors import SpkphonError
from spkphon.folders.aligner_dirs import read_aligner
from spkphon.folders.data_dirs import speaker_id
from spkphon.folders.given import Folder, Reads
from spkphon.formats.audio import Recording

SETS = "bkg", "dev", "eval"


def corpus_of(speakers, set_of=lambda _: ""):
    return Corpus(
        [
            Utterance(f"s{n}-{take}", f"s{n}", ("1", "2"), Recording(""), "", "", "mf"[n % 2], set=set_of(n))
            for n in range(speakers)
            for take in range(4)
        ]
    )


def folds_in(corpus):
    return {name: dict(map(str.split, corpus.listings.get(f"{name}/spk2fold", []))) for name in SETS}


@pytest.mark.parametrize(
    ("speakers", "asked", "count"), [(5, None, 0), (6, None, 3), (25, None, 4), (25, 0, 0), (25, 7, 7), (80, None, 0)]
)
def test_generated_folds_test_everyone_among_strangers_to_the_other_folds(speakers, asked, count):
    complete_protocol(corpus := corpus_of(speakers), 0, asked)
    fold_of = {speaker: fold for own in folds_in(corpus).values() for speaker, fold in own.items()}
    assert len(set(fold_of.values())) == count and len(fold_of) == (speakers if count else 0)
    trials = [row for own in corpus.lists.values() for row in own.trials.select("model", "test", "target").rows()]
    assert all(fold_of.get(model) == fold_of.get(test.split("-")[0]) for model, test, _ in trials)
    assert len({model for model, _, target in trials if target}) == speakers
    alike = [model for model, test, target in trials if not target and int(model[1:]) % 2 == int(test[1:-2]) % 2]
    assert alike or not count, "a threshold needs impostors of the same gender"


def test_a_corpus_with_its_own_sets_has_folds_only_on_request_and_keeps_eval_out():
    def given():
        return corpus_of(24, lambda n: "bkg" if n < 12 else "dev" if n < 18 else "eval")

    complete_protocol(corpus := given(), 0)
    assert not corpus.listings
    before = corpus.lists["eval"].trials
    complete_protocol(corpus, 0, 3)
    assert [sorted(set(own.values())) for own in folds_in(corpus).values()] == [["1", "2"], ["3"], []]
    assert corpus.lists["eval"].trials.equals(before) and "between speakers of two folds" in " ".join(corpus.notes)
    with pytest.raises(SpkphonError, match="cannot make 12 folds"):
        complete_protocol(given(), 0, 12)


def test_a_small_table_is_scored_by_models_that_never_heard_its_speakers(finished, tmp_path):
    rows = ["path,speaker,text,session"]
    for data in finished / "data/bkg", finished / "data/dev":
        texts = table(data / "text")
        paths = {key: path for key, path in audio_paths(data).items() if key[5:7] < "04"}
        rows += [f"{path},{key[:4]},{''.join(texts[key])},{key[5:7]}" for key, path in paths.items()]
    (tmp_path / "list.csv").write_text("\n".join(rows))
    options = "--config", TINY, "--corpus", tmp_path / "list.csv", "--exp", (folder := tmp_path / "exp")
    said = run(*options).said
    assert "default threshold" in said and "the folds" in said and "(training speakers)" not in said

    fold_of = {
        speaker: fold for name in SETS for speaker, (fold,) in table(folder / "data" / name / "spk2fold").items()
    }
    assert len(fold_of) == 12 and {model for name in SETS for model, _ in scores(folder, name=name)} == set(fold_of)
    for fold, place in {"": "", "1": "fold1", "4": "fold4"}.items():
        others = [speaker for speaker in fold_of if fold_of[speaker] != fold]
        heard = read_aligner(Folder.at(folder / "aligner" / place, Reads("", "*"))).speakers
        assert set(heard) == set(map(speaker_id, others))
    figures = results(folder)
    assert int(figures["paper", "pooled", "all"]["targets"]) == sum(
        int(figures["paper", name, "all"]["targets"]) for name in SETS
    )
    assert json.loads((folder / "model/model.json").read_text())["calibrated"]

    # Eval is fold 4, so wrong labels there may move every model but that fold's.
    before = {name: scores(folder, name=name) for name in SETS}
    digits = folder / "digits/eval/utt2spk"
    rewrite(digits, lambda lines: (f"{line.split()[0]} {lines[0].split()[1]}" for line in lines))
    raw = set(folder.glob("store/make_cohort-*/cohort.npz"))
    run(*options, "--stage", 4)
    contents = [{path.read_bytes() for path in paths} for paths in (raw, folder.glob("store/make_cohort-*/cohort.npz"))]
    assert (len(contents[0]), len(contents[1])) == (5, 9), "all but fold 4's models change"
    assert scores(folder, name="dev") != before["dev"]
    assert np.corrcoef(list(scores(folder).values()), list(before["eval"].values()))[0, 1] > 0.999999
