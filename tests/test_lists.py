"""Trial lists, score files, lexicons, CTMs and Kaldi's two-column lists."""

import numpy as np
import polars as pl
import pytest

from spkphon.arrays import seeded
from spkphon.errors import Faults, SpkphonError
from spkphon.formats.ctm import ctm_lines, read_ctm
from spkphon.formats.pronunciations import read_lexicon
from spkphon.formats.text import read_table
from spkphon.formats.trials import read_scored_trials, read_scores, read_trials, write_columns
from spkphon.takes import Cuts

ROWS = [("a/1", "u1", True, 2.5), ("a/1", "u2", False, -0.25), ("b/1", "u1", False, 1.0), ("b/1", "u2", True, 0.5)]


def written(path, form, header=""):
    lines = [
        form.format(
            m=m, t=t, target=target, score=score, comma=str(score).replace(".", ","), bit=int(target),
            word=("nontarget", "target")[target], short=("imp", "tgt")[target],
        )
        for m, t, target, score in ROWS
    ]  # fmt: skip
    path.write_text(header + "\n".join(lines) + "\n")
    return path


def scored(folder, scores, trials, warnings=None):
    (folder / "scores").write_text(scores)
    (folder / "trials").write_text(trials)
    values, target, _ = read_scored_trials(folder / "scores", folder / "trials", warnings)
    return list(zip(values, target))


@pytest.mark.parametrize(
    ("form", "header"),
    [
        ("{m} {t} {short}", ""),
        ("{bit} {m} {t}", ""),
        ("{m} {t} {bit}", "model test target\n"),
        ("{m}\t{t}\ta\t{word}", "modelid\tsegmentid\tside\ttargettype\n"),
        ("{m}\t{t}\ta\t{word}\t1\tY\tmale", "modelid\tsegmentid\tside\ttargettype\tnum_enroll_segs\tmatch\tgender\n"),
        ("{m}\t{t}\t{word}\tmale\tY", "modelid\tsegmentid\ttargettype\tgender\tmatch\n"),
        ('"{m}", "{t}", {word},,', "# a remark\n#another\n"),
        ("{m}, {t}, {word}", ""),
        ("{m} {t} 1 {word}", "model test same_gender label\n"),
        ("{m}\t{t}\tiPhone 7\t\t{bit}", "model id\ttest id\tchannel\tsame room\tlabel\n"),
        ("{t},{m},{target},,", "test,model,label,,\n"),
        ("{m} {t} {word} a free remark", "model test label note\n"),
    ],
)
def test_trial_lists_of_other_tools(tmp_path, form, header):
    rows = read_trials(written(tmp_path / "trials", form, header), faults := Faults())
    assert rows.drop("line").rows() == [row[:3] for row in ROWS] and faults == Faults()
    assert rows["line"][0] == header.count("\n") + 1


@pytest.mark.parametrize(
    "form",
    [
        "{score} {m} {t}",
        "{m}\t{t}\ta\t{score}",
        "{m} {t} {score} {word}",
        "{m} {t} {score} {word} 20.1 19.3 0.2 0.3",
        "{m} {t} {bit} {score}",
        "       {m} {t} {bit}      {score}",
        "{m};{t};{comma}",
        "{m}\t{t}\t{comma}",
    ],
)
def test_score_files_of_other_tools(tmp_path, form):
    rows = read_scores(written(tmp_path / "scores", form), faults := Faults())
    assert rows.drop("line").rows() == [(m, t, score) for m, t, _, score in ROWS] and faults == Faults()


@pytest.mark.parametrize(
    "scores", [",model,test,score\n0,1,5,0.5\n1,2,5,3\n", "score model test\n.5 1 5\n3 2 5\n",
               "model test score decision\n1 5 0.5 0\n2 5 3 1\n"]
)  # fmt: skip
def test_a_header_says_which_column_is_which(tmp_path, scores):
    assert scored(tmp_path, scores, "1 5 target\n2 5 nontarget\n") == [(0.5, True), (3, False)]


