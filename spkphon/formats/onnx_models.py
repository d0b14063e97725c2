"""Speaker networks as ONNX: one input of frames (batch, frames, bands), and an embedding as the last output."""

import importlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from spkphon.arrays import Array
from spkphon.errors import SpkphonError, fault

BANDS = 80
MAX_NETWORK_BYTES = 1 << 30
HUB_PREFIXES = ("hf:", "https://huggingface.co/")
_EXPORT_AGAIN = "Give an ONNX export of a WeSpeaker or 3D-Speaker model"
_PROBED_LENGTHS = (96, 192)
_FATAL_ONLY = 4


def _optional(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        remedy = "Run `utils/setup.sh network` in the checkout, or `pip install '.[network]'`"
        raise SpkphonError(f"a pretrained network needs {module}, of the extra `network`. {remedy}.") from None


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:200].rstrip(".")


def downloaded(address: str) -> Path:
    """A file of a Hugging Face repository, in the hub's cache. Only a file that is not yet there is fetched."""
    prefix = next(prefix for prefix in HUB_PREFIXES if address.startswith(prefix))
    parts, revision = address.removeprefix(prefix).partition("?")[0].strip("/").split("/"), None
    if len(parts) > 4 and parts[2] in ("blob", "resolve"):  # as a browser shows it
        parts, revision = [*parts[:2], *parts[4:]], parts[3]
    if len(parts) < 3:
        raise fault(address, "names no file", "Write hf:OWNER/REPOSITORY/FILE.onnx")
    hub, repository, file = _optional("huggingface_hub"), "/".join(parts[:2]), unquote("/".join(parts[2:]))
    try:
        cached = hub.try_to_load_from_cache(repository, file, revision=revision)
        return Path(cached if isinstance(cached, str) else hub.hf_hub_download(repository, file, revision=revision))
    except Exception as error:
        remedy = "Check the name and your connection, or download the file and give its path"
        raise fault(address, f"could not be downloaded ({_first_line(error)})", remedy) from None


def _messages(message: Any) -> Iterator[Any]:
    """This protobuf message, and all within it."""
    yield message
    if message.DESCRIPTOR.name != "TensorProto":
        for field, value in message.ListFields():
            if field.message_type:
                for inner in [value] if hasattr(value, "ListFields") else value:
                    yield from _messages(inner)


class OnnxGraph:
    def __init__(self, content: bytes, where: object) -> None:
        self.where, onnx = where, _optional("onnx")
        try:
            self.model = onnx.load_model_from_string(content)
        except _optional("google.protobuf.message").DecodeError:
            raise fault(where, "is not an ONNX model, or is truncated", _EXPORT_AGAIN) from None
        graph = self.model.graph
        weights = {tensor.name for tensor in graph.initializer}
        inputs = [own.name for own in graph.input if own.name not in weights]
        if len(inputs) != 1 or not graph.output:
            raise fault(where, f"is not an ONNX model with one input, of {BANDS} fbanks a frame", _EXPORT_AGAIN)
        self.input: str = inputs[0]
        self.embedding: str = graph.output[-1].name

    @staticmethod
    def read(path: Path) -> OnnxGraph:
        if not path.is_file():
            raise fault(path, "there is no such network", "Give an ONNX file, or hf:OWNER/REPOSITORY/FILE.onnx")
        if path.stat().st_size > MAX_NETWORK_BYTES:
            raise fault(path, f"is larger than {MAX_NETWORK_BYTES >> 20} MB", _EXPORT_AGAIN)
        return OnnxGraph(path.read_bytes(), path)

    @property
    def is_wespeakers(self) -> bool:
        """By sherpa-onnx's metadata, or else by WeSpeaker's input name and its last step, which subtracts a mean."""
        metadata = {entry.key: entry.value for entry in self.model.metadata_props}
        if "framework" in metadata:
            return bool(metadata["framework"] == "wespeaker")
        last_steps = [node.op_type for node in self.model.graph.node if self.embedding in node.output]
        return self.input == "feats" and last_steps == ["Sub"]

    def with_outputs(self, layers: list[str]) -> bytes:
        """The model whose outputs are these layers, and then the embedding."""
        model = type(self.model)()
        model.CopyFrom(self.model)
        del model.graph.output[:]
        for name in [*layers, self.embedding]:
            model.graph.output.add().name = name
        return bytes(model.SerializeToString(deterministic=True))

    def _bottlenecks(self) -> list[str]:
        """The layers that lie on every path from the input to the embedding, in order."""
        passed: dict[str, list[str]] = {self.input: []}
        for node in self.model.graph.node:
            # The branches of an `If` read layers that the node itself does not list.
            nodes = (own for own in _messages(node) if own.DESCRIPTOR.name == "NodeProto")
            paths = [passed[name] for own in nodes for name in own.input if name in passed]
            if paths and node.op_type not in ("Shape", "Size"):
                shared = set(paths[0]).intersection(*paths[1:])
                passed |= {name: [*(layer for layer in paths[0] if layer in shared), name] for name in node.output}
        return passed.get(self.embedding, [])[:-1]

    def frame_layer(self) -> tuple[str, int] | None:
        """The last bottleneck that grows with the input, and its axis of time. Also checks that the network runs."""
        layers = self._bottlenecks()
        session = OnnxSession(self.with_outputs(layers), self.where)
        frames = np.sin(np.arange(max(_PROBED_LENGTHS) * BANDS, dtype=np.float32) ** 2).reshape(-1, BANDS)
        short, long = (session(frames[:length]) for length in _PROBED_LENGTHS)
        if short[-1].shape != long[-1].shape:
            raise fault(self.where, "gives a vector for each frame, and not one embedding", _EXPORT_AGAIN)
        for name, before, after in reversed(list(zip(layers, short, long))):
            grown = [axis for axis, sizes in enumerate(zip(before.shape, after.shape)) if sizes[0] < sizes[1]]
            if len(grown) == 1:
                # The input, merely turned or reshaped, is no layer of the network.
                is_input = np.array_equal(np.sort(after, axis=None), np.sort(frames, axis=None))
                return None if is_input else (name, grown[0])
        return None


class OnnxSession:
    """Runs on one thread, with the runtime's own operators, and reads no file."""

    def __init__(self, content: bytes, where: object) -> None:
        graph = OnnxGraph(content, where)
        if any(getattr(message, "data_location", 0) for message in _messages(graph.model)):
            raise fault(where, "keeps weights in other files", "Save it as one file, with onnx.save(onnx.load(...))")
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        runtime = _optional("onnxruntime")
        runtime.disable_telemetry_events()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = _FATAL_ONLY
        self._where, self._input = where, graph.input
        try:
            self._session = runtime.InferenceSession(content, options, ["CPUExecutionProvider"])
        except Exception as error:  # the runtime's errors share no other base
            raise fault(where, f"cannot be loaded ({_first_line(error)})", _EXPORT_AGAIN) from None

    def __call__(self, frames: Array) -> list[Array]:
        """From (frames, BANDS) to each output, for a batch of one."""
        try:
            return list(self._session.run(None, {self._input: frames[None]}))
        except Exception as error:
            cause = f"does not run on {len(frames)} frames of {BANDS} fbanks ({_first_line(error)})"
            raise fault(self._where, cause, _EXPORT_AGAIN) from None
