"""Runs DINOv2-small under ONNX Runtime. The graph is built here from plain arrays, so a model file holds no program."""

import os
from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from inspector_models.appearance.images import Image, Plane
from inspector_models.appearance.weights import MAX_WEIGHT, PATCH, WIDTH, Weights, merge_weights, quantise

BLOCKS = 8  # of 12. The later ones cost time, and did not find more
OUTPUT_BLOCKS = (-1, -3)  # counted from the last. That one sees more of the shape, and the other more of the texture
_HEADS = 6
_SHAPES_KEPT = 4  # of images, whose offsets are kept
_FUSED = "com.microsoft"  # the domain of ONNX Runtime's own operators
_CONSTANTS: Weights = {
    "max_weight": np.array(MAX_WEIGHT, np.float32),
    "signed_zero": np.array(0, np.int8),
    "logit_scale": np.array((WIDTH / _HEADS) ** -0.5, np.float32),
}


class _Graph:
    """The network as ONNX nodes. Its inputs are those that `_inputs` gives."""

    def __init__(self, weights: Weights) -> None:
        self._weights, self._nodes, self._used = weights | _CONSTANTS, list[Any](), set[str]()
        self.layer_inputs: dict[str, str] = {}
        tokens = self._node("Add", self._node("MatMul", "patches", "patch.weight"), "offsets")
        self._after_blocks = []
        for block in range(sum(name.endswith(".qkv.weight") for name in weights)):
            attend = self._rounded_attention if weights[f"{block}.qkv.weight"].dtype == np.int8 else self._attention
            attended = attend(self._layer(f"{block}.qkv", tokens))
            tokens = self._node("Add", tokens, self._layer(f"{block}.mix", attended))
            hidden = self._node("Gelu", self._layer(f"{block}.up", tokens), domain=_FUSED)
            tokens = self._node("Add", tokens, self._layer(f"{block}.down", hidden))
            self._after_blocks.append(tokens)

    def output(self, block: int) -> str:
        return self._scaled("output", self._after_blocks[block])

    def session(self, outputs: list[str]) -> Any:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # ONNX Runtime reads this once, as it loads
        import onnxruntime
        from onnx import TensorProto, helper, numpy_helper

        onnxruntime.disable_telemetry_events()
        graph = helper.make_graph(
            [helper.make_node(kind, inputs, results, **options) for kind, inputs, results, options in self._nodes],
            "dinov2",
            [
                helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, "count", width])
                for name, width in (("patches", 3 * PATCH**2), ("offsets", WIDTH))
            ],
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
            [numpy_helper.from_array(array, name) for name, array in self._weights.items() if name in self._used],
        )
        versions = [helper.make_opsetid("", 18), helper.make_opsetid(_FUSED, 1)]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # frames are inspected in parallel instead
        model = helper.make_model(graph, ir_version=9, opset_imports=versions).SerializeToString()
        return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])

    def _multiple(self, kind: str, inputs: list[str], count: int, **options: Any) -> list[str]:
        results = [f"node{len(self._nodes)}.{index}" for index in range(count)]
        self._nodes.append((kind, inputs, results, options))
        self._used.update(inputs)
        return results

    def _node(self, kind: str, *inputs: str, **options: Any) -> str:
        return self._multiple(kind, list(inputs), 1, **options)[0]

    def _attention(self, qkv: str) -> str:
        parts = self._multiple("Split", [qkv], 3, axis=2, num_outputs=3)
        return self._node("MultiHeadAttention", *parts, num_heads=_HEADS, domain=_FUSED)

    def _rounded_attention(self, qkv: str) -> str:
        """The same, with queries times keys in 8 bits. One head at a time stays in the CPU's cache."""
        parts, heads = self._multiple("Split", [qkv], 3 * _HEADS, axis=2, num_outputs=3 * _HEADS), []
        for head in range(_HEADS):
            queries, keys, values = parts[head::_HEADS]
            queries, query_step, query_zero = self._multiple("DynamicQuantizeLinear", [queries], 3)
            key_step = self._node("Div", self._node("ReduceMax", self._node("Abs", keys), keepdims=0), "max_weight")
            keys = self._node("Transpose", self._node("QuantizeLinear", keys, key_step, "signed_zero"), perm=[0, 2, 1])
            steps = (self._node("Mul", query_step, "logit_scale"), key_step)
            logits = self._node("MatMulIntegerToFloat", queries, keys, *steps, query_zero, domain=_FUSED)
            heads.append(self._node("MatMul", self._node("Softmax", logits), values))
        return self._node("Concat", *heads, axis=2)

    def _scaled(self, layer: str, values: str) -> str:
        if f"{layer}.shift" in self._weights:
            return self._node("LayerNormalization", values, f"{layer}.gain", f"{layer}.shift", epsilon=1e-6)
        return self._node("Mul", values, f"{layer}.gain")

    def _layer(self, layer: str, values: str) -> str:
        self.layer_inputs[layer] = values = self._scaled(layer, values)
        weight, bias = f"{layer}.weight", f"{layer}.bias"
        if self._weights[weight].dtype == np.int8:
            return self._node("DynamicQuantizeMatMul", values, weight, f"{layer}.step", "", bias, domain=_FUSED)
        return self._node("Add", self._node("MatMul", values, weight), bias)


