"""The product removes or replaces only a file that it wrote and that is unchanged since."""

import os
import resource
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from helpers import ENVIRONMENT, REPO, TINY, audio_paths, corpus_of, rewrite, run, scores, script, table

from spkphon.arrays import seeded
from spkphon.errors import SpkphonError
from spkphon.formats.owned import Ledger


@pytest.mark.parametrize("seed", range(20))
def test_a_ledger_never_touches_what_is_not_its_own(tmp_path, seed):
    rng, names = seeded(seed), ["a", "b", "sub/c", "sub/d", "sub/deep/e"]
    theirs, ours = {}, {}
    for turn in range(60):
        name, action = str(rng.choice(names)), rng.integers(4)
        if action == 0:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content := b"mine %d" % turn)
            theirs[name] = content
        elif action == 1:
            (tmp_path / name).unlink(missing_ok=True)
            theirs.pop(name, None)
        else:
            files = {str(own): b"version %d" % rng.integers(3) for own in rng.choice(names, rng.integers(3))}
            before = {path: path.read_bytes() for path in tmp_path.rglob("[!.]*") if path.is_file()}
            try:
                Ledger(tmp_path).update("writer", files, keep_edits=action == 2)
            except SpkphonError:
                assert files.keys() & theirs.keys() and all(path.read_bytes() == was for path, was in before.items())
            else:
                assert all((tmp_path / own).read_bytes() == files[own] for own in files.keys() - theirs.keys())
                assert not any((tmp_path / own).exists() for own in ours.keys() - files.keys() - theirs.keys())
                ours = files
        assert all((tmp_path / own).read_bytes() == content for own, content in theirs.items())


def test_links_folders_and_force(tmp_path):
    ledger, elsewhere = Ledger(tmp_path / "out"), tmp_path / "elsewhere"
    ledger.update("writer", {"link": b"1", "folder": b"1"})
    elsewhere.write_bytes(b"1")
    for name in "link", "folder":
        (tmp_path / "out" / name).unlink()
    (tmp_path / "out/link").symlink_to(elsewhere)
    (tmp_path / "out/folder").mkdir()
    with pytest.raises(SpkphonError, match=r"(?s)link: was changed.*folder: is a folder"):
        ledger.update("writer", {"link": b"2", "folder": b"2"})
    ledger.update("writer", {"link": b"2"}, force=True)
    assert (tmp_path / "out/link").read_bytes() == b"2" and elsewhere.read_bytes() == b"1"
    assert (tmp_path / "out/folder").is_dir()


@pytest.mark.parametrize("seed", range(2))
def test_foreign_files_outlast_random_commands_and_faults(finished, tmp_path, seed):
    rng, corpus = seeded(seed), corpus_of(finished, tmp_path / "corpus")
    folder = shutil.copytree(finished, tmp_path / "exp")
    options, theirs = ["--config", TINY, "--corpus", corpus, "--exp", folder], {}
    audio, text = audio_paths(corpus / "eval")["f095_02_064"], "".join(table(corpus / "eval/text")["f095_02_064"])

    def scatter():
        for place in [folder, *(path for path in folder.rglob("*") if path.is_dir())]:
            path = place / str(rng.choice(["notes.txt", "me.voiceprint", "results.md", "my.scores", "x.log"]))
            if not path.exists():
                path.write_bytes(theirs.setdefault(path, rng.bytes(20)))
        if rng.random() < 0.3:
            edited = folder / str(rng.choice(["report/results.md", "usage.json", "log/9_report.log", "sizes.json"]))
            edited.write_bytes(theirs.setdefault(edited, b"rewritten"))

    def any_end(*command, **more):
        done = subprocess.run(list(map(str, command)), env=ENVIRONMENT, capture_output=True, text=True, **more)
        assert done.returncode in (0, 2) and "Traceback" not in done.stderr, done.stderr

    def killed():
        rewrite(corpus / "bkg/text", lambda lines: [lines[0][:-1] + str(rng.integers(10)), *lines[1:]])
        command = list(map(str, [REPO / "run.sh", *options]))
        with subprocess.Popen(command, env=ENVIRONMENT, stdout=subprocess.PIPE, start_new_session=True) as process:
            any(b"making aligner" in line for line in process.stdout)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        shutil.copy(finished / "data/bkg/text", corpus / "bkg/text")

    def with_a_full_disk():
        rewrite(corpus / "dev/trials", lambda lines: lines[1:])
        any_end(REPO / "run.sh", *options, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000)))

    def with_a_wrong_path():
        rewrite(corpus / "dev/wav.scp", lambda lines: [f"{lines[0].split()[0]} absent.wav", *lines[1:]])
        any_end(REPO / "run.sh", *options)
        shutil.copy(finished / "data/dev/wav.scp", corpus / "dev/wav.scp")

    def unmounted():
        corpus.rename(tmp_path / "away")
        any_end(REPO / "run.sh", *options, "--stage", rng.integers(10))
        (tmp_path / "away").rename(corpus)

    def theirs_at_random():
        return list(theirs)[rng.integers(len(theirs))]

    command = Path(ENVIRONMENT["SPKPHON_PYTHON"]).with_name("spkphon")
    actions = [
        killed,
        with_a_full_disk,
        with_a_wrong_path,
        unmounted,
        lambda: (rewrite(corpus / "dev/trials", lambda lines: lines[1:]), any_end(REPO / "run.sh", *options)),
        lambda: any_end(REPO / "run.sh", *options[:-1], folder / "data", "--stop-stage", 0),
        lambda: any_end(command, "compare", finished, "--out", theirs_at_random().parent),
        lambda: any_end(command, "align", finished / "model", audio, text, "--ctm", theirs_at_random()),
        lambda: any_end(sys.executable, REPO / "utils/subset_data_dir.py", corpus / "dev", theirs_at_random().parent),
    ]
    for turn in rng.permutation(len(actions))[seed::2]:
        scatter()
        actions[turn]()
        assert {path: path.read_bytes() for path in theirs} == theirs
        assert (folder / "model/model.npz").exists() and (folder / "report/index.html").exists() and scores(folder)


def test_a_corpus_where_results_would_go_is_left_whole(finished, tmp_path):
    corpus = corpus_of(finished, tmp_path / "e/data")
    rewrite(corpus / "eval/text", reversed)
    before = {path: path.read_bytes() for path in corpus.rglob("*") if path.is_file()}
    for force in [], ["--force"]:
        said = run("--config", TINY, "--corpus", corpus, "--exp", tmp_path / "e", *force, status=2).said
        assert "both read and written" in said
    assert "both read and written" in script("steps/prepare_data.py", corpus, corpus, "--force", status=2).said
    assert {path: path.read_bytes() for path in corpus.rglob("*") if path.is_file()} == before


def test_a_changed_result_is_replaced_only_when_forced(again):
    folder, options = again
    (folder / "report/results.md").write_text("my remarks")
    assert "Keeping your edited report/results.md" in run(*options, "--stage", 9).said
    rewrite(folder / "data/dev/trials", lambda lines: lines[1:])
    model = (folder / "model/model.npz").read_bytes()
    said = run(*options, "--stage", 8, status=2).said
    assert "results.md: was changed" in said and "deleting it remakes it" in said
    assert (folder / "report/results.md").read_text() == "my remarks" and (folder / "report/STALE").exists()

    # The new calibration made a new model, and the one before it was kept.
    (kept,) = folder.glob("earlier_models/*")
    assert str(kept) in said and (kept / "model.npz").read_bytes() == model
    run(*options, "--stage", 9, "--force")
    assert "EER" in (folder / "report/results.md").read_text() and not list(folder.glob("*/STALE"))
