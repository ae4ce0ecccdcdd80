"""A batch of products as the compact records that blocking and comparing read."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catint_spark.compute.arrays import Ragged
from catint_spark.match import codes
from catint_spark.match.columns import as_sets, as_token, batch_of, one_where, rows_of, side_by_side
from catint_spark.match.conflicts import amounts_of, rounded, spec_masks
from catint_spark.match.layout import Layout, states_specs
from catint_spark.text.hashing import combine, hash_grams, hash_strings
from catint_spark.text.specs import Specs, find_specs, lengths_of
from catint_spark.text.words import Tokens, stem, words_of

GRAM_SIZE = 3
LONG_TEXT, SHORT_TEXT = 300, 120  # the characters that count, of a title or description and of another field
_PLACEHOLDER = (
    r"^[\s[:punct:]–—]*(n[./ ]?a|none|null|nil|nan|unknown|tb[acd]|untitled|default title|does not apply|unbranded"
    r"|no (name|title|brand|description)|not (available|applicable|specified)|placeholder)?[\s[:punct:]]*$"
)
_NUMERALS = {"ii": "2", "iii": "3", "iv": "4", "vi": "6", "vii": "7", "viii": "8"}
# Words that mark another version of a product, though they are too common to weigh much.
_EDITIONS = "pro plus max mini ultra lite air upgrade bundle refurbished men women kids diet zero decaf organic"


def encode(batch: pa.RecordBatch, layout: Layout) -> pa.RecordBatch:
    """From the columns of `fields.record_inputs`.

    A set of tokens is a binary cell of sorted hashes. Records without a title field are titled by all their text.
    """

    def field(name: str, characters: int = SHORT_TEXT) -> pa.Array:
        if name not in layout.fields:
            return pa.nulls(batch.num_rows, pa.string())
        return without_placeholders(pc.utf8_slice_codeunits(batch[layout.column(name)], 0, characters))

    details = {name: field(name) for name in layout.details}
    description = field("description", LONG_TEXT)
    title = field("title", LONG_TEXT) if "title" in layout.fields else _joined([*details.values(), description])
    title_words, detail_words = words_of(title), {name: words_of(texts) for name, texts in details.items()}
    specs = find_specs(title_words)
    sets = _title_sets(specs, layout.language)
    stems = {name: _stems(_runs(words), layout.language) for name, words in detail_words.items()}
    sets["description"] = _stems(_runs(words_of(description)), layout.language)
    sets["text"] = side_by_side([sets["words"], sets["description"], *stems.values()])
    nothing = Ragged.from_lengths(np.zeros(0, np.int32), np.zeros(batch.num_rows, int))
    sets["brand"] = stems.get("brand", nothing)
    sets["values"] = side_by_side([nothing, *(_whole(stems[name], layout.fields.index(name)) for name in stems)])
    sets |= {layout.column(name): _grams(words) for name, words in detail_words.items()}
    searched = [detail_words["mpn"], title_words] if "mpn" in details else [title_words]
    return batch_of(
        **{name: batch[name] for name in ("id", "provider", "product_id", "settled")},
        **{name: as_sets(held).to_binary() for name, held in sets.items()},
        **_code_columns(title, field("mpn"), searched),
        **_labels(batch),
        editions=_editions(sets["words"], layout.language),
        length=lengths_of(title_words),
        specs=_masks(specs, details),
        price=_prices(field("price")),
        gtin=codes.global_gtins(field("gtin")),
    )


def without_placeholders(texts: pa.Array) -> pa.Array:
    """Null in place of blanks, `N/A` and the like."""
    texts = texts.cast(pa.string())
    return pc.if_else(pc.match_substring_regex(texts, _PLACEHOLDER, ignore_case=True), None, texts)


def _joined(texts: Sequence[pa.Array]) -> pa.Array:
    return pc.binary_join_element_wise(*(text.fill_null("") for text in texts), " ")


def _runs(words: Tokens) -> Tokens:
    """Runs of letters and of digits, which are the same however a code is spaced. `10.0` is `10`."""
    return words.rewritten(pc.replace_substring_regex(words.vocabulary, r"(\d+(?:\.\d*[1-9])?)(?:\.0+)?", r" \1 "))


def _stems(words: Tokens, language: str) -> Ragged:
    return words.ids.with_values(as_token(hash_strings(stem(words.vocabulary, language)))[words.ids.values])


def _grams(words: Tokens) -> Ragged:
    grams = hash_grams(words.vocabulary, GRAM_SIZE)
    return words.ids.expand(grams.with_values(as_token(grams.values)))


def _whole(stems: Ragged, place: int) -> Ragged:
    """One token for all the words of a field."""
    return one_where(stems.lengths > 0, as_token(combine(stems.sums(), place)))


def _title_sets(specs: Specs, language: str) -> dict[str, Ragged]:
    stated = [_stated(kind, found) for kind, found in specs.values.items()]
    numerals = pa.array(_NUMERALS.values()).take(pc.index_in(specs.rest.vocabulary, pa.array(_NUMERALS)))
    words = Tokens(specs.rest.ids, pc.coalesce(numerals, specs.rest.vocabulary))
    runs = _runs(words)
    hashes = runs.ids.with_values(hash_strings(runs.vocabulary)[runs.ids.values])
    is_number = pc.match_substring_regex(runs.vocabulary, r"^\d").to_numpy(zero_copy_only=False)[runs.ids.values]
    joints = hashes.with_values(as_token(combine(np.roll(hashes.values, 1), hashes.values)))
    return {
        "words": side_by_side([_stems(runs, language), *stated]),
        "grams": side_by_side([_grams(words), *stated]),
        "numbers": hashes.with_values(as_token(combine(hashes.values, 0))).filter(is_number),
        # A number with the run of letters beside it, which `TX-49 FX700` and `tx49fx700b` have in common.
        "joints": joints.filter((is_number | np.roll(is_number, 1)) & (hashes.positions() > 0)),
    }


def _stated(kind: str, found: Tokens) -> Ragged:
    """A stated value is one token, the same in whatever unit or spelling it was written."""
    hashes = (
        rounded(amounts_of(found.vocabulary)[0]) if kind in ("quantity", "capacity") else hash_strings(found.vocabulary)
    )
    return found.ids.with_values(as_token(combine(hashes, hash_strings(pa.array([kind]))))[found.ids.values])


def _editions(words: Ragged, language: str) -> np.ndarray:
    """A bit for each of `_EDITIONS` that the title holds."""
    place = rows_of(_stems(Tokens.split(pa.array([_EDITIONS])), language).values, words.values)
    found = as_sets(words.with_values(place).filter(place >= 0))
    return found.with_values(1 << found.values).sums()


def _code_columns(title: pa.Array, part_number: pa.Array, searched: Sequence[Tokens]) -> dict[str, pa.Array]:
    found = codes.codes_of(title, part_number)
    family_lengths = pc.binary_length(codes.family_of(found.vocabulary)).to_numpy()
    return {
        "spelled_codes": found.ids.to_list(found.vocabulary.take(found.ids.values)),
        "family_lengths": found.ids.with_values(family_lengths[found.ids.values]).to_binary(),
        "codes": found.ids.with_values(as_token(hash_strings(found.vocabulary))[found.ids.values]).to_binary(),
        "squashed": side_by_side([codes.squashed(words) for words in searched]).to_binary(),
    }


def _labels(batch: pa.RecordBatch) -> dict[str, np.ndarray]:
    """Hashes that are only ever tested for equality. 0 stands for none."""

    def hashed(name: str) -> np.ndarray:
        return hash_strings(batch[name]).view(np.int64) * batch[name].is_valid().to_numpy(zero_copy_only=False)

    source, parent = hashed("provider"), hashed("parent_id")
    return {
        "source": source,
        "parent": combine(source, parent).view(np.int64) * (parent != 0),
        "domain": hashed("domain").astype(np.int32),
        "currency": hashed("currency").astype(np.int32),
    }


def _prices(texts: pa.Array) -> np.ndarray:
    prices = texts.cast(pa.float32()).to_numpy(zero_copy_only=False)
    return np.where(prices > 0, prices, np.float32("nan"))


def _masks(in_title: Specs, details: dict[str, pa.Array]) -> np.ndarray:
    """What the title states, and for the other kinds what a field such as `colour` does."""
    masks = spec_masks(in_title)
    for name in filter(states_specs, details):
        label = {"size": "size", "pack_size": "pack of", "pack_count": "pack of"}.get(name, "")
        labelled = pc.binary_join_element_wise(label, details[name], " ")
        masks = np.where(masks != 0, masks, spec_masks(find_specs(words_of(labelled))))
    return masks
