"""Names and top terms for groups of products, in the catalog's own words.

A phrase is judged as the association rule "a product with this phrase belongs to this group".
"""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from catint_spark.cluster.centroids import one_hot
from catint_spark.cluster.lexicon import FIELDS, Lexicon, holders, opening, stems_of
from catint_spark.compute.arrays import Ragged, group_offsets
from catint_spark.text.features import Features
from catint_spark.text.hashing import combine

LONGEST_PHRASE = 3
LENGTH_BONUS = 0.15  # for each further word: "washing machine" beats an equally telling "machine"
CANDIDATES = 24
TOP_TERMS = 8
UNNAMED = "Other"
INITIALS = "[b-df-hj-np-tv-xz]+"  # a word with no vowel
FUNCTION_WORDS = "a|an|and|at|by|de|der|des|du|en|et|for|from|in|is|la|le|mit|of|on|or|the|to|und|with"


class Rule(NamedTuple):
    term: str
    support: float  # of all products, the share that hold the term and are in the group
    confidence: float  # of the products that hold the term, the share in the group
    coverage: float  # of the group, the share that hold the term
    head_share: float  # how often its last word names a kind of product

    @property
    def strength(self) -> float:
        """High only where the term marks the group, and nothing else."""
        return 2 * self.confidence * self.coverage / (self.confidence + self.coverage)


class Description(NamedTuple):
    name: str
    rules: list[Rule]  # the best first

    @property
    def terms(self) -> list[str]:
        return [rule.term for rule in self.rules]


@dataclass(frozen=True)
class Phrases:
    """A sample's runs of up to three words that could name something. Arrays have one entry for each phrase."""

    hashes: np.ndarray
    held: csr_array  # (products, phrases), 0 or 1
    lengths: np.ndarray
    head_share: np.ndarray
    early_share: np.ndarray  # how often it is among a text's first three words
    starts: Ragged  # where in `words` it occurs
    words: pa.DictionaryArray
    products: np.ndarray  # how many hold it, among the products that its rules are judged on
    scope: int  # the number of those products

    @classmethod
    def of(cls, features: Features, lexicon: Lexicon) -> "Phrases":
        text, words = _running_text(features), _spelled_text(features)
        places, positions = lexicon.places(text), text.positions()
        is_word, is_filler, is_letter = (_matches(words, kind) for kind in (r"\D+", FUNCTION_WORDS, "[a-z]"))
        unusable_before = np.append(0, np.cumsum(~is_word | (lexicon.any_brand | lexicon.is_attribute)[places]))
        starts, ends, hashes = _runs(text)
        is_usable = (unusable_before[ends] == unusable_before[starts]) & ~is_filler[starts]
        kept = np.flatnonzero(is_usable & ~(is_filler | is_letter)[ends - 1])
        kept = kept[np.argsort(hashes[kept], kind="stable")]
        found = Ragged(starts[kept], group_offsets(hashes[kept]))
        first, size = kept[found.offsets[:-1]], features.batch.num_rows
        held = found.with_values(text.rows()[found.values] % size).counts(size).sign().T.tocsr()
        return cls(
            hashes=hashes[first],
            held=held,
            lengths=ends[first] - starts[first],
            head_share=lexicon.head_share[places[ends[first] - 1]],
            early_share=np.bincount(found.rows(), positions[found.values] < 3, len(found)) / found.lengths,
            starts=found,
            words=words,
            products=holders(held),
            scope=size,
        )

    @property
    def appeal(self) -> np.ndarray:
        """How well each phrase would read as a name."""
        return (1 + LENGTH_BONUS * (self.lengths - 1)) * np.cbrt(0.15 + self.head_share)

    def describe(self, groups: np.ndarray, count: int, leading: np.ndarray | None = None) -> list[Description]:
        """Describe groups 0 to `count - 1`. groups: (products,), negative for a product that is in none.

        `leading` gives the phrase that names each group, where that is already settled.
        """
        members = one_hot(groups, count)
        cells = (members.T.tocsr() @ self.held).tocoo()
        sizes, products = holders(members)[cells.row], self.products[cells.col]
        scores = 2 * cells.data / (sizes + products) * self.appeal[cells.col]
        if leading is not None:
            scores[cells.col == leading[cells.row]] = np.inf
        ranked = Ragged.from_lengths(np.lexsort((-scores, cells.row)), np.bincount(cells.row, minlength=count))
        best = ranked.filter((ranked.positions() < CANDIDATES) & (scores[ranked.values] > 0))
        phrases, hits = cells.col[best.values], cells.data[best.values].astype(float)
        shares = hits / self.scope, hits / products[best.values], hits / sizes[best.values], self.head_share[phrases]
        rules = list(map(Rule, self.spell(phrases), *(share.tolist() for share in shares)))
        distinct = [_distinct(rules[start:end]) for start, end in zip(best.offsets, best.offsets[1:], strict=False)]
        return [Description(_name(group), group) for group in distinct]

    def spell(self, phrases: np.ndarray) -> list[str]:
        """The commonest spelling among each phrase's first occurrences."""
        distinct, back = np.unique(phrases, return_inverse=True)
        at = Ragged.ranges(self.starts.offsets[distinct], np.minimum(self.starts.lengths[distinct], 25))
        spans = Ragged.ranges(self.starts.values[at.values], self.lengths[distinct][at.rows()])
        words = self.words.take(spans.values).dictionary_decode().cast(pa.string())
        spellings = pc.binary_join(spans.to_list(words), " ").dictionary_encode()
        uses = np.bincount(spellings.indices.to_numpy())[spellings.indices.to_numpy()]
        return spellings.take(np.lexsort((-uses, at.rows()))[at.offsets[:-1]][back]).dictionary_decode().to_pylist()


