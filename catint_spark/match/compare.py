"""The similarity vector of a pair of records: one similarity for each field, and finer signals from the title."""

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from catint_spark.compute.arrays import Ragged, string_bytes
from catint_spark.match import codes
from catint_spark.match.columns import TOKEN_BITS, row_maxima, tokens, values
from catint_spark.match.layout import Layout
from catint_spark.match.rarity import Rarity

_FULL_CODE = 6  # a shorter code counts for less, since it turns up by chance
_LENGTH_TOLERANCE = 0.05  # a 32 inch screen is also sold as 80 cm


def _rows(matrix: csr_array) -> Ragged:
    return Ragged(matrix.data, matrix.indptr)


def _ratio(part: np.ndarray, whole: np.ndarray, otherwise: float) -> np.ndarray:
    return np.divide(part, whole, out=np.full(len(part), otherwise, np.float32), where=whole > 0)


class _TokenSets:
    """One set of tokens for each record, weighted by rarity."""

    def __init__(self, held: Ragged, rarity: Rarity) -> None:
        weights = rarity.weights(held.values)
        self.matrix = csr_array((weights, held.values, held.offsets.astype(np.int32)), shape=(len(held), 2**TOKEN_BITS))
        self.sums, self.squares = held.with_values(weights).sums(), held.with_values(weights**2).sums()

    def shared(self, left: np.ndarray, right: np.ndarray) -> Ragged:
        """The squared weights of the tokens that both hold."""
        return _rows(self.matrix[left].multiply(self.matrix[right]))

    def cosine(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """NaN where either set is empty."""
        return _ratio(self.shared(left, right).sums(), np.sqrt(self.squares[left] * self.squares[right]), np.nan)

    def lacking(self, rows: np.ndarray, within: "_TokenSets", others: np.ndarray) -> csr_array:
        """The weights of each row's tokens that the other record's set does not hold."""
        wanted = self.matrix[rows]
        return wanted - wanted.minimum(within.matrix[others])


class Comparer:
    """Compares records of one batch, which `left` and `right` name by row."""

    def __init__(self, records: pa.RecordBatch, layout: Layout, rarity: Rarity) -> None:
        self.records, self.layout, self.rarity = records, layout, rarity
        names = [
            "words",
            "text",
            "grams",
            "numbers",
            "brand",
            "description",
            *map(layout.column, layout.details),
        ]
        self.sets = {name: _TokenSets(tokens(records, name), rarity) for name in names}
        self.gtins = rarity.telling_gtins(records)
        self.codes = _Codes(records, rarity)

    def similarities(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """(pairs, fields) between 0 and 1, or NaN where a value is missing: the paper's similarity vector."""

        def similarity(field: str) -> np.ndarray:
            if field in ("price", "gtin"):
                return getattr(self, field)(left, right)
            name = {"title": "grams", "description": "description"}.get(field) or self.layout.column(field)
            return self.sets[name].cosine(left, right)

        return np.stack([similarity(field) for field in self.layout.fields], axis=1).astype(np.float32)

    def price(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        prices, currencies = values(self.records, "price"), values(self.records, "currency")
        comparable = (currencies[left] == currencies[right]) | (currencies[left] == 0) | (currencies[right] == 0)
        return np.where(
            comparable, np.minimum(prices[left], prices[right]) / np.maximum(prices[left], prices[right]), np.nan
        )

    def gtin(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return np.where(
            np.minimum(self.gtins[left], self.gtins[right]) > 0, self.gtins[left] == self.gtins[right], np.nan
        )

    def signals(self, left: np.ndarray, right: np.ndarray) -> dict[str, np.ndarray]:
        """What `prior.WEIGHTS` weighs. Each is between 0 and 1, and none depends on which record is the left."""
        words, grams, numbers = (self.sets[name] for name in ("words", "grams", "numbers"))
        shared_grams = grams.shared(left, right)
        lacking = [self._lacking_words(left, right), self._lacking_words(right, left)]
        brands = [self._lacking_brand(left, right), self._lacking_brand(right, left)]
        shared_numbers, number_counts = numbers.shared(left, right), np.diff(numbers.matrix.indptr)
        fewer_numbers = np.minimum(numbers.squares[left], numbers.squares[right])
        both_add_numbers = np.minimum(number_counts[left], number_counts[right]) > shared_numbers.lengths
        editions, code = values(self.records, "editions"), self.codes.signals(left, right)
        no_code, specs = code["code_shared"] == 0, values(self.records, "specs")
        lengths = values(self.records, "length")
        return {
            "all_text": np.nan_to_num(self.sets["text"].cosine(left, right)),
            "rare_word": self.rarity.certainty * np.sqrt(row_maxima(words.shared(left, right))),
            "rare_gram": self.rarity.certainty * np.sqrt(row_maxima(shared_grams)),
            "grams_lacking": 1 - _ratio(shared_grams.sums(), np.minimum(grams.squares[left], grams.squares[right]), 0),
            "fewer_words_lacking": np.minimum(*lacking),
            "more_words_lacking": np.maximum(*lacking),
            "one_adds_words": np.maximum(*lacking) > 0,
            "both_add_words": np.minimum(*lacking) > 0,
            "numbers_differ": 1 - _ratio(shared_numbers.sums(), fewer_numbers, 1),
            "both_add_numbers": both_add_numbers & no_code,
            "editions_differ": (editions[left] != editions[right]) & no_code,
            "lengths_differ": np.abs(np.log(lengths[left] / lengths[right])) > _LENGTH_TOLERANCE,
            "specs_agree": np.minimum(np.count_nonzero((specs[left] == specs[right]) * specs[left], axis=1), 2) / 2,
            "brand_lacking": np.nan_to_num(np.fmin(*brands)),
            **code,
        }

    def _lacking_words(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """The share of a title that is nowhere in the other record, as far as its provider would have said it."""
        words = self.sets["words"]
        matrix = words.lacking(rows, self.sets["text"], others)
        lacking = _rows(matrix)
        usage = self.rarity.usage(matrix.indices, values(self.records, "source")[others][lacking.rows()])
        return _ratio(lacking.with_values(lacking.values * usage).sums(), words.sums[rows], 1)

    def _lacking_brand(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        brands = self.sets["brand"]
        return _ratio(_rows(brands.lacking(rows, self.sets["text"], others)).sums(), brands.sums[rows], np.nan)


class _Codes:
    """Looks for each record's model codes in the other's text."""

    def __init__(self, records: pa.RecordBatch, rarity: Rarity) -> None:
        self.held = tokens(records, "codes")
        spelled = string_bytes(records["spelled_codes"].flatten())
        letters = codes.padded(spelled, codes.CODE_BYTES)
        family = letters * (np.arange(codes.CODE_BYTES) < tokens(records, "family_lengths").values[:, None])
        self.spelled, self.families = (table.view(f"S{codes.CODE_BYTES}").ravel() for table in (letters, family))
        self.weights = rarity.weights(self.held.values) * np.minimum(spelled.lengths / _FULL_CODE, 1)
        self.haystacks = codes.Haystacks.of(Ragged.from_binary(records["squashed"], np.uint8))

    def signals(self, left: np.ndarray, right: np.ndarray) -> dict[str, np.ndarray]:
        found, first, lacking, foreign = zip(self._search(left, right), self._search(right, left), strict=True)
        return {
            "code_shared": np.maximum(*found),
            "first_codes_shared": np.minimum(*first),
            "codes_differ": np.minimum(*lacking),
            "families_differ": np.minimum(*foreign),
        }

    def _search(self, rows: np.ndarray, others: np.ndarray) -> list[np.ndarray]:
        """The weight of the rarest code that is found; is first and found; is not; is not even by its family."""
        wanted = Ragged.ranges(self.held.offsets[rows], self.held.lengths[rows])
        at, within = wanted.values, others[wanted.rows()]
        family = self.haystacks.hold(within, self.families[at])
        found = family.copy()
        found[family] = self.haystacks.hold(within[family], self.spelled[at[family]])
        cases = [found, found & (wanted.positions() == 0), ~found, ~family]
        return [row_maxima(wanted.with_values(self.weights[at] * case)) for case in cases]
