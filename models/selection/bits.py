"""Kernels that count bits: members' answers, or their mistakes, 64 to a word."""

from typing import Annotated, Any

import numpy as np

from models.arrays import Array, CodeMatrix, Cube, IndexMatrix, Layout, Mask, Matrix
from models.kernels.compiler import helper, kernel

Bits = Annotated[Array, Layout(np.uint64, 3)]


@helper
def _ones(word: Any) -> Any:
    """The set bits of a word, in the form that LLVM turns into one instruction."""
    word -= (word >> np.uint64(1)) & np.uint64(0x5555555555555555)
    pairs = np.uint64(0x3333333333333333)
    word = (word & pairs) + ((word >> np.uint64(2)) & pairs)
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((word * np.uint64(0x0101010101010101)) >> np.uint64(56))


@kernel
def pack_answers(codes: CodeMatrix, classes: int) -> Bits:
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
def nearest_answers(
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
        query = pack_answers(own, classes)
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


@kernel
def pairwise_diversity(
    region: IndexMatrix, correct: Mask, wanted: Mask, q: bool, ratio: bool
) -> Matrix:
    """The sum over a wanted member's partners of a measure that grows with their diversity.

    Of the region's rows, `both` members miss some, one `only` or the `other` some, and `neither`
    the rest. The measure is minus Yule's Q, (only + other) / both, or minus the share of `both`.
    """
    rows, k = region.shape
    members = correct.shape[1]
    out = np.zeros((rows, members))
    wrong = np.empty(((k + 63) // 64, members), np.uint64)
    misses, shared = np.empty(members, np.int64), np.empty(members, np.int64)
    for row in range(rows):
        wrong[:] = 0
        misses[:] = 0
        for j in range(k):
            neighbour = np.uint64(region[row, j])
            for member in range(members):
                miss = not correct[neighbour, member]
                wrong[j >> 6, member] |= np.uint64(miss) << np.uint64(j & 63)
                misses[member] += miss
        for member in range(members):
            if not wanted[row, member]:
                continue
            shared[:] = 0
            for word in range(len(wrong)):
                own = wrong[word, member]
                for partner in range(members):
                    shared[partner] += _ones(own & wrong[word, partner])
            if not (q or ratio):
                out[row, member] = (misses[member] - shared.sum()) / k
                continue
            # Summed over all and less its own term, so that members with equal mistakes tie.
            total = 1.0 if q else 0.0
            for partner in range(members):
                both = shared[partner]
                only, other = misses[member] - both, misses[partner] - both
                alike, unlike = both * (k - both - only - other), only * other
                if ratio:
                    total += (only + other) / max(both, 1)
                else:
                    total -= (
                        (alike - unlike) / (alike + unlike) if alike + unlike else only + other == 0
                    )
            out[row, member] = total
    return out
