import datetime
import hashlib
import http.server
import re
import shutil
import tarfile
import threading
from functools import partial
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from helpers import keys, spkphon

from spkphon.arrays import seeded
from spkphon.config.load import load_config
from spkphon.corpora.export import write_data_directories
from spkphon.corpora.prepare import prepare
from spkphon.corpora.summary import summary
from spkphon.errors import SpkphonError
from spkphon.formats.audio import write_audio
from spkphon.sharding import in_series

TEXTS = ["0 1 2", "2 1 0", "1 0 2", "0 2", "0 1", "1 2"]
SPEAKERS = ["1", "13", "1_2", "Zoë", "a1", "a10", "b", "c"]


def noise(path, seconds=0.5):
    write_audio(path, seeded(path.parent.name, path.name).normal(0, 500, int(8000 * seconds)), 8000)


def prepared(path, *assignments):
    config = load_config("conf/custom.yaml", assignments)
    return prepare(config.corpus, config.lexicons, path, path.parent / "made", in_series)


def faults(path, *assignments):
    with pytest.raises(SpkphonError) as caught:
        prepared(path, *assignments)
    return str(caught.value)


@pytest.fixture
def sheet(tmp_path):
    rows = ["path,speaker,text,gender,session"]
    for number, speaker in enumerate(SPEAKERS):
        for take, text in enumerate(TEXTS):
            noise(tmp_path / f"my wavs/{speaker}/{take}.wav")
            rows.append(
                f"my wavs/{speaker}/{take}.wav,{speaker},{text.replace(' ', '')},{'mf'[number % 2]},{take // 3}"
            )
    (tmp_path / "list.csv").write_text("\n".join(rows) + "\n")
    return tmp_path / "list.csv"


@pytest.fixture
def directories(sheet):
    write_data_directories(sheet.parent / "kaldi", prepared(sheet).index)
    return sheet.parent / "kaldi"


def edit(path, change):
    path.write_text("".join(line + "\n" for line in change(path.read_text().splitlines())))


def test_a_generated_protocol_is_sound_and_seeded(sheet):
    index = prepared(sheet).index
    assert [len(set(index.speakers[index.sets == name])) for name in ("bkg", "dev", "eval")] == [4, 2, 2]
    for trials in index.trials.values():
        assert all({word for row in rows for word in index.transcripts[row]} == {0, 1, 2} for rows in trials.enrolments)
        assert set(index.sessions[trials.enrolled]) == {"0"} and set(index.sessions[trials.test]) == {"1"}
        assert 0 < trials.target.mean() < 1
    assert keys(prepared(sheet).index) == keys(index) != keys(prepared(sheet, "corpus.seed=5").index)


@pytest.mark.parametrize(
    "retype",
    [
        lambda text: "\ufeff" + text.replace(",", ";").replace("\n", "\r\n"),
        lambda text: "Recordings of 2026\n\n" + text.replace(",", "\t").replace("\n", "\n\t\t\n"),
        lambda text: (
            text.replace("path,speaker", " Path ,SPEAKER").replace(",m,", ", Male,").replace("012", '"zero, one, two"')
        ),
        lambda text: "\n".join([text.splitlines()[0], *reversed(text.splitlines()[1:])]),
        lambda text: re.sub(r"(?m),(\d)$", r',"two\nlines, 5 ""in""",\1', text).replace(",ses", ',"Age, years",ses'),
    ],
)
def test_tables_as_people_save_them(sheet, retype):
    clean = keys(prepared(sheet).index)
    sheet.write_bytes(retype(sheet.read_text()).encode())
    assert keys(prepared(sheet).index) == clean


@pytest.mark.parametrize("later", ["", '"open', '5 inch"'])
def test_a_stray_quote_names_its_line(sheet, later):
    notes = {0: "note", 9: '"open', 10: later}
    edit(sheet, lambda lines: [f"{line},{notes.get(number, '')}" for number, line in enumerate(lines)])
    assert "list.csv:10: a quote" in faults(sheet)


