"""What a text states outright: colour, size, quantity, pack count and capacity, as canonical readable values."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catint_spark.text.words import Tokens, words_of

KINDS = ("colour", "size", "quantity", "pack", "capacity")


def _spellings(*groups: str) -> dict[str, str]:
    """Each spelling with the first of its group."""
    return {word.lower(): group.split()[0] for group in groups for word in group.split()}


COLOURS = _spellings(
    "black blk schwarz noir negro nero zwart",
    "white wht weiss blanc blanco bianco",
    "grey gray grau gris grigio grijs",
    "red rot rouge rojo rosso rood",
    "blue blau bleu azul blauw",
    "green grun vert verde groen",
    "yellow gelb jaune amarillo giallo geel",
    "brown marron bruin",
    "silver silber zilver",
    "purple violet",
    *["orange", "pink", "gold", "beige", "navy", "teal", "turquoise", "maroon", "burgundy", "khaki", "cyan", "magenta"],
)
SIZE_WORDS = _spellings("S small", "M medium", "L large", "XL xlarge", "XXS 2xs", "XXL 2xl", "XXXL 3xl", "4XL", "5XL")
# These also name models and units, so they count only where a size is expected.
SIZE_LETTERS = {"xs", "s", "m", "l", "xl"}
SIZE_LABELS = {"size", "sz", "grosse", "taille", "talla", "maat"}
PACK_WORDS = {"pack", "packs", "pk", "count", "ct", "pcs", "pieces", "cans", "bottles", "stuck"}
PACK_OF = {"pack", "set", "box", "case", "lot"}
NAMED_PACKS = {"twin": 2, "two": 2, "three": 3, "four": 4, "six": 6, "twelve": 12, "single": 1}

# Each unit with its base unit and how many of those it holds.
UNITS = {
    spelling: (base, factor)
    for base, factor, spellings in [
        ("ml", 1, "ml millilitre millilitres milliliter milliliters"),
        ("ml", 10, "cl"),
        ("ml", 1000, "l lt ltr litre litres liter liters"),
        ("ml", 29.5735, "fl floz"),
        ("ml", 3785.41, "gal gallon gallons"),
        ("g", 0.001, "mg"),
        ("g", 1, "g gm gr gram grams gramm"),
        ("g", 1000, "kg kilo kilogram kilograms"),
        ("g", 28.3495, "oz ounce ounces"),
        ("g", 453.592, "lb lbs pound pounds"),
        ("GB", 0.001, "mb"),
        ("GB", 1, "gb gigabyte"),
        ("GB", 1000, "tb terabyte"),
    ]
    for spelling in spellings.split()
}
CENTIMETRES = {"cm": 1, "inch": 2.54, "inches": 2.54, "zoll": 2.54}
_BASES = ["ml", "g", "GB"]
_SMALLER_AND_LARGER = {"ml": ("µl", "l"), "g": ("mg", "kg"), "GB": ("MB", "TB")}
_NUMBER = r"\d{1,6}(?:\.\d{1,4})?"
_SUFFIX = "|".join([*UNITS, *sorted(PACK_WORDS), "x"])


@dataclass(frozen=True)
class Specs:
    """`values[kind]` holds what each text states, in its order. `rest` holds the texts' other words."""

    values: dict[str, Tokens]
    rest: Tokens


def stated_specs(texts: pa.Array) -> dict[str, pa.Array]:
    """For each of `KINDS`, the first value that each text states, or null: `grey`, `XL`, `1.5 l`, `12`, `64 GB`."""

    def first(found: Tokens) -> pa.Array:
        at = pa.array(found.ids.offsets[:-1], mask=found.ids.lengths == 0)
        return found.vocabulary.take(found.ids.values).take(at)

    return {kind: first(found) for kind, found in find_specs(words_of(texts)).values.items()}


def find_specs(words: Tokens) -> Specs:
    """Every value that the texts state."""
    text = _Reader(words.rewritten(_units_apart(words.vocabulary)))
    amounts, bases = _amounts(text)
    values = {
        "colour": text.named(text.among(COLOURS), COLOURS),
        "quantity": text.measures((bases >= 0) & (bases != _BASES.index("GB")), amounts, bases),
        "capacity": text.measures(bases == _BASES.index("GB"), amounts, bases),
        "pack": _packs(text, bases >= 0),
        "size": _sizes(text),
    }
    return Specs(values, Tokens(text.ids.filter(~text.used), text.vocabulary))


