"""Bytes to text."""

import io
from typing import IO

import charset_normalizer

SAMPLE_BYTES = 2**20


def open_text(stream: IO[bytes], encoding: str | None) -> io.TextIOWrapper:
    """The stream as text, with `\\n` for every kind of line end."""
    best = charset_normalizer.from_bytes(
        stream.read(SAMPLE_BYTES) + stream.readline(SAMPLE_BYTES),
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        threshold=1.0,
    ).best()
    stream.seek(0)
    return io.TextIOWrapper(stream, encoding or (best.encoding if best else "utf-8"))
