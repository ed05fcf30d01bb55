"""Writes an ONNX graph, one operator at a time."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import DTypeLike
from onnx import helper, numpy_helper

from paraling.errors import ParalingError

RUNTIME = "com.microsoft"  # the domain of ONNX Runtime's own operators
_HEADER: dict[str, Any] = {"ir_version": 10, "producer_name": "paraling"}
FIRST_BYTES = onnx.ModelProto(**_HEADER).SerializeToString()  # of every file that is written here
_MOST_BYTES = 2_000_000_000  # of constants in the file, whose format ends at 2 GiB
_PAGE = 65_536  # weights that start on a multiple of it can be mapped into memory

Operand = str | np.ndarray | np.generic
Shapes = Mapping[str, tuple[DTypeLike, Sequence[int | str] | None]]


class Graph:
    """Values are known by their names. An array given as an operand becomes a constant."""

    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: dict[str, np.ndarray] = {}
        self._numbers = itertools.count()

    def op(self, kind: str, *operands: Operand, name: str = "", **attributes: Any) -> str:
        """Add an operator, and return the name of its output."""
        return self.ops(kind, *operands, outputs=1, name=name, **attributes)[0]

    def ops(
        self, kind: str, *operands: Operand, outputs: int, name: str = "", **attributes: Any
    ) -> list[str]:
        """Add an operator that has several outputs, and return their names."""
        name = name or self.new_name(kind)
        names = [name, *(f"{name}_{number}" for number in range(1, outputs))]
        inputs = [item if isinstance(item, str) else self._constant(item) for item in operands]
        self._nodes.append(helper.make_node(kind, inputs, names, name, **attributes))
        return names

    def cast(self, value: str, kind: DTypeLike, name: str = "") -> str:
        return self.op("Cast", value, name=name, to=helper.np_dtype_to_tensor_dtype(np.dtype(kind)))

    def new_name(self, kind: str) -> str:
        return f"{kind}_{next(self._numbers)}"

    def body(self, inputs: Shapes, build: Callable[[], Shapes]) -> onnx.GraphProto:
        """The operators that `build` adds, for an If or a Loop. It returns their outputs."""
        outer, self._nodes = self._nodes, []
        outputs = build()
        nodes, self._nodes = self._nodes, outer
        return helper.make_graph(
            nodes, self.new_name("body"), _declared(inputs), _declared(outputs)
        )

    def model(
        self, inputs: Shapes, outputs: Shapes, weights: Path | None = None, **metadata: str
    ) -> bytes:
        """The contents of an ONNX file. `inputs` and `outputs` give each one's type and shape.

        With `weights`, large constants go to that file, which must stay beside the ONNX file.
        Without it, the model must be under 2 GB.
        """
        if not weights and sum(array.nbytes for array in self._constants.values()) > _MOST_BYTES:
            raise ParalingError("One ONNX file holds 2 GB. Use `precision: int8`, or lower layers.")
        constants = [self._tensor(name, weights) for name in self._constants]
        graph = helper.make_graph(self._nodes, "paraling", _declared(inputs), _declared(outputs))
        graph.initializer.extend(constants)
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid(RUNTIME, 1)]
        model = helper.make_model(graph, opset_imports=opsets, **_HEADER)
        helper.set_model_props(model, metadata)
        return model.SerializeToString()

    def _constant(self, array: np.ndarray | np.generic) -> str:
        name = f"constant_{len(self._constants)}"
        self._constants[name] = np.asarray(array)
        return name

    def _tensor(self, name: str, weights: Path | None) -> onnx.TensorProto:
        array = self._constants[name]
        if weights is None or array.nbytes < _PAGE:
            return numpy_helper.from_array(array, name)
        with weights.open("ab") as file:
            file.write(bytes(-file.tell() % _PAGE))
            place = {"location": weights.name, "offset": file.tell(), "length": array.nbytes}
            file.write(array.tobytes())
        tensor = onnx.TensorProto(
            name=name,
            dims=array.shape,
            data_type=helper.np_dtype_to_tensor_dtype(array.dtype),
            data_location=onnx.TensorProto.EXTERNAL,
        )
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        return tensor


def _declared(values: Shapes) -> list[onnx.ValueInfoProto]:
    return [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(kind)), shape)
        for name, (kind, shape) in values.items()
    ]
