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

from catint_spark.cluster.lexicon import FIELDS, MAX_WORDS, Lexicon, holders
from catint_spark.compute.arrays import Ragged, group_offsets
from catint_spark.text.features import Channel, Features
from catint_spark.text.hashing import combine

LONGEST_PHRASE = 3
LENGTH_BONUS = 0.15  # for each further word: "washing machine" beats an equally telling "machine"
CANDIDATES = 24
TOP_TERMS = 8
UNNAMED = "Other"
FUNCTION_WORDS = "a|an|and|at|by|de|der|des|du|en|et|for|from|in|is|la|le|mit|of|on|or|the|to|und|with"


class Rule(NamedTuple):
    term: str
    support: float  # of all products, the share that hold the term and are in the group
    confidence: float  # of the products that hold the term, the share in the group
    coverage: float  # of the group, the share that hold the term
    head_share: float  # how often its last word names a kind of product


class Description(NamedTuple):
    name: str
    rules: list[Rule]  # the best first

    @property
    def terms(self) -> list[str]:
        return [rule.term for rule in self.rules]


@dataclass(frozen=True)
class Phrases:
    """A sample's runs of up to three words that could name something. Arrays have one entry for each phrase."""

    held: csr_array  # (products, phrases), 0 or 1
    lengths: np.ndarray
    head_share: np.ndarray
    appeal: np.ndarray
    starts: Ragged  # where in `words` it occurs
    words: pa.Array

    @classmethod
    def of(cls, features: Features, lexicon: Lexicon) -> "Phrases":
        words, stems, owners, remaining = _running_text(features)
        places = np.searchsorted(lexicon.stems, stems).clip(max=len(lexicon.stems) - 1)
        is_word, is_filler, is_letter = (_matches(words, kind) for kind in (r"\D+", FUNCTION_WORDS, "[a-z]"))
        usable = is_word & ~lexicon.any_brand[places] & (remaining > 0)
        starts, lengths, hashes = _runs(stems, remaining, usable, ~is_filler, ~is_filler & ~is_letter)
        order = np.argsort(hashes, kind="stable")
        starts, occurrences = starts[order], group_offsets(hashes[order])
        lengths, found = lengths[order][occurrences[:-1]], Ragged(starts, occurrences)
        held = found.with_values(owners[starts]).counts(features.batch.num_rows).sign().T.tocsr()
        head_share = lexicon.head_share[places[starts[occurrences[:-1]] + lengths - 1]]
        appeal = (1 + LENGTH_BONUS * (lengths - 1)) * np.cbrt(0.15 + head_share)
        return cls(held, lengths, head_share, appeal, found, words)

    def describe(self, groups: np.ndarray, count: int) -> list[Description]:
        """Describe groups 0 to `count - 1`. groups: (products,), negative for a product that is in none."""
        members = Ragged.from_lengths(groups[groups >= 0], groups >= 0).counts(count)
        cells = (members.T.tocsr() @ self.held).tocoo()
        sizes, products = holders(members)[cells.row], holders(self.held)[cells.col]
        scores = 2 * cells.data / (sizes + products) * self.appeal[cells.col]
        ranked = Ragged.from_lengths(np.lexsort((-scores, cells.row)), np.bincount(cells.row, minlength=count))
        best = ranked.filter(ranked.positions() < CANDIDATES)
        phrases, hits = cells.col[best.values], cells.data[best.values].astype(float)
        shares = hits / len(groups), hits / products[best.values], hits / sizes[best.values], self.head_share[phrases]
        rules = list(map(Rule, self._spell(phrases), *(share.tolist() for share in shares)))
        distinct = [_distinct(rules[start:end]) for start, end in zip(best.offsets, best.offsets[1:], strict=False)]
        return [Description(_name(group), group) for group in distinct]

    def _spell(self, phrases: np.ndarray) -> list[str]:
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


def _running_text(features: Features) -> tuple[pa.DictionaryArray, np.ndarray, np.ndarray, np.ndarray]:
    """Every word of the sample: its spelling, its stem, its product, and how many words that count start at it."""
    texts = [features.hashes(Channel(field, "stems")) for field in FIELDS]
    words = [features.words(field) for field in FIELDS]
    spelled = pa.concat_arrays([tokens.vocabulary.cast(pa.string()).take(tokens.ids.values) for tokens in words])
    remaining = [np.minimum(text.lengths, MAX_WORDS)[text.rows()] - text.positions() for text in texts]
    stems, owners = [text.values for text in texts], [text.rows() for text in texts]
    return spelled.dictionary_encode(), np.concatenate(stems), np.concatenate(owners), np.concatenate(remaining)


def _runs(
    stems: np.ndarray, remaining: np.ndarray, usable: np.ndarray, may_start: np.ndarray, may_end: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The start, length and hash of each run of usable words."""
    starts = np.flatnonzero(usable & may_start)
    hashes, runs = stems[starts].astype(np.uint64), []
    for length in range(1, LONGEST_PHRASE + 1):
        ends_well = may_end[starts + length - 1]
        runs.append((starts[ends_well], np.full(ends_well.sum(), length), hashes[ends_well]))
        goes_on = np.flatnonzero(remaining[starts] > length)
        goes_on = goes_on[usable[starts[goes_on] + length]]
        starts = starts[goes_on]
        hashes = combine(hashes[goes_on], stems[starts + length])
    all_starts, lengths, all_hashes = map(np.concatenate, zip(*runs, strict=True))
    return all_starts, lengths, all_hashes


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
    return word.upper() if re.fullmatch("[b-df-hj-np-tv-xz]+", word) else word.capitalize()
