"""Looking up the words of many texts at once, and the words beside them."""

from collections.abc import Collection, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catint_spark.text.words import Tokens

NUMBER = r"\d{1,6}(?:\.\d{1,4})?"


class Lookup:
    """Tables with an entry for each distinct word, and a last one for "no word", which `beside` gives as -1."""

    def __init__(self, words: Tokens) -> None:
        self.ids, self.vocabulary = words.ids, words.vocabulary
        self.rows = self.ids.rows()
        numbers = pc.if_else(self.matching(f"^{NUMBER}$")[:-1], self.vocabulary, "nan").cast(pa.float64())
        self.numbers = np.append(numbers.to_numpy(), np.nan)

    def among(self, words: Collection[str]) -> np.ndarray:
        found = pc.is_in(self.vocabulary, pa.array(list(words), self.vocabulary.type))
        return np.append(found.to_numpy(zero_copy_only=False), False)

    def matching(self, pattern: str) -> np.ndarray:
        return np.append(pc.match_substring_regex(self.vocabulary, pattern).to_numpy(zero_copy_only=False), False)

    def valued(self, table: Mapping[str, float], otherwise: float = np.nan) -> np.ndarray:
        at = pc.index_in(self.vocabulary, pa.array(list(table), self.vocabulary.type)).fill_null(-1).to_numpy()
        return np.array([*table.values(), otherwise])[np.append(at, -1)]

    def places(self, holds: np.ndarray) -> np.ndarray:
        """The places, among all the words in turn, of those for which a table holds."""
        return np.flatnonzero(holds[self.ids.values])

    def beside(self, places: np.ndarray, step: int | np.ndarray) -> np.ndarray:
        """The word that stands `step` further on in the same text, or -1."""
        there = np.clip(places + step, 0, max(len(self.rows) - 1, 0))
        return np.where((there == places + step) & (self.rows[there] == self.rows[places]), self.ids.values[there], -1)

    def texts_with(self, holds: np.ndarray) -> np.ndarray:
        """Whether each text has a word for which a table holds."""
        return np.bincount(self.rows[self.places(holds)], minlength=len(self.ids)) > 0