def _matches(words: pa.DictionaryArray, pattern: str) -> np.ndarray:
    matches = pc.match_substring_regex(words.dictionary, f"^({pattern})$")
    return matches.to_numpy(zero_copy_only=False)[words.indices.to_numpy()]


def first_phrase_held(features: Features, hashes: np.ndarray) -> np.ndarray:
    """For each product, the place of the first of these phrases that it holds, or -1."""
    text = _running_text(features)
    starts, _, found = _runs(text)
    owners, first = text.rows()[starts] % features.batch.num_rows, np.full(features.batch.num_rows, -1)
    for place in reversed(range(len(hashes))):
        first[owners[found == hashes[place]]] = place
    return first


def _running_text(features: Features) -> Ragged:
    """The stems of every title, and then of every description."""
    texts = stems_of(features)
    values, lengths = [text.values for text in texts], [text.lengths for text in texts]
    return Ragged.from_lengths(np.concatenate(values), np.concatenate(lengths))


def _spelled_text(features: Features) -> pa.DictionaryArray:
    """The word behind each stem of the running text."""
    texts = [features.words(field) for field in FIELDS]
    spelled = [words.vocabulary.cast(pa.string()).take(opening(words.ids).values) for words in texts]
    return pa.concat_arrays(spelled).dictionary_encode()


def _runs(text: Ragged) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The start, end and hash of each run of up to `LONGEST_PHRASE` stems."""
    remaining = text.lengths[text.rows()] - text.positions()
    runs = [(np.arange(len(remaining)), np.arange(len(remaining)) + 1, text.values.astype(np.uint64))]
    for length in range(1, LONGEST_PHRASE):
        starts, ends, hashes = (side[remaining[runs[-1][0]] > length] for side in runs[-1])
        runs.append((starts, ends + 1, combine(hashes, text.values[ends])))
    starts, ends, hashes = map(np.concatenate, zip(*runs, strict=True))
    return starts, ends, hashes


def _distinct(rules: list[Rule]) -> list[Rule]:
    """The best rules, without those that only repeat words of better ones."""
    kept: list[Rule] = []
    said: set[str] = set()
    for rule in rules:
        words = set(rule.term.split())
        if len(kept) < TOP_TERMS and not words <= said:
            kept.append(rule)
            said |= words
    return kept


def _name(rules: list[Rule]) -> str:
    """The best phrase; with a second kind of product where the first names only part of the group."""
    if not rules:
        return UNNAMED
    first, said = rules[0], set(rules[0].term.split())
    others = [
        rule.term
        for rule in rules[1:]
        if first.coverage < 0.6
        and first.coverage / 2 <= rule.coverage <= 1.1 - first.coverage
        and min(rule.head_share, rule.confidence) >= 0.4
        and said.isdisjoint(rule.term.split())
    ]
    return " & ".join(" ".join(map(_capitalized, term.split())) for term in [first.term, *others[:1]])


def _capitalized(word: str) -> str:
    if re.fullmatch(FUNCTION_WORDS, word):
        return word
    return word.upper() if re.fullmatch(INITIALS, word) else word.capitalize()
