"""What a system is, in a few words that follow from its settings, and in the papers' notation where they have one."""

from spkphon.config.schema import System
from spkphon.speaker.network import Pretrained

_BACK_ENDS = {
    "lda": "LDA",
    "plda": "PLDA",
    "nap": "NAP",
    "svm": "SVM",
    "joint_density": "joint density",
    "network": "whitening",
}
_FRAME_SCORERS = {"gmm": "GMM-UBM", "hilam": "HiLAM"}
_VECTORS = {
    "hmm_supervector": "HMM-MAP",
    "jfa": "JFA vectors",
    "senone_ivector": "Senone i-vectors",
    "external": "Outside vectors",
}
_NORMS = {"none": "no norm", "adaptive_s": "adaptive s-norm", "svm_s": "S-norm", "s": ""}


def _vectors(system: System) -> str:
    extractor, ubm = system.extractor, system.ubm
    if isinstance(extractor, Pretrained):
        by_digit = extractor.unit == "digit" and system.backend.judges_digits_apart
        return f"Network {extractor.network.stem if extractor.network else ''}" + ", pooled by digit" * by_digit
    if extractor.kind == "ivector" and ubm.per_digit:
        return "An i-vector extractor for each digit"
    if extractor.kind == "ivector":
        modelling = "Spk-phon." if extractor.unit == "digit" else "Text-in."
        return f"{modelling}/{'con.' if extractor.trains_on_utterances else 'phon.'}"
    if extractor.kind in ("supervector", "eigenvoice"):
        model = "Digit-HMM" if ubm.states > 1 else "State-GMM" if ubm.per_digit else "GMM"
        return f"{model}-{'MAP' if extractor.kind == 'supervector' else 'JFA'}"
    return _VECTORS.get(extractor.kind, extractor.kind) + " of utterances" * (extractor.unit == "utterance")


def method(system: System, in_folds: bool = False) -> str:
    """As in 'Spk-phon./phon. + PLDA, cm'. Folds override the sets that a system asks to train on."""
    if system.fusion.systems:
        return f"Fusion of {', '.join(system.fusion.systems)}"
    backend, norm = system.backend, system.normalisation.kind
    first = _FRAME_SCORERS.get(backend.kind, backend.kind) if backend.scores_frames else _vectors(system)
    weighs_digits = backend.judges_digits_apart and system.extractor.unit == "digit"
    added = [
        "" if backend.scores_frames or backend.kind == "cosine" else _BACK_ENDS.get(backend.kind, backend.kind),
        {"confidence": "cm", "duration": "duration weights"}.get(system.fusion.weights, "") * weighs_digits,
        _NORMS.get(norm, f"{norm.upper()}-norm"),
    ]
    usual_features = "fbank" if isinstance(system.extractor, Pretrained) else "plp"
    remarks = [
        f"{system.features.kind} features" * (system.features.kind != usual_features),
        " + ".join(system.training.sets) * (system.training.sets != ["bkg"] and not in_folds),
        "by gender" * system.training.by_gender,
        "augmented" * system.training.augmented,
    ]
    after, aside = (", ".join(filter(None, words)) for words in (added, remarks))
    return first + f" + {after}" * bool(after) + f" ({aside})" * bool(aside)