def test_a_workbook(sheet):
    clean, book = keys(prepared(sheet).index), openpyxl.Workbook()
    page = book.create_sheet("recordings")
    for row in [["A title"], [], *(line.split(",") for line in sheet.read_text().splitlines())]:
        page.append([int(cell) if cell in ("1", "13", "102") else cell for cell in row])
    page["C4"], page["C4"].number_format = 12, "000"
    book.save(path := sheet.with_suffix(".xlsx"))
    sheet.unlink()
    found = prepared(path.parent)
    assert keys(found.index) == clean and "list.xlsx:6, were saved as numbers" in found.warnings[0]
    path.write_bytes(path.read_bytes()[:500])
    assert "no readable workbook" in faults(path)


def test_a_workbook_is_read_as_it_is_shown(sheet):
    clean, book, path = prepared(sheet).index, openpyxl.Workbook(), sheet.with_suffix(".xlsx")
    old, page = book.active, book.create_sheet("final")
    for line in sheet.read_text().splitlines():
        old.append(line.split(",")[:3])
        page.append(line.split(","))
    old.sheet_state, book.active = "hidden", 1
    for row in range(2, 50):
        page[f"E{row}"] = datetime.datetime(2024, 3, 1 + int(page[f"E{row}"].value), 10, row)
        page[f"E{row}"].number_format = "[$-x-sysdate]yyyy-mm-dd"
    for row in range(2, 50, 6):
        page.merge_cells(f"B{row}:B{row + 5}")
    page["F2"] = "=1+1"
    book.save(path)
    index = prepared(path).index
    assert keys(index)[::2] == keys(clean)[::2] and set(index.sessions) == {"2024-03-01", "2024-03-02"}
    assert index.gender_names == ["m", "f"] and "a session of its own" not in str(index.notes)
    for row in range(2, 50):
        page[f"E{row}"].number_format = "yyyy-mm-dd hh:mm"
    book.save(path)
    assert "a session of its own" in str(prepared(path).index.notes)
    page["D3"], page["E4"] = "=LEFT(B2,1)", "#N/A"
    book.save(path)
    assert re.search(r"(?s)xlsx:3: the gender is a formula.*xlsx:4: the session is the spreadsheet error", faults(path))


def test_names_that_look_alike(sheet, directories):
    clean, text = keys(prepared(sheet).index), sheet.read_text()
    sheet.write_text(text.replace(",b,", ",b\u200b,", 2))
    assert keys(prepared(sheet).index) == clean
    sheet.write_text(text.replace(",b,", ",Ann Lee,").replace(",c,", ",Ann_Lee,"))
    assert "'Ann_Lee' cannot be told from 'Ann Lee'" in faults(sheet)
    edit(directories / "bkg/utt2spk", lambda lines: [lines[0] + "\u200b", *lines[1:]])
    assert "\\u200b" in faults(directories)


def test_a_table_may_list_parts_of_files(sheet):
    edit(sheet, lambda lines: [lines[0] + ",Start,End", *(line + ",0.125,0.5" for line in lines[1:])])
    assert set(prepared(sheet).index.seconds) == {0.375}
    edit(sheet, lambda lines: [lines[0].replace("End", "x"), *lines[1:]])
    found = prepared(sheet)
    assert set(found.index.seconds) == {0.5} and "'Start' is not used" in found.warnings[0]


@pytest.mark.parametrize(("target", "lost"), [("c/0.wav", {"b-0", "c-0"}), ("b/1.wav", {"b-0", "b-1"})])
def test_duplicates_that_disagree_both_go(sheet, target, lost):
    ids = set(prepared(sheet).index.ids)
    shutil.copy(sheet.parent / "my wavs/b/0.wav", sheet.parent / "my wavs" / target)
    assert ids - set(prepared(sheet, "corpus.leave_out=[duplicate]").index.ids) == lost


def add_copies(folder, to, prefix, speaker_prefix):
    """Lists a copy of each utterance in `to`, as Kaldi's scripts for augmentation do."""
    lines = {name: (folder / name).read_text().splitlines() for name in ("wav.scp", "text", "utt2spk")}
    ids = [line.split()[0] for line in lines["text"]]
    for name in ids:
        noise(to / f"{prefix}{name}.wav")
    lines["wav.scp"] = [f"{name} {prefix}{name}.wav" for name in ids]
    lines["utt2spk"] = [line.replace(" ", f" {speaker_prefix}") for line in lines["utt2spk"]]
    lines["utt2uniq"] = [] if speaker_prefix else [f"{name} {name}" for name in ids]
    for name, new in lines.items():
        with (to / name).open("a") as file:
            file.writelines(f"{prefix}{line}\n" for line in new)


