"""RSR2015 Part 3, in any of the shapes in which copies of it are kept."""

import os
import re
from collections import defaultdict
from pathlib import Path

import polars as pl

from spkphon.corpora.corpus import Corpus, TrialList, Utterance
from spkphon.corpora.rsr2015_lists import (
    ENROL_SESSIONS,
    LAST_LONG_SENTENCE,
    SYNTHETIC_MARK,
    TRUE_BOUNDARIES,
    UTTERANCE,
    Prompts,
    read_enrolments,
    read_prompts,
    read_trial_list,
    set_of,
)
from spkphon.corpora.source import Source
from spkphon.errors import plural
from spkphon.formats.audio import SUFFIXES, Recording
from spkphon.formats.trials import trial_table, without_repeats

_PROMPTS = re.compile(r"(^|/)prompts?_?part_?3[^/]*$")
_LISTS = {
    ".trn": re.compile(r"(^|/)3seq10_(dev|eval)[^/]*\.trn$"),
    ".ndx": re.compile(r"(^|/)seq5[^/]*(dev|eval)[^/]*\.ndx$"),
}
_ALL_LISTS = {(name, gender) for name in ("dev", "eval") for gender in "mf"}


def _scan(root: Path) -> tuple[dict[str, Path], dict[str, Path], list[Path]]:
    """Part 3 audio by base name; other files by lower-cased relative path; and the folders seen."""
    audio: dict[str, Path] = {}
    others, folders = {}, []
    seen: set[str] = set()
    for folder, subfolders, names in os.walk(root, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:
            subfolders.clear()
            continue
        seen.add(real)
        subfolders.sort()
        folders.append(Path(folder))
        for name in sorted(names):
            stem, dot, suffix = name.lower().rpartition(".")
            if dot + suffix not in SUFFIXES:
                if not name.startswith("."):
                    others[Path(folder, name).relative_to(root).as_posix().lower()] = Path(folder, name)
            # A converted file wins over a SPHERE original, which may be compressed.
            elif UTTERANCE.fullmatch(stem) and (stem not in audio or audio[stem].suffix.lower() == ".sph"):
                audio[stem] = Path(folder, name)
    return audio, others, folders


def looks_like_rsr2015(root: Path) -> bool:
    names = {path.name.lower() for pattern in ("*", "*/*") for path in root.glob(pattern) if path.is_dir()}
    return "infos" in names or ("key" in names and bool({"sph", "male", "female"} & names))


def _utterance(name: str, path: Path, prompts: Prompts) -> Utterance:
    speaker, session, sentence = name.split("_")
    words, where = prompts[session, sentence]
    # Of the handsets, only the one that sessions 1, 4 and 7 share is known.
    channel = "enrolment" if session in ENROL_SESSIONS else "other"
    return Utterance(
        name, speaker, words, Recording(str(path)), name, where, name[0], session, channel, set_of(speaker)
    )


def _is_long(utterance: Utterance) -> bool:
    return utterance.id[-3:] <= LAST_LONG_SENTENCE


def _models(utterances: list[Utterance]) -> dict[str, list[str]]:
    models = defaultdict(list)
    for utterance in utterances:
        if _is_long(utterance) and utterance.session in ENROL_SESSIONS:
            models[utterance.id[:7]].append(utterance.id)
    return dict(models)


def _crossed(name: str, enroll: dict[str, list[str]], tests: list[Utterance]) -> TrialList:
    """Every model against every test of its gender from another session."""
    model, test = pl.col("model").str, pl.col("test").str
    trials = (
        pl.DataFrame({"model": sorted(enroll)}, {"model": pl.String})
        .join(
            pl.DataFrame({"test": [t.id for t in tests]}, {"test": pl.String}), how="cross", maintain_order="left_right"
        )
        .filter(model.head(1) == test.head(1), model.slice(5, 2) != test.slice(5, 2))
        .with_columns(target=model.head(4) == test.head(4))
    )
    return TrialList(name, dict(enroll), trials.with_row_index("line", offset=1))


def _chosen(source: Source, named: list[str], pattern: re.Pattern[str], others: dict[str, Path]) -> list[Path]:
    if named:
        return [source.path / name for name in named]
    # The lists with 10seq5 in their names belong to another task.
    return [path for name, path in others.items() if pattern.search(name) and "10seq5" not in name]


def _of_enrolled_models(trials: pl.DataFrame, enroll: dict[str, list[str]], corpus: Corpus) -> pl.DataFrame:
    """The other trials are left out and listed."""
    is_enrolled = pl.col("model").is_in(list(enroll))
    lost = sorted(trials.filter(~is_enrolled)["model"].value_counts().iter_rows())
    lines = [f"{model} (not in the enrolment list; in {plural(count, 'trial')})" for model, count in lost]
    corpus.list_left_out(lines, "model", sum(count for _, count in lost))
    return trials.filter(is_enrolled)


def _official_lists(source: Source, others: dict[str, Path], prompts: Prompts, corpus: Corpus) -> None:
    settings, faults = source.settings.rsr2015, source.faults
    enrol_files = _chosen(source, settings.enrol_lists, _LISTS[".trn"], others)
    trial_files = _chosen(source, settings.trial_lists, _LISTS[".ndx"], others)
    if not enrol_files and not trial_files:
        remedy = "Copy key/ from the corpus, or make unofficial trials: --set corpus.rsr2015.trials_from_names=true"
        faults.add(source.path, "there are no lists under key/part3", remedy)
        return
    corpus.sources += enrol_files + trial_files
    corpus.notes.append(f"Lists used: {', '.join(path.name for path in enrol_files + trial_files)}.")
    enrolled = {
        m: entry for path in enrol_files for m, entry in (faults.attempt(read_enrolments, path, faults) or {}).items()
    }
    tables = [faults.attempt(read_trial_list, path, prompts, faults) for path in trial_files]
    trials = pl.concat([trial_table([], [], []), *(table for table in tables if table is not None)])
    tried = trials["model"].unique().to_list()
    present = {(utterance.set, utterance.gender) for utterance in corpus.utterances} & _ALL_LISTS
    for suffix, setting, models in (".trn", "enrol_lists", list(enrolled)), (".ndx", "trial_lists", tried):
        for name, gender in sorted(present - {(set_of(model[:4]), model[0]) for model in models}):
            cause = f"no {suffix} list for {name}, gender {gender}"
            faults.add(source.path, cause, f"Copy it into key/part3, or name it in corpus.rsr2015.{setting}")
    for name in "dev", "eval":
        own = {model: entry for model, entry in enrolled.items() if set_of(model[:4]) == name}
        listed = {(name, model[0]) for model in own}
        rows = trials.filter(pl.col("model").is_in([m for m in tried if (set_of(m[:4]), m[0]) in listed]))
        if own:
            enroll, places = {m: ids for m, (ids, _) in own.items()}, {m: at for m, (_, at) in own.items()}
            where = " or ".join(str(path) for path in trial_files if name in path.name.lower()) or str(source.path)
            rows = _of_enrolled_models(without_repeats(faults, where, rows), enroll, corpus)
            corpus.lists[name] = TrialList(name, enroll, rows, where, places)


def read(source: Source) -> Corpus:
    settings, faults = source.settings.rsr2015, source.faults
    audio, others, folders = _scan(source.path)
    prompt_files = _chosen(source, [settings.prompts] if settings.prompts else [], _PROMPTS, others)
    if not audio:
        faults.add(source.path, "holds no Part 3 audio, such as m101_02_064.sph", "Give the folder that holds RSR2015")
    if not prompt_files:
        faults.add(source.path, "infos/promptpart3.lst is missing", "Copy it, or name it in corpus.rsr2015.prompts")
    prompts = (faults.attempt(read_prompts, prompt_files[0], faults) if prompt_files else None) or {}
    readable = bool(prompts)
    corpus = Corpus([], sources=folders + prompt_files, published_counts=True)
    corpus.tolerated, corpus.tolerated_if_few = ("missing", "silent"), ("broken", "short", "duplicate", "narrowband")
    for session, sentence in sorted({(name[5:7], name[8:]) for name in audio} - prompts.keys()):
        if readable:
            faults.add(prompt_files[0], f"no prompt for session {session}, sentence {sentence}", "Restore the file")
        prompts[session, sentence] = ("0",), ""  # so that the other checks can go on
    corpus.utterances = [_utterance(name, path, prompts) for name, path in sorted(audio.items())]
    if settings.trials_from_names:
        corpus.notes.append("Trials were made from file names; they are not the official lists that the paper uses.")
    else:
        _official_lists(source, others, prompts, corpus)
    for name in "bkg", "dev", "eval":
        members = [utterance for utterance in corpus.utterances if utterance.set == name]
        official = [u for u in members if not _is_long(u) and u.session not in ENROL_SESSIONS]
        if members and (name == "bkg" or settings.trials_from_names):
            corpus.lists[name] = _crossed(name, _models(members), official)
        if members and name != "bkg" and settings.derived_conditions:
            derived = [u for u in members if _is_long(u) or u.session in ENROL_SESSIONS]
            corpus.lists[f"{name}-derived"] = _crossed(name, _models(members), derived)
    # Files that the lists name and the copy lacks are entered too, to be reported with their trials.
    for lists in corpus.lists.values():
        named = {name for ids in lists.enroll.values() for name in ids} | set(lists.trials["test"].unique())
        lacking = [name for name in sorted(named - audio.keys()) if (name[5:7], name[8:]) in prompts]
        corpus.utterances += [_utterance(name, source.path / f"{name}.sph", prompts) for name in lacking]
    if SYNTHETIC_MARK in others:
        corpus.synthetic, corpus.true_boundaries = True, others.get(TRUE_BOUNDARIES)
    corpus.notes.append(f"Found {plural(len(audio), 'file')} in the layout of RSR2015 Part 3, which has 35,100.")
    return corpus
