import pytest
from helpers import REPO

from spkphon.config.load import load_config
from spkphon.config.reference import reference
from spkphon.config.schema import System
from spkphon.config.sections import AlignerSettings
from spkphon.errors import SpkphonError
from spkphon.hashing import digest

CONFIGS = sorted(path for path in (REPO / "conf").rglob("*.yaml") if path.name != "cluster.yaml")


@pytest.mark.parametrize("path", CONFIGS, ids=lambda path: path.name)
def test_every_shipped_config_loads(path):
    config = load_config(path, with_cluster=True)
    assert config.primary in config.systems


def test_rsr2015_is_the_paper_to_the_letter():
    paper = load_config("conf/rsr2015.yaml").systems["paper"]
    assert paper == System(title=paper.title, aligner=AlignerSettings(lexicon="english"))
    assert (paper.ubm.components, paper.extractor.rank, paper.extractor.method) == (256, 400, "exact")
    assert (paper.backend.shrinkage, paper.normalisation.kind, paper.normalisation.per_digit) == (0, "s", False)


def test_spelling_out_a_default_changes_no_hash():
    plain, spelt = (load_config("conf/custom.yaml", given) for given in ([], ["features.window_ms=25"]))
    assert digest(plain.model_dump()) == digest(spelt.model_dump())


def test_the_reference_page_is_current():
    assert (REPO / "docs/configuration.md").read_text() == reference()


def test_layers_override_in_order(tmp_path):
    text = "Extends: custom.yaml\nUBM: {Components: 64}\nsystems:\n"
    text += "  A: {like: paper, backend: {kind: LDA}}\n  b: {like: A, ubm: {components: 8}}\n"
    (tmp_path / "x.yaml").write_text(text + "corpus: {path: here, clips: {words: [no, 007]}}\n")
    config = load_config(tmp_path / "x.yaml", ["ubm.components=512"])
    assert [(s.ubm.components, s.backend.kind) for s in config.systems.values()] == [
        (512, "plda"),
        (512, "lda"),
        (8, "lda"),
    ]
    assert config.corpus.path == str(tmp_path / "here") and config.corpus.clips.words == ["no", "007"]


def test_a_kind_ignores_the_keys_of_other_kinds():
    plain, inheriting = (
        load_config("conf/custom.yaml", ["backend.kind=cosine", *more]) for more in ([], ["backend.lda_dim=5"])
    )
    assert plain == inheriting and "shrinkage" not in plain.systems["paper"].backend.model_dump()


BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ubm: {componets: 3}", r"x.yaml:2: unknown setting 'ubm.componets'. The nearest is 'components'"),
        ("umb: {components: 3}", "The nearest is 'ubm'"),
        ("ubm:\n  components: many", r"x.yaml:3: ubm.components is 'many'"),
        ("ubm: {components: 99999999}", "less than or equal to 4096"),
        ("ubm: {}\nubm: {}", "x.yaml:3: 'ubm' is given twice"),
        ("ubm:\n\tcomponents: 3", "x.yaml:3: not valid YAML"),
        ("backend:\n  kind: pdla", "x.yaml:3: .*there is no kind 'pdla'; choose from .*plda"),
        ("backend: {lda_dims: 3}", "unknown setting 'backend.lda_dims'. The nearest is 'lda_dim'"),
        ("backend: {plda_rank: many}", "x.yaml:2: backend.plda_rank is 'many'"),
        ("extractor: {kind: external}", "extractor.scp: Field required"),
        ("plugins: absent.py", "no such plug-in"),
        ("backend: {kind: gmm}", "goes with extractor.kind frames"),
        ("systems: {a: {like: a}}", "cannot be like"),
        ("systems: {../up: {}}", "should match pattern"),
        ("primary: none_such", "primary names"),
        (BOMB, "more than 20,000 values"),
        ("#" * 300_000, "larger than 256 kB"),
    ],
    ids=lambda text: text[:25],
)
def test_faults_are_named(tmp_path, text, message):
    (tmp_path / "x.yaml").write_text(f"extends: custom.yaml\n{text}\n")
    with pytest.raises(SpkphonError, match=message):
        load_config(tmp_path / "x.yaml")


def test_extending_in_a_circle(tmp_path):
    (tmp_path / "x.yaml").write_text("extends: x.yaml\n")
    with pytest.raises(SpkphonError, match="circle"):
        load_config(tmp_path / "x.yaml")