def test_many_faults_of_a_kind_are_counted_truly(tmp_path):
    with pytest.raises(SpkphonError, match=r"^399 lines share a fault"):
        scored(tmp_path, "a u0 1\n", "".join(f"a u{number} target\n" for number in range(400)))


def test_a_lexicon_with_commas_is_blamed_itself(tmp_path):
    (tmp_path / "l").write_text("zero,Z IH R OW\nnine,N AY N\n")
    with pytest.raises(SpkphonError, match="l:1: every word is joined"):
        read_lexicon(str(tmp_path / "l"))


def test_speechbrain_scores_meet_voxceleb_trials(tmp_path):
    files = written(tmp_path / "s", "{m} {t} {bit} {score}"), written(tmp_path / "t", "{bit} {m}.wav {t}.wav")
    assert read_scored_trials(*files)[0].tolist() == [row[3] for row in ROWS]


def test_the_two_sides_of_a_call_are_two_trials(tmp_path):
    assert scored(tmp_path, "m s b 1\nm s a 2\n", "m s a target\nm s b nontarget\n") == [(2, True), (1, False)]


def test_exact_repeats_count_once_with_a_warning(tmp_path):
    result = scored(tmp_path, "a u 1\nb u 2\na u 1.0\n", "a u tgt\nb u imp\na u tgt\n", warnings := [])
    assert result == [(1, True), (2, False)] and "trials:3" in warnings[0] and "scores:3" in warnings[1]


@pytest.mark.parametrize(
    ("scores", "trials", "message"),
    [
        ("a u 1\nb u 2\n", "a u 0 target\nb u 1 nontarget\n", "both column 3 and column 4"),
        ("model test score llr\na u 1 2\n", "a u target\n", "two columns give the score"),
        ("model,test,x,score\n0,a,u,7,1\n", "a u target\n", "scores:2: cannot read"),
        ("0.5 1 5\n0.7 2 5\n", "1 5 target\n2 5 nontarget\n", "this is for '0.5 1'.*'score model test'"),
        ("a u 1 0\nb u 0 1\n", "a u target\nb u nontarget\n", "both as"),
        ("1 5 2\n0 6 1\n", "1 5 0\n0 6 1\n", "both as"),
        ("a u 0 0.5\nb u 1 0.7\n", "a u target\nb u nontarget\n", "trials:1: 'a u' has the other label"),
        ("a u 1\nb u 2\n", "a u target\nb u nontarget\na u nontarget\n", "trials:3: 'a u' is repeated"),
        ("a u 1\nb u 2\n", "a u target\nb u nontarget c u target\n", "cannot read"),
        ("a u 1\nb u 2\n", "a u target\n0 b u\n", "cannot read|has no score"),
        ("#7 u 1\n#7 v 2\n", "#7 u target\n#7 v nontargt\n", "trials:2: cannot read"),
    ],
)
def test_doubtful_lists_are_refused(tmp_path, scores, trials, message):
    with pytest.raises(SpkphonError, match=message):
        scored(tmp_path, scores, trials)


def odd_ids(rng, count):
    pieces = ["#", "#7", "0", "1", "1.5", ",", ";", '"', "'", "-", "_", "a", "b", "é", "NA", "target", "|", "\\", "语"]
    ids = {"".join(rng.choice(pieces, rng.integers(1, 4))) for _ in range(count)}
    return sorted(name for name in ids if name.strip("#") and name[-1] not in ",;") or ["a"]


