"""Splitting a text into phrases, and finding its head noun: the noun that says what the product is."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catint_spark.compute.arrays import Ragged, group_offsets
from catint_spark.text.context import Lookup
from catint_spark.text.vocabulary import Vocabulary
from catint_spark.text.word_classes import KINDS, MODIFIERS, WordClass, classes_of, is_in
from catint_spark.text.words import Tokens, words_in

# Letters that no shop writes stand in for punctuation, so that `words_of` keeps it.
BREAK, AND = "ʘ", "ʬ"
_MARKS = {r"^[-–—/]|[-–—]$|[|()\[\]:;]|,(\D|$)": rf" {BREAK} \1", r"[&+/]": f" {AND} "}
_SENTENCE_END = r"\.$"
HEAD_FIRST_LANGUAGES = {"catalan", "french", "indonesian", "italian", "portuguese", "romanian", "spanish"}


def phrased_words(texts: pa.Array, sentences: bool = False) -> Tokens:
    """Return `words_of`, with `BREAK` where punctuation ends a phrase, and `AND` for `&`, `+` and a slash."""
    chunks = Tokens.split(texts)
    punctuated = pc.invert(pc.ascii_is_alnum(chunks.vocabulary))
    marked = chunks.vocabulary.filter(punctuated)
    for pattern, replacement in (_MARKS | ({_SENTENCE_END: f" {BREAK}"} if sentences else {})).items():
        marked = pc.replace_substring_regex(marked, pattern, replacement)
    return words_in(Tokens(chunks.ids, pc.replace_with_mask(chunks.vocabulary, punctuated, marked)))


@dataclass(frozen=True)
class Phrasing:
    """The grammatical role of each word in a batch of texts. Arrays have one entry for each of `words.ids.values`."""

    words: Tokens
    classes: np.ndarray  # bits of `WordClass`
    is_word: np.ndarray  # letters alone, and no preposition
    phrase: np.ndarray  # its phrase's number, which rises through all the texts
    is_prepositional: np.ndarray  # its phrase opens with a preposition: "with lid", "for men"
    is_negated: np.ndarray  # "no sugar", "sugar free"
    is_joined: np.ndarray  # it follows "and", "&" or a slash

    @classmethod
    def of(cls, marked: Tokens, vocabulary: Vocabulary) -> "Phrasing":
        """Return the phrasing of the result of `phrased_words`."""
        text, ids = Lookup(marked), marked.ids.values
        is_break, is_and = text.among([BREAK])[ids], text.among([AND, *vocabulary.words("context", "and")])[ids]
        is_preposition = text.among(vocabulary.words("context", "preposition"))[ids]
        is_denial, is_free = text.among(vocabulary.words("context", "not"))[ids], text.among(["free"])[ids]
        opens = is_break | is_preposition | (marked.ids.positions() == 0)
        phrase, kept = np.cumsum(opens) - 1, ~(is_break | is_and)
        classes = classes_of(marked.vocabulary, vocabulary)[ids]
        # In "tea bags" and "50 bags", a bag is packaging and not the product.
        holds = text.among(vocabulary.words("count", "pieces", "pack"))[ids] & ~opens
        holds &= ~is_in(classes, WordClass.PACKAGING)
        classes[holds & np.roll(is_in(classes, WordClass.CONSUMABLES), 1)] = WordClass.CONSUMABLES
        classes[holds & np.roll(text.numbers[ids] > 0, 1)] = WordClass.PACKAGING
        return cls(
            Tokens(marked.ids.filter(kept), marked.vocabulary),
            classes[kept],
            (text.matching(r"^\D+$")[ids] & ~is_preposition)[kept],
            phrase[kept],
            is_preposition[opens][phrase[kept]],
            ((np.roll(is_denial & ~is_free, 1) & ~opens) | np.roll(is_free & ~opens, -1))[kept],
            (np.roll(is_and, 1) & ~opens)[kept],
        )

    def slice(self, start: int, stop: int) -> "Phrasing":
        """Return the phrasing of texts `start` to `stop`."""
        span = slice(*self.words.ids.offsets[[start, stop]])
        arrays = (self.classes, self.is_word, self.phrase, self.is_prepositional, self.is_negated, self.is_joined)
        return Phrasing(self.words.slice(start, stop), *(array[span] for array in arrays))

    def heads(self, first: bool = False) -> Ragged:
        """Return the position of each text's head noun, if it has one.

        That is the last known noun of the opening phrase, or else its last word that is no modifier.
        `first` is for languages that put the noun before its modifiers.
        """
        classes, rows = self.classes, self.words.ids.rows()
        is_letter = (pc.utf8_length(self.words.vocabulary).to_numpy() < 2)[self.words.ids.values]
        is_kind = is_in(classes, KINDS | WordClass.FORMS)
        at = np.flatnonzero(self.is_word & ~self.is_negated & ~is_letter & (is_kind | ~is_in(classes, MODIFIERS)))
        # "Floor cleaner lemon" is a cleaner, and "mug glass" a mug.
        rank = np.where(is_kind, np.where(is_in(classes, MODIFIERS), 1, 0), 2)[at]
        size = len(classes)
        # The smallest key of each text is its head: the first phrase, the best rank, and the last place.
        keys = self.phrase[at] * 3 * size + (at if first else rank * size + size - 1 - at)
        offsets = group_offsets(rows[at])[:-1]
        best = np.minimum.reduceat(keys, offsets) % size if len(at) else at
        return Ragged.from_lengths(
            best if first else size - 1 - best, np.bincount(rows[at[offsets]], minlength=len(self.words.ids))
        )