def lengths_of(words: Tokens) -> np.ndarray:
    """In centimetres, the length of each text that states just one. NaN for the others, and for `20 x 30 cm`."""
    apart = pc.replace_substring_regex(words.vocabulary, rf"^({_NUMBER})({'|'.join(CENTIMETRES)})$", r"\1 \2")
    text = _Reader(words.rewritten(apart))
    factors = text.look_up(CENTIMETRES)
    found = (text.numbers > 0) & text.at(1, factors > 0) & ~text.at(-1, text.among({"x"}))
    lengths = text.ids.with_values(text.numbers * np.roll(factors, -1)).filter(found)
    return np.where(lengths.lengths == 1, lengths.sums(), np.nan).astype(np.float32)


def amounts_of(values: pa.Array) -> tuple[np.ndarray, list[str]]:
    """The way back from quantities and capacities to numbers: each one's amount, and its base unit."""
    parts = [value.split() for value in values.to_pylist()]
    units = [UNITS.get(unit.lower(), ("ml", 0.001)) for _, unit in parts]
    amounts = [float(number) * factor for (number, _), (_, factor) in zip(parts, units, strict=True)]
    return np.array(amounts), [base for base, _ in units]


class _Reader:
    """All the words of a batch in one row, with a look at each word's neighbours in its own text."""

    def __init__(self, words: Tokens) -> None:
        self.ids, self.vocabulary = words.ids, words.vocabulary
        self.used = np.zeros(len(self.ids.values), bool)
        self._rows = self.ids.rows()
        numeric = pc.match_substring_regex(self.vocabulary, f"^{_NUMBER}$")
        numbers = pc.if_else(numeric, self.vocabulary, "nan").cast(pa.float64()).to_numpy()
        self.numbers = numbers[self.ids.values]

    def among(self, words: Collection[str]) -> np.ndarray:
        return self.where(pc.is_in(self.vocabulary, pa.array(list(words), self.vocabulary.type)))

    def where(self, holds: pa.Array) -> np.ndarray:
        return holds.to_numpy(zero_copy_only=False)[self.ids.values]

    def look_up(self, table: Mapping[str, float]) -> np.ndarray:
        """Each word's number in the table, or NaN."""
        at = pc.index_in(self.vocabulary, pa.array(list(table), self.vocabulary.type)).fill_null(-1).to_numpy()
        return np.array([*table.values(), np.nan])[at][self.ids.values]

    def at(self, step: int, holds: np.ndarray) -> np.ndarray:
        """Whether it holds for the word that stands `step` places further on."""
        found = np.zeros(len(holds), bool)
        there = np.flatnonzero(holds)
        there = there[(there >= step) & (there - step < len(holds))]
        found[there[self._rows[there - step] == self._rows[there]] - step] = True
        return found

    def take(self, found: np.ndarray, spelled: pa.Array) -> Tokens:
        """Mark the words as read. `spelled` holds the value of each."""
        self.used |= found
        encoded = spelled.cast(pa.string()).dictionary_encode()
        return Tokens(self.ids.filter(found).with_values(encoded.indices.to_numpy()), encoded.dictionary)

    def named(self, found: np.ndarray, names: Mapping[str, str]) -> Tokens:
        distinct, inverse = np.unique(self.ids.values[found], return_inverse=True)
        spelled = [names.get(word, word.upper()) for word in self.vocabulary.take(distinct).to_pylist()]
        return self.take(found, pa.array(spelled, pa.string()).take(inverse))

    def measures(self, found: np.ndarray, amounts: np.ndarray, bases: np.ndarray) -> Tokens:
        distinct, inverse = np.unique(amounts[found] + 1j * bases[found], return_inverse=True)
        spelled = [_spell(value.real, _BASES[int(value.imag)]) for value in distinct]
        return self.take(found, pa.array(spelled, pa.string()).take(inverse))


