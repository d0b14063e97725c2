"""Kaldi reads what the steps write, and the steps read what Kaldi writes."""

import os
import shutil
import subprocess
from pathlib import Path

import kaldiio
import numpy as np
import pytest
from helpers import ENVIRONMENT, TINY, audio_paths, made, results, run, scores, script, table, takes

from spkphon.folders.backend_dirs import read_backend
from spkphon.folders.digit_dirs import read_digits
from spkphon.folders.given import Folder, Reads
from spkphon.folders.ubm_dirs import read_ubm
from spkphon.formats.archives import archived, write_archive
from spkphon.formats.audio import Recording, write_audio


def opened(path):
    return Folder.at(path, Reads("", "*"))


@pytest.fixture
def with_kaldi(kaldi):
    return ENVIRONMENT | {"PATH": f"{os.environ['PATH']}{os.pathsep}{Path(kaldi('copy-feats')).parent}"}


@pytest.fixture
def shell(with_kaldi, tmp_path):
    """Runs a pipeline of Kaldi's programs in a scratch folder, with files as variables."""

    def call(command, **files):
        variables = with_kaldi | {name: str(path) for name, path in files.items()}
        done = subprocess.run(
            ["bash", "-eo", "pipefail", "-c", command], cwd=tmp_path, env=variables, capture_output=True
        )
        assert done.returncode == 0, done.stderr.decode()[-2000:]

    return call


def test_kaldi_reads_our_features_and_gets_our_likelihoods_from_our_ubm(finished, shell, tmp_path):
    ubm, digits = finished / "systems/paper/ubm", finished / "digits/dev"
    shell('copy-feats "scp:$scp" ark:whole.ark', scp=finished / "data/dev/feats.scp")
    assert list(dict(kaldiio.load_ark(f"{tmp_path}/whole.ark"))) == list(table(finished / "data/dev/text"))
    shell(
        'gmm-global-get-frame-likes "$ubm" "scp:$scp" ark:likes.ark', ubm=ubm / "final.dubm", scp=digits / "feats.scp"
    )
    theirs = np.concatenate([likes for _, likes in kaldiio.load_ark(f"{tmp_path}/likes.ark")])
    ours = read_ubm(opened(ubm), 0)[0].gmm.log_likelihoods(read_digits([opened(digits)]).takes()().values)
    np.testing.assert_allclose(ours[:, 0], theirs, atol=1e-2)


def test_kaldis_plda_scoring_gives_our_digit_scores(finished, shell, tmp_path):
    system = finished / "systems/paper"
    digits = read_digits([opened(system / "vectors/eval")])
    takes, keys, words = digits.takes(), digits.entries.keys, digits.cuts.word
    enrolled, tests = np.flatnonzero(digits.cuts.utterance < 3), np.arange(100, 400)
    scorer = read_backend(opened(system / "backend")).scorers[""]
    ours = scorer.score(scorer.enrol([takes[enrolled]()]), takes[tests]())[0]

    by_word = (f"word{word} {' '.join(keys[enrolled[words[enrolled] == word]])}\n" for word in range(10))
    (tmp_path / "model2digits").write_text("".join(by_word))
    (tmp_path / "trials").write_text("".join(f"word{words[test]} {keys[test]}\n" for test in tests))
    shell(
        """ivector-subtract-global-mean "$backend/mean.vec" "scp:$scp" ark:- |
             ivector-normalize-length --scaleup=false ark:- ark:unit.ark
           ivector-mean ark:model2digits ark:unit.ark ark:- | ivector-normalize-length --scaleup=false ark:- ark:m.ark
           ivector-plda-scoring --normalize-length=false "$backend/plda" ark:m.ark ark:unit.ark trials scores""",
        backend=system / "backend",
        scp=system / "vectors/eval/ivector.scp",
    )
    theirs = [float(line.split()[2]) for line in (tmp_path / "scores").read_text().splitlines()]
    np.testing.assert_allclose(ours, theirs, atol=2e-3)


def test_models_that_kaldi_wrote_take_the_place_of_ours(again, finished, shell):
    folder, options = again
    shell(
        'ivector-copy-plda --binary=false "$plda" text && cp text "$plda"', plda=folder / "systems/paper/backend/plda"
    )
    assert "scores/paper" in made(run(*options, "--stage", 8))
    assert scores(folder) == pytest.approx(scores(finished), abs=0.01)
    (folder / "systems/paper/backend/plda").unlink()
    files = {"scp": folder / "digits/bkg/feats.scp", "ubm": folder / "systems/paper/ubm/final.dubm"}
    shell('gmm-global-init-from-feats --num-gauss=8 --num-iters=4 --num-frames=9000 "scp:$scp" "$ubm"', **files)
    assert made(run(*options, "--stage", 5))[0] == "systems/paper/extractor"
    with np.load(folder / "systems/paper/extractor/extractor.npz") as arrays:
        assert arrays["extractor.subspaces.0.matrix"].shape == (8, 60, 30)


def test_the_hybrid_script(finished, with_kaldi, tmp_path):
    corpus = tmp_path / "wavs"  # Kaldi would start a Python for each SPHERE file
    for name in "bkg", "dev", "eval":
        shutil.copytree(finished / "data" / name, corpus / name, ignore=shutil.ignore_patterns("feats.scp"))
        paths = audio_paths(corpus / name)
        for key, path in paths.items():
            write_audio(corpus / f"{key}.wav", *Recording(path).read(8000))
        (corpus / name / "wav.scp").write_text("".join(f"{key} {key}.wav\n" for key in paths))
    folder = tmp_path / "a hybrid"
    done = script("local/run_hybrid.sh", corpus, folder, "--config", TINY, env=with_kaldi)
    assert "Using your own data/eval/feats.scp" in done.said and "No model is made" in done.said
    assert "kaldi_features_eval" in (folder / "digits/eval/feats.scp").read_text()
    assert float(results(folder)["paper", "pooled", "all"]["eer"]) < 25 and not (folder / "model").exists()
    run("--config", TINY, "--corpus", corpus, "--exp", folder, "--stop-stage", 1, "--set", "backend.kind=lda")
    assert "kaldi_features_eval" in (folder / "variants/tiny+backend.kind=lda/data/eval/feats.scp").read_text()


def test_kaldi_reads_compressed_features_as_we_do(shell, tmp_path):
    frames = np.random.default_rng(0).normal(0, 30, (50, 7)).astype(np.float32)
    ((_, place),) = write_archive(tmp_path / "small.ark", [("one", frames)], compress=True)
    shell("copy-feats ark:small.ark ark:plain.ark")
    theirs = dict(kaldiio.load_ark(f"{tmp_path}/plain.ark"))["one"]
    assert theirs == pytest.approx(frames, abs=1 / 250) and (tmp_path / "small.ark").stat().st_size < 2 * 350 + 30
    part = takes(frames[:1], [0], [0]).cuts
    assert archived([place._replace(first=10, last=14)], part, "")().values == pytest.approx(theirs[10:15], abs=1e-4)
