"""Vectors from a pretrained speaker network: the speaker-phonetic vector of Yao et al., by pooling over a digit."""

from dataclasses import dataclass, fields
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import model_validator

from spkphon.arrays import Array, groups, offsets
from spkphon.errors import SpkphonError, fault
from spkphon.features.fbank import Fbank, Toolkit
from spkphon.formats.onnx_models import BANDS, HUB_PREFIXES, OnnxGraph, OnnxSession, downloaded
from spkphon.speaker.background import Background
from spkphon.speaker.extractor_kind import Extractor, ExtractorKind
from spkphon.tags import stored
from spkphon.takes import Takes
from spkphon.work import TrainingSet, Work

_LEAST_FRAMES = 48  # a network that strides by 8 and then takes a variance needs a few frames left


def pooled(layer: Array, bounds: Array) -> Array:
    """From a layer (steps, channels) and the bounds (takes + 1) of its takes in steps: (takes, 2 x channels)."""
    first = np.minimum(np.rint(bounds[:-1]), len(layer) - 1).astype(int)
    last = np.maximum(np.rint(bounds[1:]), first + 1).astype(int)
    return np.array([np.concatenate([layer[a:b].mean(axis=0), layer[a:b].std(axis=0)]) for a, b in zip(first, last)])


@stored("network_extractor")
@dataclass
class NetworkExtractor:
    onnx: Array
    """The model's bytes. Its outputs are the frame layer, if that is used, and then the embedding."""
    time_axis: int | None
    """Of the frame layer."""
    embedding_size: int

    @cached_property
    def _session(self) -> OnnxSession:
        return OnnxSession(self.onnx.tobytes(), "the model's network")

    def __getstate__(self) -> dict[str, Any]:
        """A session cannot be sent to a worker, which opens its own."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def _of_utterance(self, takes: Takes) -> Array:
        frames = takes.values - takes.values.mean(axis=0)
        frames = np.resize(frames, (max(len(frames), _LEAST_FRAMES), BANDS))
        outputs = self._session(frames)
        vectors = np.tile(outputs[-1].ravel(), (len(takes), 1))
        if self.time_axis is None:
            return vectors
        layer = np.moveaxis(outputs[0], self.time_axis, 0)
        layer = layer.reshape(len(layer), -1)
        return np.hstack([vectors, pooled(layer, offsets(takes.lengths) * len(layer) / len(frames))])

    def __call__(self, takes: Takes) -> Array:
        """(takes, dim): the embedding of the take's utterance, then the frame layer's mean and deviation in the take.

        The network hears each utterance once, as its takes joined.
        """
        vectors = np.concatenate([self._of_utterance(takes[rows]) for _, rows in groups(takes.cuts.utterance)])
        if not np.isfinite(vectors).all():
            raise SpkphonError("the network gave NaN or infinity. Export it again, in float32.")
        return vectors.astype(np.float32)


@lru_cache
def _toolkit_of(path: Path, _changed: object) -> Toolkit:
    return "wespeaker" if OnnxGraph.read(path).is_wespeakers else "3d_speaker"


class Pretrained(ExtractorKind):
    """A [pretrained network](pretrained.md). It chooses its own `features`, and needs no UBM."""

    kind: str = "network"
    network: Path | None = None
    """An ONNX file, or `hf:OWNER/REPOSITORY/FILE` on Hugging Face."""
    toolkit: Literal["auto", "wespeaker", "3d_speaker"] = "auto"
    """Whose fbanks the network was trained on. `auto` reads that from the file."""

    @model_validator(mode="before")
    @classmethod
    def _fetched(cls, section: Any) -> Any:
        if isinstance(section, dict) and (address := str(section.get("network"))).startswith(HUB_PREFIXES):
            return section | {"network": downloaded(address)}
        return section

    def front_end(self) -> Fbank:
        if self.toolkit != "auto":
            return Fbank(toolkit=self.toolkit)
        if self.network is None:
            return Fbank()
        return Fbank(toolkit=_toolkit_of(self.network, self.network.is_file() and self.network.stat().st_ctime_ns))

    def file(self) -> Path:
        if self.network is None:
            remedy = "Add --set extractor.network=FILE.onnx, or --set extractor.network=hf:OWNER/REPOSITORY/FILE.onnx"
            raise fault("extractor.network", "no network is named", remedy)
        return self.network

    def imported(self, work: Work) -> NetworkExtractor:
        graph = OnnxGraph.read(self.file())
        found = graph.frame_layer()
        if not found and self.unit == "digit":
            work.note(f"No frame layer was found in {self.file().name}, so each digit gets its utterance's embedding.")
        layers, time_axis = ([found[0]], found[1]) if found and self.unit == "digit" else ([], None)
        content = graph.with_outputs(layers)
        embedding = OnnxSession(content, self.file())(np.zeros((_LEAST_FRAMES, BANDS), np.float32))[-1]
        return NetworkExtractor(np.frombuffer(content, np.uint8), time_axis, embedding.size)

    def train(self, speech: TrainingSet, background: Background, work: Work) -> Extractor:
        raise SpkphonError("a pretrained network is not trained. Use import_network.py.")
