"""Layers of weights, exponentials and the softmax. The size of a batch changes no bit of them."""

import math
from functools import partial
from itertools import product
from typing import Any, Literal, get_args

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ordsel.core.arrays import Cube, IndexMatrix, Indices, Matrix, Vector
from ordsel.kernels.compiler import helper, inline, kernel

ROWS, OUTPUTS = 6, 8  # a tile: 12 of AVX2's 16 registers
BLOCK = 30  # rows that go through all the layers together, while their values are in the cache

Activation = Literal["identity", "relu", "tanh", "logistic", "sigmoid_shares"]
ACTIVATIONS = get_args(Activation)
_RELU, _TANH, _LOGISTIC, _SHARES = range(1, len(ACTIVATIONS))

_TAYLOR = tuple(1 / math.factorial(power) for power in range(13, -1, -1))
# Adding this leaves a number's nearest integer, plus the bias of an exponent, in the lowest bits.
_ROUNDER = 1.5 * 2**52 + 1023
# ln 2, in a part that has few bits and a remainder.
_LN2 = 0.6931471803691238, 1.9082149292705877e-10


def _multiply_add(builder: Any, *operands: Any) -> Any:
    kind = operands[0].type
    name = f"v{kind.count}f64" if isinstance(kind, ir.VectorType) else "f64"
    function = ir.FunctionType(kind, [kind] * 3)
    declared = cgutils.get_or_insert_function(builder.module, function, f"llvm.fmuladd.{name}")
    return builder.call(declared, operands)


