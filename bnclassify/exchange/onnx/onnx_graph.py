"""An ONNX graph under construction, in which a tensor is its name and a constant is a NumPy array."""

from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

Tensor = str

_ML = "ai.onnx.ml"
_IR_VERSION = 9


class Graph:
    def __init__(self, taken: Collection[str]) -> None:
        """Start an empty graph, in which no working tensor gets one of the names that are `taken`."""
        self._names = (name for at in count() if (name := f"_{at}") not in taken)
        self._nodes: list[Any] = []
        self._constants: dict[tuple[Any, ...], Any] = {}
        self._versions = {"": 18}

    def __call__(
        self, operator: str, *inputs: Any, output: Tensor | None = None, **attributes: Any
    ) -> Tensor:
        """Add an operator. An input that is no tensor becomes a constant."""
        names = [one if isinstance(one, Tensor) else self.constant(one) for one in inputs]
        domain = _ML if operator == "LabelEncoder" else ""
        if domain:
            self._versions[domain] = 2
        if operator == "RegexFullMatch":
            self._versions[domain] = 20
        output = output or next(self._names)
        self._nodes.append(helper.make_node(operator, names, [output], domain=domain, **attributes))
        return output

    def constant(self, value: Any) -> Tensor:
        array = np.asarray(value)
        array = array.astype({"i": np.int64, "U": object}.get(array.dtype.kind, array.dtype))
        key = (array.dtype, array.shape, repr(array.tolist()) if array.dtype == object else array.tobytes())
        if key not in self._constants:
            self._constants[key] = numpy_helper.from_array(array, next(self._names))
        return self._constants[key].name

    def looked_up(self, keys: Tensor, codes: Mapping[Any, int], otherwise: int) -> Tensor:
        """The code of each string, or of each integer."""
        kind = "strings" if isinstance(next(iter(codes)), str) else "int64s"
        listed: dict[str, Any] = {f"keys_{kind}": list(codes), "values_int64s": list(codes.values())}
        return self("LabelEncoder", keys, default_int64=otherwise, **listed)

    def in_blocks(
        self, inputs: Sequence[Tensor], most: int, work: Callable[[list[Tensor]], Tensor]
    ) -> Tensor:
        """The lines that `work` gives for the inputs' rows, worked out for at most so many rows at a time."""
        rows = self("Gather", self("Shape", inputs[0]), 0)
        blocks = self("Div", self("Add", rows, most - 1), most)
        size = self("Div", self("Add", rows, self("Sub", blocks, 1)), self("Max", blocks, 1))
        outer, self._nodes = self._nodes, []
        turn, goes_on = next(self._names), next(self._names)
        start = self("Mul", turn, size)
        # The last row fills up the last block, since all must be of one size.
        chosen = self("Min", self("Range", start, self("Add", start, size), 1), self("Sub", rows, 1))
        result = work([self("Gather", name, chosen) for name in inputs])
        value = helper.make_tensor_value_info
        body = helper.make_graph(
            [*self._nodes, helper.make_node("Identity", [goes_on], [still := next(self._names)])],
            "block",
            [value(turn, TensorProto.INT64, []), value(goes_on, TensorProto.BOOL, [])],
            [value(still, TensorProto.BOOL, []), value(result, TensorProto.DOUBLE, [None, None])],
        )
        self._nodes = outer
        lines = self("Flatten", self("Loop", blocks, True, body=body), axis=2)
        return self("Gather", lines, self("Range", 0, rows, 1))

    def model(self, name: str, inputs: Sequence[Any], outputs: Sequence[Any], **fields: Any) -> Any:
        graph = helper.make_graph(self._nodes, name, inputs, outputs, list(self._constants.values()))
        sets = [helper.make_opsetid(domain, version) for domain, version in self._versions.items()]
        return helper.make_model(graph, opset_imports=sets, ir_version=_IR_VERSION, **fields)