@pytest.mark.parametrize("seed", range(25))
def test_written_lists_read_back_the_same(tmp_path, seed):
    rng = seeded(seed)
    pairs = [(model, test) for model in odd_ids(rng, 1 + seed % 4) for test in odd_ids(rng, 1 + seed % 3)]
    models, tests = map(pl.Series, zip(*pairs))
    target, scores = rng.random(len(pairs)) < 0.5, rng.normal(size=len(pairs)).round(seed % 3)
    write_columns(tmp_path / "trials", models, tests, pl.Series(np.where(target, "target", "nontarget")))
    write_columns(tmp_path / "scores", models, tests, pl.Series(scores))
    faults = Faults()
    assert read_trials(tmp_path / "trials", faults).drop("line").rows() == list(zip(models, tests, target))
    assert read_scores(tmp_path / "scores", faults).drop("line").rows() == list(zip(models, tests, scores))
    assert faults == Faults()

    ids, vocabulary = odd_ids(rng, 5), ["0", "7", "fünf"]
    starts = np.arange(2.0 * len(ids)) / 8
    words, confidences = rng.integers(3, size=len(starts)), rng.random(len(starts))
    cuts = Cuts(np.arange(len(starts)) // 2, words, starts, starts + 0.125, confidences)
    (tmp_path / "ctm").write_text("\n".join(ctm_lines(cuts, ids, vocabulary)))
    for name, column in vars(read_ctm(tmp_path / "ctm", np.array(ids), vocabulary)).items():
        assert column == pytest.approx(getattr(cuts, name), abs=1e-6)

    (tmp_path / "table").write_text("".join(f"{name} x {name}\n" for name in ids))
    assert read_table(tmp_path / "table") == {name: f"x {name}" for name in ids}


def test_a_table_names_every_bad_line(tmp_path):
    (tmp_path / "t").write_text("# a remark\na 1\nb\na 2\n")
    with pytest.raises(SpkphonError, match=r"(?s)t:3: 'b' has nothing.*t:4: duplicate id 'a'"):
        read_table(tmp_path / "t")


def test_a_ctm_of_another_aligner(tmp_path):
    (tmp_path / "c").write_text(";; a remark\nu A 0.5 0.25 Two 0.5\nu A 0 0 <eps>\nu A 0.1 0.2 one\nu A 1 1 , NA\n")
    cuts = read_ctm(tmp_path / "c", np.array(["u"]), ["1", "2"])
    assert (cuts.word.tolist(), cuts.start.tolist(), cuts.confidence.tolist()) == ([0, 1], [0.1, 0.5], [1, 0.5])


@pytest.mark.parametrize(
    "text",
    [
        ";;; digits\n!MARK  M AA R K\n-  D AE SH\nZERO  Z IH R OW\nZERO(1)  Z IY R OW\nNINE  N AY N\n'NINE  N\n",
        "zero Z IH R OW\nzero(2) Z IY R OW # rarer\nnine N AY N\n",
        "zero 1.0 Z IH R OW\nzero 2.5e-05 Z IY R OW\nnine 1 N AY N\n",
        "zero 1 Z IH R OW\nzero 1 Z IY R OW\nnine 1 N AY N\n",
        "zero\t0.99\t0.1\t1.2\t0.7\tZ IH R OW\nzero\t0.2\tZ IY R OW\nnine\tN AY N\n",
    ],
)
def test_lexicons_of_other_tools(tmp_path, text):
    (tmp_path / "l").write_text(text)
    entries = read_lexicon(str(tmp_path / "l"))
    assert entries["0"] == [["Z", "IH", "R", "OW"], ["Z", "IY", "R", "OW"]] and entries["9"] == [["N", "AY", "N"]]


def test_phones_may_be_whole_numbers_but_not_fractions(tmp_path):
    (tmp_path / "l").write_text("un 1 n\ndeux d 2\n")
    assert read_lexicon(str(tmp_path / "l")) == {"un": [["1", "n"]], "deux": [["d", "2"]]}
    for line in "un 0.5 0.5 9 n", "un 0,5 9 n", "un 9, n":
        (tmp_path / "l").write_text(line)
        with pytest.raises(SpkphonError, match=r"l:1: .* is no phone"):
            read_lexicon(str(tmp_path / "l"))