def _units_apart(vocabulary: pa.Array) -> pa.Array:
    """`12x330ml` becomes `12 x 330 ml`. `5g` stays whole: it is more often a network than a weight."""
    joined = pc.and_not(
        pc.match_substring_regex(vocabulary, rf"^(\d*x)?{_NUMBER}({_SUFFIX})$|^x\d+$"),
        pc.match_substring_regex(vocabulary, "^[2-6]g$"),
    )
    return pc.replace_with_mask(
        vocabulary, joined, pc.replace_substring_regex(vocabulary.filter(joined), "[a-z]+", r" \0 ")
    )


def _amounts(text: _Reader) -> tuple[np.ndarray, np.ndarray]:
    """For each number before a unit, its amount in the base unit and that unit's index. Other words have index -1."""
    factors = text.look_up({unit: factor for unit, (_, factor) in UNITS.items()})
    bases = text.look_up({unit: _BASES.index(base) for unit, (base, _) in UNITS.items()})
    found = (
        (text.numbers > 0)
        & text.at(1, factors > 0)
        & ~text.at(-1, text.among(SIZE_LABELS) & text.at(2, text.among({"l"})))
    )
    factors, bases = np.roll(factors, -1), np.roll(bases, -1)
    # Nobody weighs to a thousandth of a gram, so the mark in "1,000 g" groups digits.
    grouped = text.where(pc.match_substring_regex(text.vocabulary, r"^[1-9]\d?\.\d{3}$")) & (factors <= 1)
    units = text.at(-1, found)
    text.used |= units | (text.among({"oz"}) & text.at(-1, units))
    return text.numbers * np.where(grouped, 1000, 1) * factors, np.where(found, bases, -1)


def _spell(amount: float, base: str) -> str:
    smaller, larger = _SMALLER_AND_LARGER[base]
    scale, unit = (1000, smaller) if amount < 1 else (0.001, larger) if amount >= 1000 else (1, base)
    return f"{float(f'{amount * scale:.4g}'):g} {unit}"


def _packs(text: _Reader, is_amount: np.ndarray) -> Tokens:
    """`12 pack`, `six pack`, `pack of 12`, `12 x 330 ml` and `330 ml x 12`."""
    counts = np.fmax(text.numbers, text.look_up(NAMED_PACKS))
    whole = (counts >= 1) & (counts == np.floor(counts)) & ~text.used
    times, of = text.among({"x"}), text.among({"of"}) & text.at(-1, text.among(PACK_OF))
    after_of = whole & text.at(-1, of)
    before_word = whole & text.at(1, text.among(PACK_WORDS) & ~text.at(2, after_of))
    before_times = whole & text.at(1, times) & text.at(2, is_amount)
    after_times = whole & text.at(-1, times) & text.at(-3, is_amount)
    text.used |= text.at(-1, before_word | before_times) | text.at(1, after_of | after_times) | text.at(2, after_of)
    found = before_word | before_times | after_of | after_times
    return text.take(found, pa.array(counts[found].astype(np.int64)))


def _sizes(text: _Reader) -> Tokens:
    """`size 42`, `size M`, `large`, and a lone `M` that ends the text or stands by a colour."""
    labels, letters, colours = text.among(SIZE_LABELS), text.among(SIZE_LETTERS), text.among(COLOURS)
    is_number = text.numbers >= 0
    is_last = ~text.at(1, np.ones(len(labels), bool))
    is_length = text.among({"m", "s"}) & text.at(-1, is_number & ~text.used)
    expected = (is_last | text.at(-1, colours) | text.at(1, colours | labels)) & ~is_length
    labelled = text.at(-1, labels) & (letters | is_number)
    found = (labelled | (letters & expected) | (text.among(SIZE_WORDS) & ~letters)) & ~text.used
    text.used |= labels & (text.at(1, found) | text.at(-1, found))
    extra = found & text.at(-1, text.among({"x", "extra"})) & text.among({"small", "large"})
    text.used |= text.at(1, extra)
    sizes = text.named(found, SIZE_WORDS)
    spelled = sizes.vocabulary.take(sizes.ids.values)
    return text.take(found, pc.if_else(extra[found], pc.binary_join_element_wise("X", spelled, ""), spelled))
