"""Text to words. Everything costly is done once for each distinct token of a batch."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import Stemmer

from catint_spark.compute.arrays import Ragged

# Scripts that are written without spaces: each character is a word, so bigrams find their real words.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_SEPARATOR = rf"({_UNSPACED}\p{{M}}*)|[^\p{{L}}\p{{N}}\p{{M}}\x00]+"
_ASCII_SEPARATOR = r"()[^a-z0-9\x00]+"
# Letters that Unicode does not decompose into a base and an accent.
_PLAIN_LETTERS = {"ß": "ss", "æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ı": "i", "ς": "σ"}


@dataclass(frozen=True)
class Tokens:
    """Each text as a sequence of indices into a vocabulary."""

    ids: Ragged
    vocabulary: pa.Array

    @classmethod
    def split(cls, texts: pa.Array) -> "Tokens":
        """Return the texts split at white space."""
        pieces = pc.ascii_split_whitespace(pc.fill_null(texts, ""))
        flat = pieces.flatten()
        filled = pc.greater(pc.binary_length(flat), 0)
        encoded = flat.filter(filled).dictionary_encode()
        before = np.concatenate([[0], np.cumsum(filled.to_numpy(zero_copy_only=False))])
        return cls(Ragged(encoded.indices.to_numpy(), before[pieces.offsets.to_numpy()]), encoded.dictionary)

    def slice(self, start: int, stop: int) -> "Tokens":
        """Return texts `start` to `stop`, with a vocabulary of their own words alone."""
        ids = self.ids.slice(start, stop)
        encoded = pa.array(ids.values).dictionary_encode()
        return Tokens(ids.with_values(encoded.indices.to_numpy()), self.vocabulary.take(encoded.dictionary))

    def rewritten(self, replacements: pa.Array) -> "Tokens":
        """Put each vocabulary entry's replacement, which may be several tokens or none, in its place."""
        inner = Tokens.split(replacements)
        return Tokens(self.ids.expand(inner.ids), inner.vocabulary)


def fold(texts: pa.Array) -> pa.Array:
    """Return the texts in lower case and without accents."""
    texts = pc.utf8_lower(texts)
    foreign = pc.fill_null(pc.invert(pc.string_is_ascii(texts)), False)
    if not pc.any(foreign).as_py():
        return texts
    # Symbols go first, or NFKD would turn "Lego™" into "legotm".
    plain = pc.replace_substring_regex(texts.filter(foreign), r"[™℠\p{Z}]", " ")
    plain = pc.replace_substring_regex(pc.utf8_normalize(plain, "NFKD"), r"[\x{300}-\x{36f}\x{ad}]", "")
    plain = pc.utf8_lower(plain)
    for letter, replacement in _PLAIN_LETTERS.items():
        plain = pc.replace_substring(plain, letter, replacement)
    return pc.replace_with_mask(texts, foreign, plain)


def words_of(texts: pa.Array) -> Tokens:
    """Return each text's folded words. `3.5` and `3,5` are the word `3.5`, and `men's` is `mens`."""
    return words_in(Tokens.split(texts))


def words_in(chunks: Tokens) -> Tokens:
    """`words_of` for texts that are split already. A chunk may have gained spaces since."""
    folded = fold(chunks.vocabulary)
    punctuated = pc.invert(pc.ascii_is_alnum(folded))
    if not pc.any(punctuated).as_py():
        return chunks.rewritten(folded)
    spaced = pc.replace_substring_regex(folded.filter(punctuated), r"['’\x00]", "")
    spaced = pc.replace_substring_regex(spaced, r"(\d)[.,](\d)", "\\1\0\\2")
    # Unicode's classes take milliseconds to compile, which is more than a small batch's other work.
    separator = _ASCII_SEPARATOR if pc.all(pc.string_is_ascii(spaced)).as_py() else _SEPARATOR
    spaced = pc.replace_substring_regex(spaced, separator, r" \1 ")
    return chunks.rewritten(pc.replace_with_mask(folded, punctuated, pc.replace_substring(spaced, "\0", ".")))


def stem(words: pa.Array, language: str) -> pa.Array:
    """Return each word's Snowball stem. Codes and numbers stay whole."""
    if language == "none":
        return words
    alphabetic = pc.utf8_is_alpha(words)
    stems = Stemmer.Stemmer(language, 0).stemWords(words.filter(alphabetic).cast(pa.binary()).to_pylist())
    return pc.replace_with_mask(words, alphabetic, pa.array(stems, pa.binary()).cast(words.type))
