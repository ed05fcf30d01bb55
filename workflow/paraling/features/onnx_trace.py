"""Turns numpy code into ONNX operators, so that one function serves the pipeline and an export.

The code is called with a `Traced` array, which records what is done to it. Only the part of numpy
that paraling traces is known here, and anything else raises an error.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partialmethod
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from paraling.audio.traceable import either, repeat
from paraling.features.onnx_graph import Graph, Operand

_END = np.iinfo(np.int64).max  # as a slice's bound, it lies past every axis
_OPERATORS = {
    np.add: "Add",
    np.subtract: "Sub",
    np.multiply: "Mul",
    np.divide: "Div",
    np.remainder: "Mod",
    np.power: "Pow",
    np.matmul: "MatMul",
    np.absolute: "Abs",
    np.sqrt: "Sqrt",
    np.minimum: "Min",
    np.maximum: "Max",
    np.equal: "Equal",
    np.less: "Less",
    np.less_equal: "LessOrEqual",
    np.greater: "Greater",
    np.greater_equal: "GreaterOrEqual",
    np.bitwise_and: "And",
    np.bitwise_or: "Or",
    np.invert: "Not",
}


@dataclass(eq=False)
class Traced(NDArrayOperatorsMixin):
    """The value `name` in `graph`. Its type follows numpy's rules, and its shape is traced too.

    There are no views: writing to an array changes no slice of it.
    """

    graph: Graph
    name: str
    dtype: np.dtype

    def op(self, kind: str, *operands: Any, dtype: Any = None, **attributes: Any) -> "Traced":
        """Add an operator, whose output has this array's type unless `dtype` is given."""
        name = self.graph.op(kind, *(_operand(each) for each in operands), **attributes)
        return Traced(self.graph, name, np.dtype(dtype or self.dtype))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, out: Any = None) -> Any:
        if ufunc is np.not_equal:
            return ~np.equal(*inputs)
        if ufunc is np.floor_divide:  # ONNX rounds whole numbers towards zero
            return self.op("Div", inputs[0] - inputs[0] % inputs[1], inputs[1])
        if method != "__call__" or ufunc not in _OPERATORS:
            return NotImplemented
        *kinds, result = ufunc.resolve_dtypes(
            (*(getattr(x, "dtype", type(x)) for x in inputs), None)
        )
        value = self.op(_OPERATORS[ufunc], *map(_operand, inputs, kinds), dtype=result)
        return value.astype(out[0].dtype) if out else value

    def __array_function__(self, function: Any, types: Any, args: Any, keys: Any) -> Any:
        known = _FUNCTIONS.get(function)
        return known(self, *args, **keys) if known else NotImplemented

    def __bool__(self) -> bool:
        raise TypeError("A traced array has no value to test. Use `either` or `np.where`.")

    __iter__ = None

    def __getitem__(self, key: Any) -> "Traced":
        """Only the last item of `key` may be a number or an array. Any number may be traced."""
        x = self
        for axis, item in enumerate(key if isinstance(key, tuple) else [key]):
            if item is None:
                x = x.op("Unsqueeze", x, [axis])
            elif isinstance(item, slice):
                step = item.step or 1
                first, last = (0, _END) if step > 0 else (-1, -_END)
                start = first if item.start is None else item.start
                stop = last if item.stop is None else item.stop
                x = x.op("Slice", x, x._vector(start), x._vector(stop), [axis], [step])
            else:
                is_mask = getattr(item, "dtype", None) == np.bool
                x = x.op("Compress" if is_mask else "Gather", x, item, axis=axis)
        return x

    def __setitem__(self, key: "Traced", values: Any) -> None:
        """For a vector: one value under a mask, or a value for each of some places."""
        if key.dtype == np.bool:
            self.name = _where(self, key, values, self).name
        else:
            self.name = self.op("ScatterElements", self, key, _operand(values, self.dtype)).name

    @property
    def shape(self) -> "Traced":
        return self.op("Shape", self, dtype=np.int64)

    @property
    def size(self) -> "Traced":
        return self.op("Size", self, dtype=np.int64)

    def astype(self, dtype: Any) -> "Traced":
        name = self.name if self.dtype == dtype else self.graph.cast(self.name, dtype)
        return Traced(self.graph, name, np.dtype(dtype))

    def reshape(self, *shape: Any) -> "Traced":
        return self.op("Reshape", self, self._vector(*shape), allowzero=1)

    def argmax(self) -> "Traced":
        """For a vector."""
        return self.op("ArgMax", self._as_numbers(), keepdims=0, dtype=np.int64)

    def cumsum(self, axis: int) -> "Traced":
        return self.op("CumSum", self, axis)

    def _reduced(
        self, kind: str, axis: int | None = None, dtype: Any = None, keepdims: bool = False
    ) -> "Traced":
        result = dtype or getattr(np, kind)(np.ones(1, self.dtype)).dtype
        x, axes = self.astype(result)._as_numbers(), [] if axis is None else [[axis]]
        return x.op(f"Reduce{kind.title()}", x, *axes, keepdims=int(keepdims)).astype(result)

    min, max = partialmethod(_reduced, "min"), partialmethod(_reduced, "max")
    sum, mean = partialmethod(_reduced, "sum"), partialmethod(_reduced, "mean")

    def _as_numbers(self) -> "Traced":
        return self.astype(np.int32) if self.dtype == np.bool else self

    def _vector(self, *numbers: Any) -> Any:
        if all(isinstance(number, int) for number in numbers):
            return numbers
        return _stack(self, numbers)


