"""Work in pieces, to bound its memory."""

from collections.abc import Iterator


def slices(rows: int, size: int) -> Iterator[slice]:
    """Consecutive runs of `size` rows, or of one if `size` is 0."""
    size = max(size, 1)
    return (slice(start, start + size) for start in range(0, rows, size))