@intrinsic  # type: ignore[untyped-decorator]
def _fma(_context: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, with one rounding if the processor can."""
    return a(a, b, c), lambda _context, builder, _signature, args: _multiply_add(builder, *args)


@inline
def _exp(x: float) -> float:
    """2^k * e^r, good to a unit in the last place. Unlike the C library's, it can be vectorised.

    Results below 1e-307 are 0, and those above 8e307 are infinite.
    """
    shifted = np.float64(_fma(x, 1 / math.log(2), _ROUNDER))
    k, series = _ROUNDER - shifted, 0.0
    r = _fma(k, _LN2[1], _fma(k, _LN2[0], x))
    for i in range(len(_TAYLOR)):
        series = _fma(series, r, _TAYLOR[i])
    power = np.int64(shifted.view(np.int64) << 52).view(np.float64)
    return 0.0 if x < -707 else np.inf if x > 709 else float(series * power)


@kernel
def exponentiate(values: Vector) -> None:
    """In place."""
    for i in range(len(values)):
        values[i] = _exp(values[i])


@kernel
def covariance_terms(
    squares: Matrix, smooth: float, rough: float, decay: float, rounding: float
) -> Cube:
    """The two terms of a Gaussian process's covariance, at these squared distances."""
    terms = np.empty((2, *squares.shape))
    for row in range(len(squares)):
        for j in range(squares.shape[1]):
            square = squares[row, j]
            terms[0, row, j] = smooth * _exp(-0.5 * square)
            terms[1, row, j] = rough * _exp((rounding - math.sqrt(square + rounding**2)) * decay)
    return terms


@inline
def _softmax(values: Vector, width: int) -> None:
    for first in range(len(values) // width):
        top = -np.inf
        for j in range(width):
            top = max(top, values[np.uint64(first * width + j)])
        for j in range(width):
            score = values[np.uint64(first * width + j)]
            values[np.uint64(first * width + j)] = 0.0 if score == top else score - top
    exponentiate(values)
    for first in range(len(values) // width):
        total = 0.0
        for j in range(width):
            total += values[np.uint64(first * width + j)]
        for j in range(width):
            values[np.uint64(first * width + j)] /= total


@kernel
def softmax(scores: Cube) -> None:
    """Turn scores into probabilities along the last axis, in place."""
    if scores.shape[2] == 2:  # spelt out, so that its loops are unrolled
        _softmax(scores.ravel(), 2)
    else:
        _softmax(scores.ravel(), scores.shape[2])


@intrinsic  # type: ignore[untyped-decorator]
def _tile(
    _context: Any, X: Any, rows: Any, strips: Any, weights: Any, out: Any, place: Any, floor: Any
) -> Any:
    """Fill these `strips` of `OUTPUTS` columns in these `rows`, keeping the sums in registers.

    The `place` is `at` and `inputs`. From `at`, each strip's `weights` are its biases, and then
    its factors for each input. No result is below the `floor`.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        X, weights, out = (
            context.make_array(signature.args[i])(context, builder, args[i]) for i in (0, 3, 4)
        )
        rows, strips, (at, inputs) = (cgutils.unpack_tuple(builder, args[i]) for i in (1, 2, 5))
        vector, zero, one = ir.VectorType(ir.DoubleType(), OUTPUTS), at.type(0), at.type(1)
        layer = builder.bitcast(builder.gep(weights.data, [at]), vector.as_pointer())

        def strip_weights(strip: Any, i: Any) -> Any:
            i = builder.add(builder.mul(strip, builder.add(inputs, one)), i)
            return builder.load(builder.gep(layer, [i]), align=8)

        def cell(array: Any, row: Any, column: Any) -> Any:
            width = builder.extract_value(array.shape, 1)
            return builder.gep(array.data, [builder.add(builder.mul(row, width), column)])

        def broadcast(value: Any) -> Any:
            some = builder.insert_element(vector(None), value, zero)
            return builder.shuffle_vector(some, some, ir.VectorType(ir.IntType(32), OUTPUTS)(None))

        sums = [
            (row, strip, cgutils.alloca_once_value(builder, strip_weights(strip, zero)))
            for row, strip in product(rows, strips)
        ]
        with cgutils.for_range(builder, inputs) as loop:
            for row, strip, total in sums:
                x = broadcast(builder.load(cell(X, row, loop.index)))
                factors = strip_weights(strip, builder.add(loop.index, one))
                builder.store(_multiply_add(builder, x, factors, builder.load(total)), total)
        for row, strip, total in sums:
            value, least = builder.load(total), broadcast(args[6])
            value = builder.select(builder.fcmp_ordered("<", value, least), least, value)
            first = cell(out, row, builder.mul(strip, at.type(OUTPUTS)))
            builder.store(value, builder.bitcast(first, vector.as_pointer()), 8)

    if X.layout != "C":
        raise TypeError("The rows must be contiguous")
    return types.void(X, rows, strips, weights, out, place, floor), generate


@partial(helper, forceinline=True, fastmath={"reassoc", "contract"})
def _dot(X: Matrix, row: int, inputs: int, weights: Vector, at: int) -> float:
    total = 0.0
    for i in range(np.uint64(inputs)):
        total += X[np.uint64(row), i] * weights[np.uint64(at) + i]
    return total


@inline
def _affine(X: Matrix, weights: Vector, at: int, layer: Indices, out: Matrix) -> None:
    """The weights come in strips of `OUTPUTS` columns or, for a narrow layer, of one."""
    inputs, floor = layer[0], 0.0 if layer[3] == _RELU else -np.inf
    if layer[2] == 1:
        for j in range(out.shape[1]):
            for row in range(len(out)):
                out[row, j] = max(weights[at] + _dot(X, row, inputs, weights, at + 1), floor)
            at += inputs + 1
        return
    whole, last = len(out) - len(out) % ROWS, out.shape[1] // OUTPUTS - 1
    for strip in range(last + 1):
        for i in range(0, whole, ROWS):
            rows = i, i + 1, i + 2, i + 3, i + 4, i + 5
            _tile(X, rows, (strip,), weights, out, (at, inputs), floor)
    for j in range(0, last + 1, 4):  # the rows left over go alone, through strips abreast
        for row in range(whole, len(out)):
            strips = j, min(j + 1, last), min(j + 2, last), min(j + 3, last)
            _tile(X, (row,), strips, weights, out, (at, inputs), floor)


@inline
def _activate(scores: Matrix, outputs: int, activation: int) -> None:
    """ReLU is applied already, as the floor of `_affine`."""
    values = scores.ravel()
    if activation == _TANH:
        for i in range(len(values)):
            values[i] = 1 - 2 / (1 + _exp(2 * values[i]))
    elif activation in (_LOGISTIC, _SHARES):
        for i in range(len(values)):
            values[i] = 1 / (1 + _exp(-values[i]))
    for row in range(len(scores) if activation == _SHARES else 0):
        total = 0.0
        for j in range(outputs):
            total += scores[row, j] + 1e-300
        for j in range(outputs):
            scores[row, j] = (scores[row, j] + 1e-300) / total


@kernel
def forward(X: Matrix, weights: Vector, layers: IndexMatrix, members: int, linked: bool) -> Cube:
    """The values of several networks side by side, or if `linked` each member's softmax.

    A layer is activation(X @ weights + bias). Each of the `layers` has its inputs, outputs, strip,
    activation, and whether it is a network's last. Its `weights` start at a multiple of `OUTPUTS`.
    """
    width = widest = 0
    for i in range(len(layers)):
        width, widest = width + layers[i, 1] * layers[i, 4], max(widest, layers[i, 1])
    cube = np.empty((len(X), members, width // members))
    out = cube.reshape(len(X), width)
    buffers = np.empty((2, min(len(X), BLOCK) * _whole(widest, OUTPUTS)))
    for start in range(0, len(X), BLOCK):
        values, at, column = X[start : start + BLOCK], 0, 0
        rows = len(values)
        for i in range(len(layers)):
            inputs, outputs, strip = layers[i, 0], layers[i, 1], layers[i, 2]
            padded = _whole(outputs, strip)
            values, before = buffers[i % 2, : rows * padded].reshape(rows, padded), values
            _affine(before, weights, at, layers[i], values)
            _activate(values, outputs, layers[i, 3])
            at += _whole((inputs + 1) * padded, OUTPUTS)
            if layers[i, 4]:
                for j in range(np.uint64(outputs)):
                    for row in range(np.uint64(rows)):
                        out[np.uint64(start) + row, np.uint64(column) + j] = values[row, j]
                values, column = X[start : start + BLOCK], column + outputs
    if linked:
        softmax(cube)
    return cube


@inline
def _whole(count: int, unit: int) -> int:
    return count + -count % unit
