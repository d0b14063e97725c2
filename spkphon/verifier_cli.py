"""The subcommands that use a trained model. Each imports what it needs, so that --help starts quickly."""

import argparse
import dataclasses
import json
import signal
import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from spkphon.errors import SpkphonError, fault
from spkphon.garbage import many_objects

if TYPE_CHECKING:
    from spkphon.corpora.options import CorpusSettings
    from spkphon.verifier import Verifier

EXIT_REJECTED = 1


def _verifier(options: argparse.Namespace) -> Verifier:
    from spkphon.verifier import Verifier

    verifier = Verifier(options.model, options.plugin)
    if verifier.synthetic:
        print("note: this model was trained on synthetic speech, and is not for real voices.", file=sys.stderr)
    return verifier


def _inputs(options: argparse.Namespace, *others: Path) -> list[Path]:
    return [*options.model.iterdir(), *options.plugin, *others]


def _warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        print(f"warning: {warning}", file=sys.stderr)


@many_objects()
def _enroll(options: argparse.Namespace) -> None:
    from spkphon.formats.owned import require_apart
    from spkphon.verifier import Voiceprint

    if len(options.recordings) % 2:
        raise SpkphonError("give each recording followed by its digits, as in: one.wav 0123456789 two.wav 5820")
    verifier, paths = _verifier(options), options.recordings[::2]
    require_apart([options.voiceprint], _inputs(options, *map(Path, paths)))
    earlier = Voiceprint.load(options.voiceprint) if options.add else None
    voiceprint = verifier.enroll(zip(paths, options.recordings[1::2]), options.gender, earlier)
    voiceprint.save(options.voiceprint, options.force or options.add)
    if options.json:
        print(json.dumps({"takes": voiceprint.takes, "missing": voiceprint.missing, "gender": voiceprint.gender}))
        return
    cohort = f", scored against cohort {voiceprint.gender}" if voiceprint.gender else ""
    print(f"Wrote {options.voiceprint}{cohort}.")
    print(f"Still missing: {' '.join(voiceprint.missing)}" if voiceprint.missing else "Every digit is enrolled.")


@many_objects()
def _verify(options: argparse.Namespace) -> int:
    from spkphon.verifier import Voiceprint

    verifier, voiceprint = _verifier(options), Voiceprint.load(options.voiceprint)
    decision = verifier.verify(voiceprint, options.recording, options.prompt, options.threshold, options.false_accept)
    if options.json:
        print(json.dumps(dataclasses.asdict(decision)))
    else:
        print(f"{'ACCEPT' if decision.accepted else 'REJECT'}: {decision.reason}")
        print(f"log-likelihood ratio {decision.llr:.2f}, threshold {decision.threshold:.2f}; heard '{decision.heard}'")
        for digit in decision.digits:
            score = "not enrolled" if digit.score is None else f"score {digit.score:6.2f}"
            print(f"  {digit.word}  {digit.start:.2f}-{digit.end:.2f} s  {score}  confidence {digit.confidence:.2f}")
    return 0 if decision.accepted else EXIT_REJECTED


@many_objects()
def _identify(options: argparse.Namespace) -> int:
    from spkphon.verifier import read_voiceprints

    verifier = _verifier(options)
    voiceprints, others = read_voiceprints(options.folder)
    _warn(f"{path} is passed over: only files such as NAME.voiceprint count." for path in others)
    found = verifier.identify(voiceprints, options.recording, options.prompt, options.threshold, options.false_accept)
    if options.json:
        print(json.dumps(dataclasses.asdict(found)))
    else:
        print(f"{'nobody' if found.speaker is None else found.speaker}: {found.reason}")
        print(f"log-likelihood ratio {found.llr:.2f}, threshold {found.threshold:.2f}; heard '{found.heard}'")
    return EXIT_REJECTED if found.speaker is None else 0


def _prompt(options: argparse.Namespace) -> None:
    from spkphon.verifier import Verifier, Voiceprint

    verifier = Verifier(options.model, options.plugin)
    print(verifier.random_prompt(options.length, Voiceprint.load(options.voiceprint) if options.voiceprint else None))


@many_objects()
def _align(options: argparse.Namespace) -> None:
    from spkphon.formats.owned import owned_file
    from spkphon.verifier.boundaries import ctm_text, write_textgrid

    if options.ctm and options.textgrid and options.ctm.resolve() == options.textgrid.resolve():
        raise fault(options.ctm, "is named for both the CTM and the TextGrid", "Give two files")
    digits = _verifier(options).align(options.recording, options.prompt)
    inputs, ctm = _inputs(options, options.recording), ctm_text(options.recording, digits)
    with ExitStack() as drafts:
        if options.textgrid:
            draft = drafts.enter_context(owned_file(options.textgrid, options.force, inputs))
            write_textgrid(draft, options.recording, digits)
        if options.ctm:
            drafts.enter_context(owned_file(options.ctm, options.force, inputs)).write_text(ctm, encoding="utf-8")
    if not options.ctm:
        print(ctm, end="")