def _inputs(image: Image, offsets: Callable[[int, int], Plane]) -> dict[str, Plane]:
    """Each token's pixels, and what is added to their projection. The first is the class token, which has no pixels."""
    rows, columns = image.shape[0] // PATCH, image.shape[1] // PATCH
    patches = image.reshape(rows, PATCH, columns, 3 * PATCH).swapaxes(1, 2).reshape(rows * columns, -1)
    return {"patches": np.pad(patches, ((1, 0), (0, 0))).astype(np.float32)[None], "offsets": offsets(rows, columns)}


def _offsets(weights: Weights, rows: int, columns: int) -> Plane:
    """The class token, and each patch's bias and position, (1, tokens, WIDTH).

    No float32 product is left to NumPy. Its last bit depends on the BLAS kernel, and rounding to 8 bits, layer after
    layer, turns that into several per cent of a score.
    """
    table = weights["positions"]
    down, across = (
        cv2.resize(np.eye(len(table)), (len(table), count), interpolation=cv2.INTER_CUBIC) for count in (rows, columns)
    )
    positions = (across @ np.tensordot(down, table, 1)).reshape(-1, WIDTH)
    return np.concatenate([weights["class_token"], positions + weights["patch.bias"]], dtype=np.float32)[None]


class Network:
    """Describes each 14x14 patch of an image. Safe to call from several threads at once."""

    def __init__(self, weights: Weights, blocks: tuple[int, ...] = OUTPUT_BLOCKS) -> None:
        self.weights, self._blocks = weights, blocks
        graph = _Graph(weights)
        self._session = graph.session(list(map(graph.output, blocks)))
        self._offsets = lru_cache(_SHAPES_KEPT)(partial(_offsets, weights))

    def __reduce__(self) -> tuple[type[Self], tuple[Weights, tuple[int, ...]]]:
        """A session cannot be sent to another process, so there it is built again."""
        return type(self), (self.weights, self._blocks)

    @classmethod
    def quantised(cls, published: Mapping[str, NDArray[np.float32]], example: Image) -> Self:
        """The first `BLOCKS` blocks in 8-bit arithmetic, balanced for images like `example`."""
        weights = merge_weights(published, BLOCKS)
        graph = _Graph(weights)
        inputs = graph.session(list(graph.layer_inputs.values())).run(
            None, _inputs(example, partial(_offsets, weights))
        )
        peaks = {layer: np.abs(seen[0]).max(axis=0) for layer, seen in zip(graph.layer_inputs, inputs, strict=True)}
        return cls(quantise(weights, peaks))

    def describe(self, image: Image) -> Plane:
        """The features, (rows, columns, WIDTH), of a BGR image whose sides are multiples of `PATCH`.

        They are the mean of the chosen blocks' outputs, each scaled to unit length.
        """
        outputs = np.concatenate(self._session.run(None, _inputs(image, self._offsets)))[:, 1:]
        outputs /= np.sqrt(np.vecdot(outputs, outputs))[..., None]
        return np.asarray(outputs.mean(axis=0).reshape(image.shape[0] // PATCH, -1, WIDTH), np.float32)
