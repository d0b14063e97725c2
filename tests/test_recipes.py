"""The shipped configs, whole, on a small synthetic corpus, each with its primary system through the verifier."""

import numpy as np
import pytest
from helpers import audio_paths, results, run, scores, sets, table

from spkphon.config.load import load_config
from spkphon.verifier import Verifier, Voiceprint

SMALL = "aligner.gaussians=200", "report.replicates=100"


def assert_verifier_agrees(folder, system, scratch):
    verifier, expected = Verifier(folder / "model"), scores(folder, system)
    texts, enroll = table(folder / "data/eval/text"), table(folder / "data/eval/enroll")
    paths = audio_paths(folder / "data/eval")
    for model, test in list(expected)[:: len(expected) // 3]:
        verifier.enroll([(paths[u], " ".join(texts[u])) for u in enroll[model]], model[0]).save(
            scratch / "print", overwrite=True
        )
        decision = verifier.verify(Voiceprint.load(scratch / "print"), paths[test], " ".join(texts[test]), threshold=0)
        assert decision.llr == pytest.approx(expected[model, test], abs=2e-3)


def whole_run(config, demo, folder, *assignments):
    options = ["--config", config, "--corpus", demo, "--exp", folder, *sets(*SMALL, *assignments)]
    run(*options)
    loaded, found = load_config(config), results(folder)
    for system in loaded.systems:
        assert np.min(list(scores(folder, system).values())) > -1000
        assert float(found[system, "eval", "all"]["eer"]) < 40, system
    assert_verifier_agrees(folder, loaded.primary, folder)
    return options, (folder / "report/results.md").read_text()


def assert_other_primaries_agree(options, folder, systems):
    for system in systems:
        run(*options, "--stop-stage", 8, "--set", f"primary={system}")
        newest = max((folder / "variants").iterdir(), key=lambda path: path.stat().st_mtime)
        assert_verifier_agrees(newest, system, folder)


def test_rsr2015(demo, tmp_path):
    smaller = (
        "ubm.components=16",
        "extractor.rank=30",
        "extractor.iterations=3",
        "systems.per-digit.extractor.rank=10",
        "systems.seg-dnn.extractor.rank=20",
        "systems.seg-dnn.extractor.senone_layers=32",
    )
    options, page = whole_run("conf/rsr2015.yaml", demo, tmp_path, *smaller)
    assert all(f"### Table {number}:" in page for number in range(1, 10))
    assert "| quoted | 2.48/3.71 | 0.131/0.198 | 0.472/0.586 | synthetic speech, other settings |" in page
    assert "| eval | seg-dnn | Seg.DNN, after Yan" in page and "| quoted | 2.47/3.44 |" in page
    assert "This corpus is not RSR2015" in page
    assert "ubm.components=16" in page and "cohort's gender" in page
    assert (tmp_path / "report/figure3.png").exists() and (tmp_path / "report/figure4.png").exists()
    assert [path.name for path in (tmp_path / "scores/t8-phon-plda").iterdir()] == ["eval.scores"]
    made = [path.name.split("-")[0] for path in (tmp_path / "store").iterdir()]
    # The three extractors of kind frames only hold their UBMs.
    assert [made.count(step) for step in ("make_features", "train_aligner", "train_ubm")] == [3, 2, 6]
    assert made.count("train_extractor") == 9 + 3
    assert_other_primaries_agree(options, tmp_path, ["hilam", "t8-phon-plda", "jfa-jdb", "seg-dnn"])


def test_novoselov2014(demo, tmp_path):
    smaller = "backend.nap=5", "backend.impostors=60", "systems.state-jfa-zt.extractor.rank=30"
    options, page = whole_run("conf/novoselov2014.yaml", demo, tmp_path, *smaller)
    assert all(f"### Table {number}:" in page for number in range(1, 5))
    assert (
        page.count("(derived)") == 4 * 6
        and "DTW from speaker" in page
        and "| quoted | 2.80 | 2.95 | 8.00 | 8.35 |" in page
    )
    assert_other_primaries_agree(options, tmp_path, ["gmm-map-s", "hmm-map-zt"])


def test_best(demo, tmp_path):
    smaller = "ubm.components=16", "extractor.rank=30", "systems.maghsoodi.extractor.rank=30"
    parts = load_config("conf/best.yaml").parts("best")
    fewer_copies = [f"systems.{part}.training.most_copied_digits=150" for part in parts]
    whole_run("conf/best.yaml", demo, tmp_path, *smaller, *fewer_copies, "systems.plp.backend.nap=30")
    assert 5 * 100 < len(table(tmp_path / "systems/plp/digits/bkg-augmented/text")) < 5 * 200
    found = results(tmp_path)
    assert float(found["best", "pooled", "all"]["eer"]) < float(found["paper", "pooled", "all"]["eer"])
