"""What a sample of products says about each word: is it a maker, an attribute, or a kind of product?"""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from catint_spark.compute.arrays import Ragged
from catint_spark.text.features import Channel, Features
from catint_spark.text.specs import COLOURS

FIELDS = ("title", "description")
MAX_WORDS = 60  # of each field; a long description goes on to delivery and care
BRAND_SHARE = 0.6  # of a word's products must use it as their brand
KIND_SHARE = 0.25  # a word names a kind of product if it is so often the noun of an opening phrase
PARTNER_SHARE = 0.9  # two words that meet this often are one name
HEAD_FIRST_LANGUAGES = {"catalan", "french", "indonesian", "italian", "portuguese", "romanian", "spanish"}
# What follows the opening phrase: "Face wash| - neem", "Jumper| in soft wool".
_AFTER_PHRASE = r"\s[-–|/]\s|[(:;]|\s(for|with|in|from|by|made)\s"
_PHRASE_ENDS = {"title": rf"(?is)({_AFTER_PHRASE}|,\D).*", "description": rf"(?is)({_AFTER_PHRASE}|\.\D).*"}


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


@dataclass(frozen=True)
class Lexicon:
    """Arrays with one entry for each distinct stem."""

    stems: np.ndarray
    head_share: np.ndarray  # how often it is the noun of an opening phrase, as "kettle" in "steel kettle with lid"
    is_brand: np.ndarray  # by the brand column
    seems_brand: np.ndarray  # by opening the titles of products that have no brand
    is_attribute: np.ndarray  # it describes products of many kinds, as a colour does

    @property
    def any_brand(self) -> np.ndarray:
        return self.is_brand | self.seems_brand

    def places(self, stems: Ragged) -> np.ndarray:
        return np.searchsorted(self.stems, stems.values)


def learn_lexicon(features: Features, remove_brands: bool = True) -> Lexicon:
    texts = stems_of(features)
    stems = np.unique(np.concatenate([text.values for text in texts]))
    counts, colours = count_terms(texts, stems), _colours(features.language)
    products, is_colour = holders(counts), np.isin(stems, colours)
    head_share = holders(count_terms([_heads(features, field, colours) for field in FIELDS], stems)) / (products + 2)
    if not remove_brands:
        return Lexicon(stems, head_share, np.zeros_like(is_colour), np.zeros_like(is_colour), is_colour)
    given, guessed = (holders(count_terms([words], stems).multiply(counts).tocsr()) for words in own_brands(features))
    is_brand = given > BRAND_SHARE * products
    leads = (given + guessed > BRAND_SHARE * products) & ~is_brand & (head_share < KIND_SHARE)
    return Lexicon(stems, head_share, is_brand, _with_partners(leads, texts[0], stems), is_colour)


def own_brands(features: Features) -> tuple[Ragged, Ragged]:
    """The stems of each product's brand; and where it has none, the first of its title."""
    brands, titles = (features.hashes(Channel(field, "stems")) for field in ("brand", "title"))
    leading = opening(titles, 0 if features.language in HEAD_FIRST_LANGUAGES else 1)
    return brands, leading.filter((brands.lengths == 0)[leading.rows()])


def stems_in(texts: pa.Array, language: str) -> Ragged:
    return Features(pa.RecordBatch.from_pydict({"text": texts}), language).hashes(Channel("text", "stems"))


@cache
def _colours(language: str) -> np.ndarray:
    return stems_in(pa.array(list(COLOURS)), language).values


def _heads(features: Features, field: str, colours: np.ndarray) -> Ragged:
    """The noun of each text's opening phrase."""
    phrases = pc.replace_substring_regex(features.batch[field], _PHRASE_ENDS[field], "")
    batch = pa.RecordBatch.from_pydict({field: phrases, "language": features.batch["language"]})
    stems = Features(batch, features.language).hashes(Channel(field, "stems"))
    stems = stems.filter(~np.isin(stems.values, colours))
    if features.language in HEAD_FIRST_LANGUAGES:
        return opening(stems, 1)
    return stems.filter(stems.positions() == stems.lengths[stems.rows()] - 1)


def _with_partners(is_brand: np.ndarray, titles: Ragged, stems: np.ndarray) -> np.ndarray:
    """Add the second word of brands that have two."""
    words = np.searchsorted(stems, titles.values)
    uses = np.bincount(words, minlength=len(stems))
    starts = titles.offsets[:-1][titles.lengths > 2]
    pairs, meetings = np.unique(words[starts] * len(stems) + words[starts + 1], return_counts=True)
    first, second = np.divmod(pairs, max(len(stems), 1))
    is_name = is_brand[first] & (meetings >= PARTNER_SHARE * np.maximum(uses[first], uses[second]))
    return is_brand | (np.bincount(second[is_name], minlength=len(stems)) > 0)