def _corpus_settings(options: argparse.Namespace, path: Path) -> CorpusSettings | None:
    if not options.config and not options.set:
        return None
    from spkphon.config.load import load_config

    return load_config(options.config or "conf/custom.yaml", options.set, str(path)).corpus


def _score(options: argparse.Namespace) -> None:
    import polars as pl

    settings = _corpus_settings(options, options.data)
    scored = _verifier(options).score(options.data, options.trials, settings, options.nj)
    _warn(scored.warnings)
    columns = [pl.col("model", "test", "score")]
    if options.labels:
        if "target" not in scored.trials.columns:
            raise SpkphonError("the trials have no labels to print. Leave out --labels.")
        columns.append(pl.col("target").replace_strict({True: "target", False: "nontarget"}))
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # end quietly if the reader, such as `head`, has had enough
    for rows in scored.trials.select(columns).iter_slices(100_000):
        print(rows.write_csv(separator=" ", include_header=False, quote_style="never", float_precision=6), end="")


def _adapt(options: argparse.Namespace) -> None:
    settings = _corpus_settings(options, options.corpus)
    _warn(_verifier(options).adapt(options.corpus, options.new_model, options.force, settings, options.nj))
    print(f"Wrote {options.new_model}. Enrol everyone with it: voiceprints of {options.model} do not carry over.")


def _add_thresholds(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recording", type=Path)
    parser.add_argument("prompt")
    parser.add_argument("--json", action="store_true", help="print JSON")
    strictness = parser.add_mutually_exclusive_group()
    strictness.add_argument("--false-accept", type=float, metavar="RATE", help="accept this share of impostors")
    strictness.add_argument("--threshold", type=float, metavar="LLR")


def _add_corpus_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", help="a config whose `corpus` section says how to read the data")
    parser.add_argument("--set", action="append", default=[], metavar="corpus.KEY=VALUE")
    parser.add_argument("--nj", type=int, help="workers; by default one a core")


def add_verifier_commands(commands: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    def command(name: str, action: Callable[[argparse.Namespace], int | None], summary: str) -> argparse.ArgumentParser:
        own = commands.add_parser(name, help=summary, description=summary)
        own.set_defaults(action=action)
        own.add_argument("model", type=Path, help="the model/ folder of a run")
        own.add_argument(
            "--plugin", action="append", default=[], type=Path, metavar="FILE", help="defines parts that the model uses"
        )
        return own

    enroll = command("enroll", _enroll, "make a voiceprint, or add to one")
    enroll.add_argument("voiceprint", type=Path)
    enroll.add_argument("recordings", nargs="+", metavar="RECORDING DIGITS")
    enroll.add_argument("--gender", choices=("m", "f"), help="the cohort; by default the closer one")
    enroll.add_argument("--json", action="store_true", help="print JSON")
    existing = enroll.add_mutually_exclusive_group()
    existing.add_argument("--add", action="store_true", help="add the recordings to an existing voiceprint")
    existing.add_argument("--force", action="store_true", help="replace an existing voiceprint")

    verify = command("verify", _verify, "check a speaker and a prompt: exit 0 to accept, 1 to reject, 2 on error")
    verify.add_argument("voiceprint", type=Path)
    _add_thresholds(verify)

    identify = command("identify", _identify, "name the speaker: exit 0 for someone, 1 for nobody, 2 on error")
    identify.add_argument("folder", type=Path, help="a folder of voiceprints")
    _add_thresholds(identify)

    prompt = command("prompt", _prompt, "print unpredictable digits for a speaker to say")
    prompt.add_argument("voiceprint", nargs="?", type=Path, help="draw only digits that it has enrolled")
    prompt.add_argument("--length", type=int, default=5)

    score = command("score", _score, "print 'model test score' for each trial on new data")
    score.add_argument("data", type=Path, help="a Kaldi data directory or a table")
    score.add_argument("trials", nargs="?", type=Path, help="by default the data's own, or else generated ones")
    score.add_argument("--labels", action="store_true", help="add each trial's label as a fourth column")
    _add_corpus_options(score)

    adapt = command("adapt", _adapt, "fit a model to another room, microphone or accent")
    adapt.add_argument("corpus", type=Path, help="a dozen speakers with five strings each, or more")
    adapt.add_argument("new_model", type=Path)
    adapt.add_argument("--force", action="store_true", help="replace another model in NEW_MODEL")
    _add_corpus_options(adapt)

    align = command("align", _align, "find the digits' boundaries")
    align.add_argument("recording", type=Path)
    align.add_argument("prompt")
    align.add_argument("--ctm", type=Path, help="write the CTM here, not to standard output")
    align.add_argument("--textgrid", type=Path, help="also write a Praat TextGrid")
    align.add_argument("--force", action="store_true", help="replace files that spkphon did not write")
