"""What a sample of products says about each word: is it a maker, an attribute, or a kind of product?"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from catint_spark.compute.arrays import Ragged, group_offsets
from catint_spark.text.features import Channel, Features
from catint_spark.text.phrasing import Phrasing, phrased_words
from catint_spark.text.quantities import quantities_in
from catint_spark.text.word_classes import KINDS, WordClass, classes_of, is_in
from catint_spark.text.words import Tokens

FIELDS = ("title", "description")
MAX_WORDS = 60  # of each field; a long description goes on to delivery and care
BRAND_SHARE = 0.6  # of a word's products must use it as their brand
KIND_SHARE = 0.25  # a word names a kind of product if it is so often the noun of an opening phrase
PARTNER_SHARE = 0.9  # two words that meet this often are one name
HEAD_FIRST_LANGUAGES = {"catalan", "french", "indonesian", "italian", "portuguese", "romanian", "spanish"}
MEASURE_SHARE = 0.5  # of a word's uses must be in a quantity or a pack count for it to be one


def columns_of(hashes: Ragged, vocabulary: np.ndarray) -> Ragged:
    """Each hash's place in the vocabulary, or -1."""
    places = pc.index_in(pa.array(hashes.values), value_set=pa.array(vocabulary, pa.uint32()))
    return hashes.with_values(pc.fill_null(places, -1).to_numpy())


def count_terms(texts: list[Ragged], vocabulary: np.ndarray) -> csr_array:
    """(products, vocabulary): how often each product's texts hold each hash."""
    columns = [columns_of(hashes, vocabulary) for hashes in texts]
    counts = [known.filter(known.values >= 0).counts(len(vocabulary)) for known in columns]
    return sum(counts[1:], counts[0])


def holders(counts: csr_array) -> np.ndarray:
    """How many products hold each term."""
    return np.bincount(counts.indices, minlength=counts.shape[1])


def opening(tokens: Ragged, words: int = MAX_WORDS) -> Ragged:
    return tokens if tokens.lengths.max(initial=0) <= words else tokens.filter(tokens.positions() < words)


def stems_of(features: Features) -> list[Ragged]:
    """The stems that count, for each of `FIELDS`."""
    return [opening(features.hashes(Channel(field, "stems"))) for field in FIELDS]


def pair_starts(tokens: Ragged) -> Ragged:
    """Where each pair of neighbouring tokens starts."""
    return Ragged.ranges(tokens.offsets[:-1], np.maximum(tokens.lengths - 1, 0))


class Reading(NamedTuple):
    """The words of one field of some products, without their quantities and pack counts."""

    phrasing: Phrasing
    stems: Ragged
    heads: Ragged  # the place of the noun that says what the product is, if there is one

    @classmethod
    def of(cls, features: Features, field: str) -> "Reading":
        marked = phrased_words(features.batch[field], sentences=field != "title")
        marked = Tokens(opening(marked.ids, 2 * MAX_WORDS), marked.vocabulary)
        rest = quantities_in(marked, features.vocabulary).rest if len(marked.vocabulary) else marked
        phrasing = Phrasing.of(rest, features.vocabulary)
        return cls(phrasing, features.stems(phrasing.words), phrasing.heads(features.language in HEAD_FIRST_LANGUAGES))

    @property
    def head_stems(self) -> Ragged:
        return self.heads.with_values(self.stems.values[self.heads.values])


@dataclass(frozen=True)
class Lexicon:
    """Arrays with one entry for each distinct stem."""

    stems: np.ndarray
    head_share: np.ndarray  # how often it is the noun of an opening phrase, as "kettle" in "steel kettle with lid"
    is_brand: np.ndarray  # by the brand column
    seems_brand: np.ndarray  # by opening the titles of products that have no brand
    is_attribute: np.ndarray  # it describes products of many kinds, as a colour does
    is_measure: np.ndarray  # it is part of a quantity or a pack count ("500g", "ml", "6s"), or "and"
    classes: np.ndarray  # the bits of `WordClass` of its commonest spelling
    readings: list[Reading]  # not by stem: the sample's `FIELDS`

    @property
    def any_brand(self) -> np.ndarray:
        return self.is_brand | self.seems_brand

    def places(self, stems: Ragged) -> np.ndarray:
        return np.searchsorted(self.stems, stems.values)


def learn_lexicon(features: Features, remove_brands: bool = True) -> Lexicon:
    texts, readings = stems_of(features), [Reading.of(features, field) for field in FIELDS]
    stems = np.unique(np.concatenate([text.values for text in texts]))
    counts, classes = count_terms(texts, stems), _classes(features, stems)
    products, is_colour = holders(counts), is_in(classes, WordClass.COLOURS)
    unmeasured = holders(count_terms([reading.stems for reading in readings], stems))
    heads = holders(count_terms([reading.head_stems for reading in readings], stems))
    head_share, nothing = np.minimum(heads, products) / (products + 2), np.zeros_like(is_colour)
    is_measure = (unmeasured <= (1 - MEASURE_SHARE) * products) & ~is_in(classes, KINDS)
    lexicon = Lexicon(stems, head_share, nothing, nothing, is_colour, is_measure, classes, readings)
    if not remove_brands:
        return lexicon
    given, guessed = (holders(count_terms([words], stems).multiply(counts).tocsr()) for words in own_brands(features))
    is_brand = given > BRAND_SHARE * products
    leads = (given + guessed > BRAND_SHARE * products) & ~is_brand & (head_share < KIND_SHARE)
    return replace(lexicon, is_brand=is_brand, seems_brand=_with_partners(leads, texts[0], stems))


def own_brands(features: Features) -> tuple[Ragged, Ragged]:
    """The stems of each product's brand; and where it has none, the first of its title."""
    brands, titles = (features.hashes(Channel(field, "stems")) for field in ("brand", "title"))
    leading = opening(titles, 0 if features.language in HEAD_FIRST_LANGUAGES else 1)
    return brands, leading.filter((brands.lengths == 0)[leading.rows()])


def brands_held(features: Features, lexicon: Lexicon) -> csr_array:
    """(products, brands), 0 or 1. A product without a brand has each word that opens some title and is not common."""
    given, (phrasing, titles, _) = own_brands(features)[0], lexicon.readings[0]
    guessed = opening(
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
    """The class of each stem's commonest spelling: "short" is no kind of product, and "shorts" is."""
    spellings = [features.words(field) for field in FIELDS]
    found = np.concatenate(
        [classes_of(words.vocabulary, features.vocabulary)[opening(words.ids).values] for words in spellings]
    )
    places = np.searchsorted(stems, np.concatenate([text.values for text in stems_of(features)]))
    cells, uses = np.unique(places * 256 + found, return_counts=True)
    commonest = cells[np.lexsort((-uses, cells // 256))]
    return (commonest[group_offsets(commonest // 256)[:-1]] % 256).astype(np.uint8)


def _with_partners(is_brand: np.ndarray, titles: Ragged, stems: np.ndarray) -> np.ndarray:
    """Add the second word of brands that have two."""
    words = np.searchsorted(stems, titles.values)
    uses = np.bincount(words, minlength=len(stems))
    starts = titles.offsets[:-1][titles.lengths > 2]
    pairs, meetings = np.unique(words[starts] * len(stems) + words[starts + 1], return_counts=True)
    first, second = np.divmod(pairs, max(len(stems), 1))
    is_name = is_brand[first] & (meetings >= PARTNER_SHARE * np.maximum(uses[first], uses[second]))
    return is_brand | (np.bincount(second[is_name], minlength=len(stems)) > 0)