@pytest.mark.parametrize("prefixes", [("sp0.9-", "sp0.9-"), ("rev1-", "")])
def test_augmented_copies_train_only_beside_their_originals(directories, prefixes):
    bkg, alone = directories / "bkg", directories.parent / "alone"
    shutil.copytree(bkg, alone, ignore=shutil.ignore_patterns("enroll", "trials"))
    clean = keys(prepared(alone).index)
    add_copies(alone, alone, *prefixes)
    index = prepared(alone).index
    assert keys(index) == clean and "Left out 24 recordings" in index.notes[0]
    add_copies(bkg, bkg, *prefixes)
    assert len(prepared(directories).index.ids) == 72
    assert len(prepared(directories, "corpus.folds=3").index.ids) == 48
    add_copies(directories / "eval", bkg, *prefixes)
    assert "in bkg is an augmented copy" in faults(directories)


def test_one_narrow_band_file_does_not_lower_the_corpus(sheet):
    odd, *others = sorted(sheet.parent.rglob("*.wav"))
    for number, path in enumerate(others):
        rate = (16000, 44100, 48000)[number % 3]
        write_audio(path, seeded(number).normal(0, 500, rate // 2), rate)
    said = faults(sheet)
    assert f"{odd} is sampled at 8000 Hz" in said and "corpus.rate=8000" in said and "leave_out=[narrowband]" in said
    index = prepared(sheet, "corpus.leave_out=[narrowband]").index
    assert (index.rate, len(index.ids)) == (16000, 47) and "1-0 (narrowband" in index.notes[0]
    assert len(prepared(sheet, "corpus.rate=8000").index.ids) == 48


def test_a_speaker_without_a_gender_leaves_the_others_theirs(sheet):
    text = re.sub(r"(,13,\d+),f", r"\1,NA", sheet.read_text())
    sheet.write_text(re.sub(r"(,b,\d+),m", r"\1,other", text))
    index = prepared(sheet).index
    expected = {speaker: "mf"[number % 2] for number, speaker in enumerate(SPEAKERS)} | {"13": "", "b": ""}
    assert dict(zip(index.speakers, index.genders)) == expected
    counts = re.findall(r"(\d+) target, (\d+) nontarget", "\n".join(summary(index, [])))
    assert np.array(counts, int).sum() == sum(len(t.test) for name, t in index.trials.items() if name != "bkg")


def test_odd_speakers_survive_the_data_directories(sheet):
    sheet.write_text(sheet.read_text().replace(",b,", ",#7,").replace(",c,", ',"Smith, John",'))
    write_data_directories(sheet.parent / "kaldi", index := prepared(sheet).index)
    assert keys(prepared(sheet.parent / "kaldi").index) == keys(index) and {"#7", "Smith,_John"} < set(index.speakers)


def test_files_that_are_passed_over_are_named(directories):
    assert not any("not used" in warning for warning in prepared(directories).warnings)
    for name in "evl", "eval-derived":
        shutil.copytree(directories / "eval", directories / name)
    for name in "bkg/feats.scp", "eval/trials.bak", "eval/.hidden":
        (directories / name).touch()
    assert "not used: bkg/feats.scp, eval/trials.bak, evl/." in (said := " ".join(prepared(directories).warnings))
    assert "docs/steps.md#bringing-your-own" in said


def with_sets(sheet, further):
    """Gives the table a set column, and further takes of eval's two speakers in the set `further`."""
    names = dict(zip(SPEAKERS, ["bkg"] * 4 + ["dev"] * 2 + ["eval"] * 2))
    edit(sheet, lambda rows: [f"{row},{names.get(row.split(',')[1], 'set')}" for row in rows])
    plain = prepared(sheet, "corpus.folds=3")
    added = [
        row.replace(".wav", "n.wav").replace(",eval", f",{further}") for row in sheet.read_text().splitlines()[-12:]
    ]
    for row in added:
        noise(sheet.parent / row.split(",")[0])
    edit(sheet, lambda rows: rows + added)
    return plain


def test_a_further_test_set_changes_no_other_and_survives_the_data_directories(sheet):
    plain, more = with_sets(sheet, "Test2"), prepared(sheet, "corpus.folds=3")
    assert more.index.set_names == ["bkg", "dev", "eval", "test2"] and more.corpus.listings == plain.corpus.listings
    assert all(more.corpus.lists[name].trials.equals(own.trials) for name, own in plain.corpus.lists.items())
    assert set(more.index.sets[more.index.trials["test2"].test]) == {"test2"}

    write_data_directories(first := sheet.parent / "first", more.index)
    (first / "eval/trials_short").write_text("".join((first / "eval/trials").read_text().splitlines(True)[1:]))
    index = prepared(first).index
    assert len(index.trials["eval-short"].test) == len(index.trials["eval"].test) - 1
    write_data_directories(sheet.parent / "second", index)
    assert keys(prepared(sheet.parent / "second").index) == keys(index)


def test_a_mistyped_set_is_no_test_set(sheet):
    with_sets(sheet, "evall")
    assert "'evall' is not a set" in faults(sheet)
    assert "evall" in prepared(sheet, "corpus.test_sets=evall").index.trials
    assert "has no set 'noisy'" in faults(sheet, "corpus.test_sets=[evall,noisy]")
    sheet.write_text(sheet.read_text().replace(",evall", ",eval2", 1).replace(",evall", ",eval"))
    assert "'eval2' is too small" in faults(sheet)
    sheet.write_text(sheet.read_text().replace(",bkg", ",eval2", 1))
    assert "is in both eval2 and bkg" in faults(sheet)


@pytest.mark.parametrize("spelling", ["A1", "a1.", "\uff411"])
def test_one_speaker_spelt_two_ways_is_refused(sheet, spelling):
    sheet.write_text(sheet.read_text().replace(",a1,", f",{spelling},", 1))
    assert "Spell one speaker one way" in faults(sheet)


def test_written_directories_are_sorted_and_read_back_in_any_order(sheet, directories):
    for path in directories.glob("*/*"):
        lines = path.read_bytes().splitlines()
        assert path.name in ("trials", "sample_rate") or lines == sorted(lines, key=lambda line: line.split()[0])
        if path.name != "trials":
            edit(path, reversed)
    assert keys(prepared(directories).index) == keys(prepared(sheet).index)


def test_all_faults_are_listed_at_once(directories):
    bkg, wavs = (
        directories / "bkg",
        [line.split(maxsplit=1) for line in (directories / "bkg/wav.scp").read_text().splitlines()],
    )
    paths = [Path(path) for _, path in wavs]
    paths[0].write_text("not audio")
    paths[1].write_bytes(paths[1].read_bytes()[:3000])
    paths[2].write_bytes(b"")
    write_audio(paths[3], np.zeros(8000), 8000)
    noise(paths[4], 0.05)
    paths[5].unlink()
    shutil.copy(paths[6], paths[7])
    edit(bkg / "text", lambda lines: [*lines[:8], lines[8] + " sevn", *lines[9:], lines[0]])
    model, enrolled = (directories / "dev/enroll").read_text().split()[:2]
    edit(
        directories / "dev/trials",
        lambda lines: [
            f"{model} {enrolled} target",
            f"{model} ghost nontarget",
            f"nobody {enrolled} nontarget",
            *lines,
        ],
    )
    edit(directories / "eval/utt2spk", lambda lines: [f"{lines[0].split()[0]} {model}", *lines[1:]])
    said = spkphon("validate", directories, status=2).said
    for place, cause in {
        "wav.scp:1:": "unreadable", "wav.scp:2:": "truncated", "wav.scp:3:": "empty", "wav.scp:4:": "silent",
        "wav.scp:5:": "too short", "wav.scp:6:": "does not exist", "wav.scp:8:": "duplicate audio",
        "text:9:": "unknown word 'sevn'", "text:25:": "duplicate id", "trials:1:": "both enrolment and test",
        "trials:2:": "'ghost' is no utterance", "trials:3:": "'nobody' is not enrolled",
        "eval/wav.scp:1:": "in both dev and eval",
    }.items():  # fmt: skip
        assert any(place in line and cause in line for line in said.splitlines()), (place, cause, said)


def test_few_speakers_are_only_a_warning(sheet):
    assert "warning: bkg has 4 speakers" in spkphon("validate", sheet).said


def test_commands_run_only_when_allowed(directories):
    clean = keys(prepared(directories).index)
    edit(
        directories / "dev/wav.scp",
        lambda lines: ["{} touch ran && cat '{}' |".format(*line.split(maxsplit=1)) for line in lines],
    )
    assert "corpus.allow_commands" in faults(directories) and not (directories / "ran").exists()
    assert keys(prepared(directories, "corpus.allow_commands=true").index) == clean


def test_segments_of_a_lone_directory(tmp_path):
    folder = tmp_path / "all"
    spans = [(f"{speaker}-{take}", speaker, take, text) for speaker in SPEAKERS for take, text in enumerate(TEXTS)]
    for speaker in SPEAKERS:
        noise(folder / f"{speaker}.wav", 6)
    (folder / "wav.scp").write_text("".join(f"{s} {s}.wav\n" for s in SPEAKERS))
    (folder / "segments").write_text("".join(f"{u} {s} {t} {t + 0.75}\n" for u, s, t, _ in spans))
    (folder / "text").write_text("".join(f"{u} {text}\n" for u, *_, text in spans))
    (folder / "utt2spk").write_text("".join(f"{u} {s}\n" for u, s, *_ in spans))
    index = prepared(folder).index
    assert set(index.seconds) == {0.75} and len(index.ids) == 48
    write_data_directories(tmp_path / "again", index)
    assert keys(prepared(tmp_path / "again").index) == keys(index)
    edit(folder / "segments", lambda lines: [lines[0].replace("0 0.75", "7 8"), *lines[1:]])
    assert "segments:1:" in faults(folder)


PATTERN = "corpus.clips.pattern={word}/{speaker}_{take}.wav"


@pytest.fixture
def clips(tmp_path):
    for word in "uno", "dos", "tres":
        for speaker in "abcdef":
            for take in range(7):
                noise(tmp_path / "clips" / word / f"{speaker}_{take}.wav", 0.2)
    return tmp_path / "clips"


def test_no_clip_is_on_both_sides_of_a_trial(clips):
    found = prepared(clips, PATTERN)
    made_of = {name: used for name, *used in map(str.split, found.corpus.listings["clips.txt"])}
    used = [clip for own in made_of.values() for clip in own]
    assert len(used) == len(set(used)) == 126
    for name, words in zip(found.index.ids, found.index.transcripts):
        assert [clip.split("/")[0] for clip in made_of[name]] == found.index.spelt(words).split()
    assert all(not set(trials.enrolled) & set(trials.test) for trials in found.index.trials.values())
    assert "Correct corpus.clips.pattern" in faults(clips, "corpus.clips.pattern={word}-{speaker}.wav")


@pytest.mark.parametrize(("kind", "suffix"), [("zip", "zip"), ("gztar", "tar.gz")])
def test_downloads_are_verified_and_cached(clips, tmp_path, monkeypatch, kind, suffix):
    archive = Path(shutil.make_archive(tmp_path / "served/digits", kind, tmp_path, "clips"))
    monkeypatch.setenv("SPKPHON_DOWNLOADS", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    server = http.server.HTTPServer(
        ("127.0.0.1", 0), partial(http.server.SimpleHTTPRequestHandler, directory=archive.parent)
    )
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()

    def fetched(name=f"digits.{suffix}", **checks):
        download = {"url": f"http://127.0.0.1:{server.server_port}/{name}", "folder": "clips", **checks}
        config = load_config(
            "conf/custom.yaml", [PATTERN, *(f"corpus.clips.download.{k}={v}" for k, v in download.items())]
        )
        return prepare(config.corpus, config.lexicons, None, tmp_path / "made", in_series)

    with tarfile.open(archive.with_name("unsafe.tar"), "w") as unsafe:
        unsafe.addfile(tarfile.TarInfo("../outside"))
    right = hashlib.sha256(archive.read_bytes()).hexdigest()
    try:
        assert keys(fetched(sha256=right, clips=126).index) == keys(prepared(clips, PATTERN).index)
        for checks, message in [
            ({"sha256": "0" * 63 + "a"}, "refused"), ({"name": "absent.zip"}, "failed"),
            ({"samples_sha256": "a" * 64}, "not those"), ({"clips": 5}, "not those"),
            ({"name": "unsafe.tar"}, "damaged or unsafe"),
        ]:  # fmt: skip
            with pytest.raises(SpkphonError, match=message):
                fetched(**checks)
    finally:
        server.shutdown()
        server.server_close()
    assert len(fetched(sha256=right).index.vocabulary) == 3
    assert list(tmp_path.glob("cache/*unsafe.tar")) and not list(tmp_path.rglob("outside"))