def _operand(value: Any, dtype: Any = None) -> Operand:
    if isinstance(value, Traced):
        return value.astype(dtype or value.dtype).name
    return value if isinstance(value, str) else np.asarray(value, dtype)


def _type_of(*values: Any) -> np.dtype:
    return np.result_type(*(getattr(value, "dtype", value) for value in values))


# These stand for numpy's functions. The first argument is any traced one among the rest.


def _stack(traced: Traced, values: Any) -> Traced:
    kind = _type_of(*values)
    rows = [traced.op("Unsqueeze", _operand(value, kind), [0]) for value in values]
    return traced.op("Concat", *rows, axis=0, dtype=kind)


def _where(traced: Traced, mask: Any, *values: Any) -> Traced:
    kind = _type_of(*values)
    return traced.op("Where", mask, *(_operand(value, kind) for value in values), dtype=kind)


def _pad(_: Traced, vector: Traced, widths: Any) -> Traced:
    before, after = widths if isinstance(widths, tuple) else (widths, widths)
    return vector.op("Pad", vector, vector._vector(before, after))


def _einsum(traced: Traced, formula: str, *arrays: Any, dtype: Any = None) -> Traced:
    kind = dtype or _type_of(*arrays)
    return traced.op("Einsum", *(_operand(x, kind) for x in arrays), equation=formula, dtype=kind)


@dataclass
class _Spectra:
    """ONNX has no arithmetic on complex numbers."""

    real: Traced
    imag: Traced


def _rfft(_: Traced, rows: Traced, length: Any) -> _Spectra:
    x = rows.astype(np.float64)[:, :, None]
    parts = x.op("DFT", x, length, onesided=1).astype(rows.dtype)
    return _Spectra(parts[:, :, 0], parts[:, :, 1])


def _irfft(_: Traced, rows: Traced) -> Traced:
    """For rows of real numbers."""
    x = rows.op("Concat", rows, rows[:, -2:0:-1], axis=1).astype(np.float64)[:, :, None]
    return x.op("DFT", x, inverse=1)[:, :, 0].astype(rows.dtype)


_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.stack: _stack,
    np.where: _where,
    np.pad: _pad,
    np.einsum: _einsum,
    np.fft.rfft: _rfft,
    np.fft.irfft: _irfft,
    np.arange: lambda like, stop: like.op("Range", 0, stop, 1, dtype=np.int64),
    np.clip: lambda _, x, low, high, out=None: np.minimum(np.maximum(x, low), high),
    np.flatnonzero: lambda _, x: x.op("NonZero", x, dtype=np.int64)[0],
    np.zeros_like: lambda _, x, dtype=None: x.op(
        "Expand", np.zeros((), dtype or x.dtype), x.shape, dtype=dtype
    ),
}


@either.register
def _either(condition: Traced, then: Any, otherwise: Any) -> Traced:
    results = []

    def outputs(branch: Any) -> Any:
        value = branch()
        results.append(result := condition.op("Identity", value, dtype=value.dtype))
        return {result.name: (result.dtype, None)}

    bodies = {
        "then_branch": condition.graph.body({}, lambda: outputs(then)),
        "else_branch": condition.graph.body({}, lambda: outputs(otherwise)),
    }
    return results[0].op("If", condition, **bodies)


@repeat.register
def _repeat(count: Traced, step: Any, state: Any) -> Traced:
    graph = count.graph
    number, going, before = (graph.new_name(name) for name in ("number", "going", "state"))

    def outputs() -> Any:
        after = step(Traced(graph, number, count.dtype), Traced(graph, before, state.dtype))
        return {
            graph.op("Identity", going): (np.bool, ()),
            graph.op("Identity", after.name): (state.dtype, None),
        }

    inputs = {number: (np.int64, ()), going: (np.bool, ()), before: (state.dtype, None)}
    return count.op("Loop", count, "", state, body=graph.body(inputs, outputs), dtype=state.dtype)
