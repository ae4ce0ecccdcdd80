"""Word statistics from a sample of products: is a word a brand, an attribute, or a kind of product?"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from catint_spark.compute.arrays import Ragged, group_offsets, sorted_distinct
from catint_spark.text.features import Channel, Features
from catint_spark.text.phrasing import HEAD_FIRST_LANGUAGES, Phrasing, phrased_words
from catint_spark.text.quantities import quantities_in
from catint_spark.text.word_classes import KINDS, WordClass, classes_of, is_in
from catint_spark.text.words import Tokens

FIELDS = ("title", "description")
MAX_WORDS = 60  # read from each field; a long description goes on to delivery and care
BRAND_SHARE = 0.6  # a word is a brand if it is the brand of this share of the products that hold it
KIND_SHARE = 0.25  # a word names a kind of product if it is the head noun this often
COLLOCATION_SHARE = 0.9  # two words that occur together this often are one brand name
MEASURE_SHARE = 0.5  # a word is a measure if this share of its uses are in a quantity or a pack count


def columns_of(hashes: Ragged, vocabulary: np.ndarray) -> Ragged:
    """Return each hash's index in the vocabulary, or -1."""
    places = pc.index_in(pa.array(hashes.values), value_set=pa.array(vocabulary, pa.uint32()))
    return hashes.with_values(pc.fill_null(places, -1).to_numpy())


def count_terms(texts: list[Ragged], vocabulary: np.ndarray) -> csr_array:
    """Return how often each product's texts hold each hash, as (products, vocabulary)."""
    filled = [hashes for hashes in texts if len(hashes.values)]
    columns = [columns_of(hashes, vocabulary) for hashes in filled or texts[:1]]
    counts = [known.filter(known.values >= 0).counts(len(vocabulary)) for known in columns]
    return sum(counts[1:], counts[0])


def document_frequencies(counts: csr_array) -> np.ndarray:
    """Return how many rows hold each term."""
    return np.bincount(counts.indices, minlength=counts.shape[1])


def first_tokens(tokens: Ragged, words: int = MAX_WORDS) -> Ragged:
    return tokens if tokens.lengths.max(initial=0) <= words else tokens.filter(tokens.positions() < words)


def stems_of(features: Features) -> list[Ragged]:
    """Return the hashes of the first `MAX_WORDS` stems, for each of `FIELDS`."""
    return [first_tokens(features.hashes(Channel(field, "stems"))) for field in FIELDS]


class ParsedField(NamedTuple):
    """The words of one field of some products, without their quantities and pack counts."""

    phrasing: Phrasing
    stems: Ragged
    heads: Ragged  # the place of the noun that says what the product is, if there is one

    @classmethod
    def of(cls, features: Features, field: str) -> "ParsedField":
        marked = phrased_words(features.batch[field], sentences=field != "title")
        marked = Tokens(first_tokens(marked.ids, 2 * MAX_WORDS), marked.vocabulary)
        rest = quantities_in(marked, features.vocabulary).rest if len(marked.vocabulary) else marked
        phrasing = Phrasing.of(rest, features.vocabulary)
        return cls(phrasing, features.stems(phrasing.words), phrasing.heads(features.language in HEAD_FIRST_LANGUAGES))

    def slice(self, start: int, stop: int) -> "ParsedField":
        heads = self.heads.slice(start, stop)
        heads = heads.with_values(heads.values - self.stems.offsets[start])
        return ParsedField(self.phrasing.slice(start, stop), self.stems.slice(start, stop), heads)

    @property
    def head_stems(self) -> Ragged:
        return self.heads.with_values(self.stems.values[self.heads.values])


@dataclass(frozen=True)
class Lexicon:
    """What a sample shows about each word. Arrays have one entry for each distinct stem."""

    stems: np.ndarray
    head_share: np.ndarray  # how often it is the noun of an opening phrase, as "kettle" in "steel kettle with lid"
    is_brand: np.ndarray  # according to the brand column
    seems_brand: np.ndarray  # guessed, because it starts the titles of products that have no brand
    is_attribute: np.ndarray  # it describes products of many kinds, as a colour does
    is_measure: np.ndarray  # it is part of a quantity or a pack count ("500g", "ml", "6s"), or "and"
    classes: np.ndarray  # the bits of `WordClass` of its commonest spelling
    parsed_fields: list[ParsedField]  # the sample's `FIELDS`; this is not indexed by stem

    @property
    def any_brand(self) -> np.ndarray:
        return self.is_brand | self.seems_brand

    def places(self, stems: Ragged) -> np.ndarray:
        return np.searchsorted(self.stems, stems.values)


