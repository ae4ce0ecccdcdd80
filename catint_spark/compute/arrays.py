"""Conversions and helpers for Arrow, NumPy and SciPy arrays. Nothing here needs Spark."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import DTypeLike
from scipy.sparse import csr_array

BATCH_ROWS = 65_536
BATCH_BYTES = 16 * 2**20


@dataclass(frozen=True)
class Ragged:
    """Rows of different lengths: row i is `values[offsets[i]:offsets[i + 1]]`, and `offsets[0]` is 0."""

    values: np.ndarray
    offsets: np.ndarray

    @classmethod
    def from_lengths(cls, values: np.ndarray, lengths: np.ndarray) -> "Ragged":
        return cls(values, np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)]))

    @classmethod
    def ranges(cls, starts: np.ndarray, lengths: np.ndarray) -> "Ragged":
        """Return rows of consecutive integers, where row i counts up from `starts[i]`."""
        offsets = np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])
        return cls(np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths), offsets)

    @classmethod
    def from_binary(cls, column: pa.Array, dtype: DTypeLike) -> "Ragged":
        """The reverse of `to_binary`. A null is an empty row."""
        raw = string_bytes(column)
        return cls(raw.values.view(dtype), raw.offsets // np.dtype(dtype).itemsize)

    @classmethod
    def stack(cls, parts: Iterable["Ragged"]) -> "Ragged":
        values, lengths = zip(*((part.values, part.lengths) for part in parts), strict=True)
        return cls.from_lengths(np.concatenate(values), np.concatenate(lengths))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def rows(self) -> np.ndarray:
        """Return the row number of each value."""
        return np.repeat(np.arange(len(self)), self.lengths)

    def positions(self) -> np.ndarray:
        """Return each value's position within its row."""
        return np.arange(len(self.values)) - np.repeat(self.offsets[:-1], self.lengths)

    def sums(self) -> np.ndarray:
        filled = self.lengths > 0
        totals = np.zeros(len(self), self.values.dtype)
        totals[filled] = np.add.reduceat(self.values, self.offsets[:-1][filled])
        return totals

    def with_values(self, values: np.ndarray) -> "Ragged":
        return Ragged(values, self.offsets)

    def take(self, rows: np.ndarray) -> "Ragged":
        at = Ragged.ranges(self.offsets[rows], self.lengths[rows])
        return at.with_values(self.values[at.values])

    def slice(self, start: int, stop: int) -> "Ragged":
        """Return rows `start` to `stop`, without copying their values."""
        offsets = self.offsets[start : stop + 1]
        return Ragged(self.values[offsets[0] : offsets[-1]], offsets - offsets[0])

    def filter(self, keep: np.ndarray) -> "Ragged":
        """Return the same rows with only the values where `keep` is true."""
        return Ragged(self.values[keep], np.concatenate([[0], np.cumsum(keep)])[self.offsets])

    def expand(self, table: "Ragged") -> "Ragged":
        """Return these rows with each value `i` replaced by all the values in row `i` of `table`."""
        taken = table.take(self.values)
        return Ragged(taken.values, taken.offsets[self.offsets])

    def counts(self, width: int) -> csr_array:
        """Return a (rows, width) matrix of how often each row holds each value."""
        ones = np.ones(len(self.values), np.float32)
        indices, pointers = self.values.astype(np.int32), self.offsets.astype(np.int32)
        matrix = csr_array((ones, indices, pointers), shape=(len(self), width))
        matrix.sum_duplicates()
        return matrix

    def to_binary(self) -> pa.Array:
        """Return a binary column with one cell for each row.

        Spark copies such a cell whole, but an array element by element.
        """
        offsets = (self.offsets * self.values.itemsize).astype(np.int32)
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(np.ascontiguousarray(self.values))]
        return pa.Array.from_buffers(pa.binary(), len(self), buffers)

    def to_list(self, values: pa.Array | None = None) -> pa.ListArray:
        """Return these rows as an Arrow list column, optionally with other `values`."""
        return pa.ListArray.from_arrays(self.offsets.astype(np.int32), self.values if values is None else values)


def string_bytes(column: pa.Array) -> Ragged:
    """Return the bytes of a string or binary column. A null is an empty row."""
    column = column.cast(pa.large_binary())
    if column.null_count:
        column = column.fill_null(b"")
    if not len(column):
        return Ragged(np.zeros(0, np.uint8), np.zeros(1, np.int64))
    _, offset_buffer, data = column.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64, len(column) + 1, column.offset * 8)
    return Ragged(np.frombuffer(data or b"", np.uint8)[offsets[0] : offsets[-1]], offsets - offsets[0])


def squared_lengths(matrix: csr_array) -> np.ndarray:
    return Ragged(matrix.data**2, matrix.indptr).sums()


def unit_rows(matrix: csr_array, length: float = 1.0) -> csr_array:
    """Return the matrix with each row scaled to this Euclidean length. An empty row stays empty."""
    scale = np.repeat(length / np.maximum(np.sqrt(squared_lengths(matrix)), 1e-12), np.diff(matrix.indptr))
    return csr_array((matrix.data * scale, matrix.indices, matrix.indptr), shape=matrix.shape)


def group_offsets(*keys: np.ndarray) -> np.ndarray:
    """Return the index where each run of equal keys starts, followed by the total length."""
    starts = np.zeros(len(keys[0]), bool)
    starts[:1] = True
    for key in keys:
        starts[1:] |= key[1:] != key[:-1]
    return np.append(np.flatnonzero(starts), [len(starts)])


def sorted_distinct(values: np.ndarray) -> np.ndarray:
    """As `np.unique`, which since NumPy 2.3 takes several times as long for integers."""
    ordered = np.sort(values)
    return ordered[group_offsets(ordered)[:-1]]


def is_among(values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """As `np.isin` for vectors of integers, by hashing where that would sort."""
    return pc.is_in(values, pa.array(wanted)).to_numpy(zero_copy_only=False)


def first_of_each(keys: np.ndarray, *order: np.ndarray) -> np.ndarray:
    """Return, for each distinct key in ascending order, the index of its entry that sorts first by `order`."""
    places = np.lexsort([*reversed(order), keys])
    return places[group_offsets(keys[places])[:-1]]


def distinct_counts(keys: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return, for each entry, the number of distinct values among the entries with its key."""
    group, places = np.unique(keys, return_inverse=True)[1], np.lexsort([values, keys])
    return np.bincount(group[places[group_offsets(keys[places], values[places])[:-1]]])[group]


def concatenate(batches: list[pa.RecordBatch]) -> pa.RecordBatch:
    columns = [pa.concat_arrays(parts) for parts in zip(*(batch.columns for batch in batches), strict=True)]
    return pa.RecordBatch.from_arrays(columns, schema=batches[0].schema)


def rebatch(batches: Iterable[pa.RecordBatch], rows: int = BATCH_ROWS) -> Iterator[pa.RecordBatch]:
    """Join Spark's small batches, since the work on distinct tokens and on a model is paid once a batch."""
    waiting: list[pa.RecordBatch] = []
    for batch in batches:
        if batch.num_rows:
            waiting.append(batch)
        if sum(part.num_rows for part in waiting) >= rows or sum(part.nbytes for part in waiting) >= BATCH_BYTES:
            yield concatenate(waiting)
            waiting = []
    if waiting:
        yield concatenate(waiting)
