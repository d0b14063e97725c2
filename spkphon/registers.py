"""Sums of rows that stay in the processor's vector registers.

Numba writes a running sum of rows to memory at every step, which is several times slower. So the two innermost loops of
i-vector training are written with this small vocabulary, which Numba's own compiler turns into code for any processor.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import Any

import numpy as np

from spkphon.arrays import Array
from spkphon.jit import configured_numba

CACHE_LINE = 16
"""In float32 values."""


def aligned_zeros(shape: tuple[int, ...]) -> Array:
    """Float32 zeros that start on a cache line: a load across two lines costs twice as much."""
    room = np.zeros(math.prod(shape) + CACHE_LINE, np.float32)
    start = -room.ctypes.data // room.itemsize % CACHE_LINE
    return room[start : start + math.prod(shape)].reshape(shape)


@dataclass
class Code:
    """Each method adds instructions to a kernel. An array is its Numba type with its LLVM value; nothing is checked."""

    context: Any
    builder: Any

    @property
    def has_wide_registers(self) -> bool:
        """Whether the processor has AVX-512."""
        return "+avx512f" in self.context.codegen().magic_tuple()[2]

    def address(self, array: Any, *indices: Any) -> Any:
        numba = configured_numba()
        places = [self.context.get_constant(numba.intp, at) if isinstance(at, int) else at for at in indices]
        return numba.core.cgutils.get_item_pointer(self.context, self.builder, *array, places)

    def item(self, array: Any, *indices: Any) -> Any:
        return self.builder.load(self.address(array, *indices))

    def length(self, array: Any) -> Any:
        return self.builder.extract_value(array[1].shape, 0)

    @contextmanager
    def loop(self, count: Any) -> Iterator[Any]:
        with configured_numba().core.cgutils.for_range(self.builder, count) as loop:
            yield loop.index

    def prefetch(self, array: Any, *indices: Any) -> None:
        """Start to fetch an item's cache line, without waiting for it. The item need not lie within the array."""
        from llvmlite import ir

        pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        function = configured_numba().core.cgutils.get_or_insert_function(self.builder.module, kind, "llvm.prefetch.p0")
        to_read, second_level, of_data = flag(0), flag(2), flag(1)
        address = self.builder.bitcast(self.address(array, *indices), pointer)
        self.builder.call(function, [address, to_read, second_level, of_data])

    def zeros(self, width: int) -> HeldRow:
        from llvmlite import ir

        zeros = ir.VectorType(ir.FloatType(), width)(None)
        return HeldRow(self, configured_numba().core.cgutils.alloca_once_value(self.builder, zeros))

    def row(self, width: int, array: Any, *indices: Any) -> HeldRow:
        """A copy of array[*indices], a row of float32."""
        row = self.zeros(width)
        self.builder.store(self.builder.load(row.place_in(array, *indices), align=4), row.variable)
        return row


@dataclass
class HeldRow:
    """Some float32 values in registers."""

    code: Code
    variable: Any

    def place_in(self, array: Any, *indices: Any) -> Any:
        if array[0].layout != "C" or array[0].dtype.name != "float32":
            raise TypeError(f"rows must be contiguous float32, not {array[0]}")
        return self.code.builder.bitcast(self.code.address(array, *indices, 0), self.variable.type)

    def add(self, factor: Any, other: HeldRow) -> None:
        """self += factor * other."""
        from llvmlite import ir

        builder, lane = self.code.builder, ir.IntType(32)
        total = builder.load(self.variable)
        in_first_lane = builder.insert_element(total.type(ir.Undefined), factor, lane(0))
        factors = builder.shuffle_vector(in_first_lane, in_first_lane, ir.VectorType(lane, total.type.count)(None))
        product = builder.fmul(factors, builder.load(other.variable), flags=["contract"])
        builder.store(builder.fadd(total, product, flags=["contract"]), self.variable)

    def store(self, array: Any, *indices: Any) -> None:
        builder = self.code.builder
        builder.store(builder.load(self.variable), self.place_in(array, *indices), align=4)


class _Intrinsic:
    def __init__(self, write: Callable[..., None]) -> None:
        self._write = write

    def __call__(self, *arguments: Any) -> None:
        raise TypeError("only a kernel can call this")

    def _generate(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        arguments = [
            (kind, context.make_array(kind)(context, builder, value)) if hasattr(kind, "layout") else value
            for kind, value in zip(signature.args, values)
        ]
        self._write(Code(context, builder), *arguments)

    @cached_property
    def _numba_type_(self) -> Any:
        """Numba asks for this when it compiles a kernel that calls us, and so need not be imported before."""
        numba = configured_numba()

        @wraps(self._write)
        def typed(_context: Any, *kinds: Any) -> tuple[Any, Callable[..., None]]:
            return numba.void(*kinds), self._generate

        function, types = numba.extending.intrinsic(typed), numba.core.registry.cpu_target.typing_context
        types.refresh()
        return types.resolve_value_type(function)


def in_registers(write: Callable[..., None]) -> Callable[..., None]:
    """Make a function for the kernels of its own module, from one that takes a Code and then its arguments."""
    return _Intrinsic(write)