def parse_fields(features: Features) -> list[ParsedField]:
    return [ParsedField.of(features, field) for field in FIELDS]


def learn_lexicon(
    features: Features, remove_brands: bool = True, parsed_fields: list[ParsedField] | None = None
) -> Lexicon:
    texts, parsed_fields = stems_of(features), parsed_fields or parse_fields(features)
    stems = sorted_distinct(np.concatenate([text.values for text in texts]))
    counts, classes = count_terms(texts, stems), _classes(features, stems)
    products, is_colour = document_frequencies(counts), is_in(classes, WordClass.COLOURS)
    unmeasured = document_frequencies(count_terms([parsed.stems for parsed in parsed_fields], stems))
    heads = document_frequencies(count_terms([parsed.head_stems for parsed in parsed_fields], stems))
    head_share, nothing = np.minimum(heads, products) / (products + 2), np.zeros_like(is_colour)
    is_measure = (unmeasured <= (1 - MEASURE_SHARE) * products) & ~is_in(classes, KINDS)
    lexicon = Lexicon(stems, head_share, nothing, nothing, is_colour, is_measure, classes, parsed_fields)
    if not remove_brands:
        return lexicon
    given, guessed = (
        document_frequencies(count_terms([words], stems).multiply(counts).tocsr()) for words in own_brands(features)
    )
    is_brand = given > BRAND_SHARE * products
    leads = (given + guessed > BRAND_SHARE * products) & ~is_brand & (head_share < KIND_SHARE)
    return replace(lexicon, is_brand=is_brand, seems_brand=_with_second_words(leads, texts[0], stems))


def own_brands(features: Features) -> tuple[Ragged, Ragged]:
    """Return the stems of each product's brand, and the first title stem of each product that has no brand."""
    brands, titles = (features.hashes(Channel(field, "stems")) for field in ("brand", "title"))
    leading = first_tokens(titles, 0 if features.language in HEAD_FIRST_LANGUAGES else 1)
    return brands, leading.filter((brands.lengths == 0)[leading.rows()])


def brand_matrix(features: Features, lexicon: Lexicon) -> csr_array:
    """Return a (products, brands) indicator matrix.

    Where a product has no brand, its uncommon words that start some title count as brands.
    """
    given, (phrasing, titles, _) = own_brands(features)[0], lexicon.parsed_fields[0]
    guessed = first_tokens(
        titles.filter(~is_in(phrasing.classes, WordClass.PACKAGING)), features.language not in HEAD_FIRST_LANGUAGES
    )
    whole = given.with_values(given.sums()[given.rows()])
    unknown = lexicon.stems[(lexicon.classes == 0) & (lexicon.head_share < KIND_SHARE)]
    words = titles.filter(
        np.isin(titles.values, np.intersect1d(guessed.values, unknown)) & (given.lengths == 0)[titles.rows()]
    )
    return count_terms([whole, words], np.union1d(whole.values, words.values)).sign()


def stems_in(texts: pa.Array, language: str) -> Ragged:
    return Features(pa.RecordBatch.from_pydict({"text": texts}), language).hashes(Channel("text", "stems"))


def _classes(features: Features, stems: np.ndarray) -> np.ndarray:
    """Return the class of each stem's commonest spelling: "short" is no kind of product, and "shorts" is."""
    spellings = [features.words(field) for field in FIELDS]
    found = np.concatenate(
        [classes_of(words.vocabulary, features.vocabulary)[first_tokens(words.ids).values] for words in spellings]
    )
    places = np.searchsorted(stems, np.concatenate([text.values for text in stems_of(features)]))
    cells, uses = np.unique(places * 256 + found, return_counts=True)
    commonest = cells[np.lexsort((-uses, cells // 256))]
    return (commonest[group_offsets(commonest // 256)[:-1]] % 256).astype(np.uint8)


def _with_second_words(is_brand: np.ndarray, titles: Ragged, stems: np.ndarray) -> np.ndarray:
    """Return `is_brand` with the second word of two-word brands marked too."""
    words = np.searchsorted(stems, titles.values)
    uses = np.bincount(words, minlength=len(stems))
    starts = titles.offsets[:-1][titles.lengths > 2]
    pairs, meetings = np.unique(words[starts] * len(stems) + words[starts + 1], return_counts=True)
    first, second = np.divmod(pairs, max(len(stems), 1))
    is_name = is_brand[first] & (meetings >= COLLOCATION_SHARE * np.maximum(uses[first], uses[second]))
    return is_brand | (np.bincount(second[is_name], minlength=len(stems)) > 0)
