"""A batch of products as raw counts, by field and kind of token.

Weights, IDF and brand masks belong to the models. A token has the same hash in every field.
"""

from typing import Literal, NamedTuple, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from catint_spark.compute.arrays import Ragged
from catint_spark.text.hashing import combine, hash_grams, hash_strings
from catint_spark.text.vocabulary import Vocabulary, load_vocabulary
from catint_spark.text.words import Tokens, stem, words_of

Kind = Literal["stems", "bigrams", "last", "grams", "codes"]
FEATURE_BITS = 20
GRAM_SIZE = 4
CODE_LETTERS = 3


class Channel(NamedTuple):
    """One kind of token from one text column: stems, their pairs, the last stem, character grams, or model codes."""

    field: str
    kind: Kind

    @property
    def source(self) -> "Channel":
        """The channel that is kept in a column. Bigrams and the last word follow from the stems."""
        return self if self.kind in ("grams", "codes") else Channel(self.field, "stems")

    @property
    def column(self) -> str:
        return f"_{self.field}_{self.source.kind}"


def is_feature_column(name: str) -> bool:
    return name.startswith("_") and name.rpartition("_")[2] in get_args(Kind)


class Features:
    """Reads a channel from the batch's feature column where it has one, and computes it from the text otherwise."""

    def __init__(self, batch: pa.RecordBatch, language: str, vocabulary: Vocabulary | None = None) -> None:
        self.batch = batch
        self.language = language
        self.vocabulary = vocabulary or load_vocabulary()
        self._words: dict[str, Tokens] = {}
        self._hashes: dict[Channel, Ragged] = {}

    def words(self, field: str) -> Tokens:
        if field not in self._words:
            self._words[field] = self._tokenize(field)
        return self._words[field]

    def hashes(self, channel: Channel) -> Ragged:
        """Return each product's 32-bit token hashes, in the order of its text."""
        if channel not in self._hashes:
            self._hashes[channel] = self._compute(channel)
        return self._hashes[channel]

    def counts(self, channel: Channel, bits: int = FEATURE_BITS) -> csr_array:
        """Return the token counts as (products, 2**bits). A token's column is the low bits of its hash."""
        hashes = self.hashes(channel)
        return hashes.with_values(hashes.values & np.uint32(2**bits - 1)).counts(2**bits)

    def spell(self, channel: Channel, positions: np.ndarray) -> pa.Array:
        """Return the words that were hashed to `hashes(channel).values[positions]`. The batch must hold the text."""
        words = self.words(channel.field)
        if channel.kind == "grams":
            grams = hash_grams(words.vocabulary, GRAM_SIZE)
            return words.vocabulary.take(np.repeat(words.ids.values, grams.lengths[words.ids.values])[positions])
        at = word_positions(words.ids, channel.kind).values[positions]
        first = words.vocabulary.take(words.ids.values[at])
        if channel.kind != "bigrams":
            return first
        space = pa.scalar(" ", first.type)
        return pc.binary_join_element_wise(first, words.vocabulary.take(words.ids.values[at + 1]), space)

    def _tokenize(self, field: str) -> Tokens:
        return words_of(self.batch.column(field))

    def _compute(self, channel: Channel) -> Ragged:
        if channel != channel.source:
            stems = self.hashes(channel.source)
            if channel.kind == "bigrams":
                return bigrams_of(stems)
            last = word_positions(stems, "last")
            return last.with_values(combine(stems.values[last.values], 0).astype(np.uint32))
        if channel.column in self.batch.schema.names:
            return Ragged.from_binary(self.batch.column(channel.column), np.uint32)
        words = self.words(channel.field)
        if channel.kind == "grams":
            grams = hash_grams(words.vocabulary, GRAM_SIZE)
            return words.ids.expand(grams.with_values(grams.values.astype(np.uint32)))
        return _code_prefixes(words) if channel.kind == "codes" else self.stems(words)

    def stems(self, words: Tokens) -> Ragged:
        """Return the hashed stems of these words, each stemmed in its product's language."""

        def hashed(language: str) -> np.ndarray:
            return hash_strings(stem(words.vocabulary, language)).astype(np.uint32)

        if "language" not in self.batch.schema.names or self.batch["language"].null_count == self.batch.num_rows:
            return words.ids.with_values(hashed(self.language)[words.ids.values])
        languages = pc.fill_null(self.batch["language"], self.language).dictionary_encode()
        by_language = np.stack([hashed(language) for language in languages.dictionary.to_pylist()])
        return words.ids.with_values(by_language[languages.indices.to_numpy()[words.ids.rows()], words.ids.values])


class FeaturesSlice(Features):
    """The features of rows `start` to `stop`. They are computed once for the whole batch, which is far quicker."""

    def __init__(self, whole: Features, start: int, stop: int) -> None:
        super().__init__(whole.batch[start:stop], whole.language, whole.vocabulary)
        self._whole, self._rows = whole, (start, stop)

    def _tokenize(self, field: str) -> Tokens:
        return self._whole.words(field).slice(*self._rows)

    def _compute(self, channel: Channel) -> Ragged:
        return self._whole.hashes(channel).slice(*self._rows)


def _code_prefixes(words: Tokens) -> Ragged:
    """Return a hash of the prefix of each model code, which ties "KGV33UW30" to other "KGV" products."""
    is_code = pc.match_substring_regex(words.vocabulary, r"^[a-z].*\d").to_numpy(zero_copy_only=False)
    starts = hash_strings(pc.utf8_slice_codeunits(words.vocabulary, 0, CODE_LETTERS))
    codes = words.ids.filter(is_code[words.ids.values])
    return codes.with_values(combine(starts, 1).astype(np.uint32)[codes.values])


def bigrams_of(stems: Ragged) -> Ragged:
    """Return the 32-bit hash of each pair of adjacent stems."""
    at = word_positions(stems, "bigrams")
    return at.with_values(combine(stems.values[at.values], stems.values[at.values + 1]).astype(np.uint32))


def word_positions(words: Ragged, kind: Kind) -> Ragged:
    """Return the position of the first word of each token of this kind."""
    if kind == "last":
        return Ragged.ranges(words.offsets[1:] - 1, np.minimum(words.lengths, 1))
    return Ragged.ranges(words.offsets[:-1], np.maximum(words.lengths - (kind == "bigrams"), 0))
