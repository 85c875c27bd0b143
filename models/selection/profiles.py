"""The nearest output profiles: the rows about which the pool said most nearly the same.

The distance is Euclidean, over all members' probabilities.
"""

from typing import Annotated, Any

import numpy as np

from models.arrays import Array, CodeMatrix, Cube, IndexMatrix, Layout, Matrix
from models.kernels import kernel
from models.kernels.compiler import helper
from models.neighbours import Points
from models.plain import Plain

Bits = Annotated[Array, Layout(np.uint64, 3)]

# Up to this share of uncertain answers, counting bits beats a search among points.
FEW = 0.05


def profile_index(codes: CodeMatrix, profiles: Matrix) -> "Certain | Graded":
    classes = profiles.shape[1]
    if (codes >= classes).mean() <= FEW:
        return Certain(codes=codes, profiles=profiles, bits=_pack(codes, classes))
    return Graded(points=Points(points=flattened(profiles[codes])))


def flattened(probabilities: Cube) -> Matrix:
    """The members side by side. Of two classes the first says it all."""
    rows, members, classes = probabilities.shape
    kept = probabilities[:, :, :1] if classes == 2 else probabilities
    return np.ascontiguousarray(kept.reshape(rows, members * kept.shape[2]))


class Graded(Plain):
    points: Points

    def nearest(self, probabilities: Cube, k: int) -> tuple[IndexMatrix, Matrix]:
        # A member may overflow to NaN on an absurd row, which the search must not meet.
        found, distances = self.points.nearest(np.fmax(flattened(probabilities), 0), k)
        return found, distances * (np.sqrt(2) if probabilities.shape[2] == 2 else 1)


class Certain(Plain):
    """For pools like full-grown trees, whose profiles are long, mostly 0 or 1, and often tied."""

    codes: CodeMatrix
    profiles: Matrix
    bits: Bits

    def nearest(self, probabilities: Cube, k: int) -> tuple[IndexMatrix, Matrix]:
        return _nearest(probabilities, k, self.codes, self.profiles, self.bits)


@helper
def _ones(word: Any) -> Any:
    """The set bits of a word, in the form that LLVM turns into one instruction."""
    word -= (word >> np.uint64(1)) & np.uint64(0x5555555555555555)
    pairs = np.uint64(0x3333333333333333)
    word = (word & pairs) + ((word >> np.uint64(2)) & pairs)
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((word * np.uint64(0x0101010101010101)) >> np.uint64(56))


@kernel
def _pack(codes: CodeMatrix, classes: int) -> Bits:
    """Words of 64 members x planes x rows. Plane 0 marks the uncertain, the rest the class."""
    rows, members = codes.shape
    planes = 2
    while 1 << (planes - 1) < classes:
        planes += 1
    bits = np.zeros(((members + 63) // 64, planes, rows), np.uint64)
    for row in range(rows):
        for member in range(members):
            code = np.int64(codes[row, member])
            spelt = 2 * code if code < classes else 1
            for plane in range(planes):
                bits[member >> 6, plane, row] |= np.uint64((spelt >> plane & 1) << (member & 63))
    return bits


@kernel
def _nearest(
    probabilities: Cube, k: int, codes: CodeMatrix, profiles: Matrix, bits: Bits
) -> tuple[IndexMatrix, Matrix]:
    """Two certain answers that differ add 2 to the squared distance; the rest add their terms."""
    rows, members, classes = probabilities.shape
    words, planes, size = bits.shape
    found = np.zeros((rows, k), np.int64)
    squares = np.full((rows, k), np.inf)
    own = np.empty((1, members), np.uint32)
    differing = np.empty(size, np.uint64)
    clashes = np.empty(size, np.int64)
    for row in range(rows):
        for member in range(members):
            zeros, certain = 0, classes
            for c in range(classes):
                zeros += probabilities[row, member, c] == 0
                certain = c if probabilities[row, member, c] == 1 else certain
            own[0, member] = certain if zeros == classes - 1 else classes
        query = _pack(own, classes)
        for n in range(size):
            clashes[n] = differing[n] = 0
        for word in range(words):
            for plane in range(1, planes):
                spelt = query[word, plane, 0]
                for n in range(size):
                    differing[n] |= bits[word, plane, n] ^ spelt
            unsure = query[word, 0, 0]
            for n in range(size):
                clashes[n] += _ones(differing[n] & ~(bits[word, 0, n] | unsure))
                differing[n] = 0
        limit = np.inf
        for n in range(size):
            square = 2.0 * clashes[n]
            if square >= limit:
                continue
            for word in range(words):
                left = bits[word, 0, n] | query[word, 0, 0]
                while left:
                    rest = left & (left - np.uint64(1))
                    member = 64 * word + _ones((left ^ rest) - np.uint64(1))
                    for c in range(classes):
                        square += (
                            probabilities[row, member, c] - profiles[codes[n, member], c]
                        ) ** 2
                    left = rest
            if square < limit:
                j = k - 1
                while j and square < squares[row, j - 1]:
                    squares[row, j], found[row, j] = squares[row, j - 1], found[row, j - 1]
                    j -= 1
                squares[row, j], found[row, j] = square, n
                limit = squares[row, k - 1]
    return found, np.sqrt(squares)
