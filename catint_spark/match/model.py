"""All that matching has learned from a catalog, and its verdict on a pair."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.special import expit

from catint_spark.match import auto, paper
from catint_spark.match.columns import rows_of, sorted_by, values, with_columns, without
from catint_spark.match.conflicts import BIT, FLAG, conflict_bits, flag_conflicts
from catint_spark.match.features import column, value_of
from catint_spark.match.layout import Layout
from catint_spark.match.pairs import Comparison, has_same_gtin, is_own, pair_ids
from catint_spark.match.records import MASTER_SOURCE
from catint_spark.match.rivals import margins
from catint_spark.settings.match import MatchSettings
from catint_spark.text.vocabulary import Vocabulary

SAME_GTIN, OTHER_GTIN = 20.0, -4.0  # log odds
CLOSE_PRICE_RATIO = 0.6
UNRELATED = 0.3  # titles that share less of the shorter one are not of one product, whatever their barcode
FEWEST_OMISSIONS, FEWEST_CLEAR_PAIRS = 3, 200
MOST_LABELS = 20_000
ANSWER_WEIGHT = 1.0
# Catalogs are seen to leave these out of titles. A used product and a numbered tier are never left unsaid.
_OMISSIBLE = ("multipack", "pieces", "accessory", "tier")
_ALWAYS = ("siblings", "unrelated", "master")
_SPENT = ("rivals", "neighbours", "left_only", "right_only", "shared", "settled", "left_is_vague", "conflicts")


@dataclass(frozen=True)
class Judge:
    settings: MatchSettings
    classifier: auto.AutoModel | paper.PaperModel
    omitted: int  # a `FLAG` for each thing that this catalog's titles are seen to leave out
    sampled: np.ndarray  # the ids of the pairs that it has learned from; not kept beyond the fit

    @classmethod
    def learn(
        cls, sample: pa.RecordBatch, share: float, comparison: Comparison, answers: pa.RecordBatch | None = None
    ) -> "Judge":
        """From a `share` of the catalog's compared pairs. `answers` holds `left`, `right` and `same`."""
        layout, settings = comparison.layout, comparison.settings
        sample = sorted_by(sample, "left", "right")
        omitted = _omitted_flags(sample)
        if settings.method != "auto":
            learn = paper.learn_udd if settings.method == "udd" else paper.learn_staged
            return cls(settings, learn(sample, layout, settings.similarity), omitted, np.zeros(0, np.int64))
        model = auto.learn(sample, share, layout, comparison.rarity, comparison.forests)
        rows, same, weights = _labels(sample, answers, omitted)
        if len(rows):
            model = auto.taught(model, sample.take(rows), same, weights)
        return cls(settings, model, omitted, pair_ids(sample))

    def judged(self, pairs: pa.RecordBatch) -> pa.RecordBatch:
        """The pairs with their `score`, and `apart`: a `BIT` for each reason why they must not merge."""
        apart = reasons_apart(pairs, self.omitted) & conflict_bits([*self.settings.keep_apart, *_ALWAYS])
        if isinstance(self.classifier, paper.PaperModel):
            odds, apart = self.classifier.log_odds(pairs), apart & ~(BIT["barcode"] | BIT["number"])
        else:
            odds = self.classifier.log_odds(pairs, rows_of(self.sampled, pair_ids(pairs)) >= 0)
            odds = odds + OTHER_GTIN * (apart & BIT["barcode"] != 0)
        # Where a barcode says yes and the words say no, the odds are even.
        odds = np.where(has_same_gtin(pairs), SAME_GTIN * (apart == 0), odds)
        return with_columns(without(pairs, *_SPENT), score=expit(odds.astype(float)), apart=apart)

    def state(self) -> dict[str, Any]:
        layout = self.classifier.layout
        text = {"fields": layout.fields, "language": layout.language, "vocabulary": layout.vocabulary.sections}
        return self.classifier.state() | text | {"omitted": self.omitted}

    @classmethod
    def from_state(cls, state: dict[str, Any], settings: MatchSettings) -> "Judge":
        layout = Layout(tuple(state["fields"]), state["language"], Vocabulary(state["vocabulary"]))
        kind = auto.AutoModel if settings.method == "auto" else paper.PaperModel
        return cls(settings, kind.from_state(layout, state), state["omitted"], np.zeros(0, np.int64))


def reasons_apart(pairs: pa.RecordBatch, omitted: int) -> np.ndarray:
    """A `BIT` for each reason that keeps a pair apart, whatever its score."""
    same_gtin, levels = has_same_gtin(pairs), values(pairs, "levels")
    shares_code, price_ratio = column(levels, "code_shared") > 0, value_of(levels, "price_ratio")
    prices_differ = price_ratio < CLOSE_PRICE_RATIO
    vouched = shares_code | (price_ratio >= CLOSE_PRICE_RATIO)
    # A tier costs little more than its base model, so close prices don't vouch for it.
    excusable = (FLAG["multipack"] | FLAG["accessory"]) * vouched | FLAG["tier"] * (shares_code | np.isnan(price_ratio))
    excused = np.uint8(omitted) & (excusable | FLAG["pieces"]) * ~prices_differ
    # A barcode outranks what only one side states, unless the prices say that the word is true.
    excused[same_gtin & ~prices_differ] = 255
    apart = values(pairs, "conflicts") | flag_conflicts(values(pairs, "one_sided") & ~excused)
    apart |= BIT["unrelated"] * (same_gtin & _are_unrelated(levels, prices_differ))
    apart |= BIT["number"] * ((column(levels, "number_swapped") > 0) & ~shares_code & ~same_gtin)
    apart |= BIT["size"] * ((column(levels, "lengths_differ") > 0) & ~same_gtin)
    return apart | BIT["master"] * (is_own(pairs) & (values(pairs, "left_source") == MASTER_SOURCE) & ~same_gtin)


def _are_unrelated(levels: np.ndarray, prices_differ: np.ndarray) -> np.ndarray:
    """Both have a title, and neither the titles nor a model code connect them. Other evidence moves the bar."""
    have_titles = ~np.isnan(value_of(levels, "gram_cosine"))
    least = np.select(
        [prices_differ, value_of(levels, "amounts_agree") == 1], [2 * UNRELATED, UNRELATED / 2], UNRELATED
    )
    return have_titles & (value_of(levels, "gram_containment") < least) & (column(levels, "code_shared") == 0)


def _omitted_flags(sample: pa.RecordBatch) -> int:
    clear = (values(sample, "odds") > 0) & (margins(sample) >= 0).all(axis=1) & (values(sample, "conflicts") == 0)
    if clear.sum() < FEWEST_CLEAR_PAIRS:
        return 0
    one_sided = values(sample, "one_sided")[clear & ~is_own(sample) | clear & is_own(sample).all()]
    return sum(int(FLAG[name]) for name in _OMISSIBLE if np.count_nonzero(one_sided & FLAG[name]) >= FEWEST_OMISSIONS)


def _labels(
    sample: pa.RecordBatch, answers: pa.RecordBatch | None, omitted: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows whose answer is known and is the classifier's to give, the answers, and their weights."""
    same, known = has_same_gtin(sample), (values(sample, "gtins") > 0).all(axis=1)
    known &= reasons_apart(sample, omitted) & ~(BIT["barcode"] | BIT["master"]) == 0
    known &= np.cumsum(known) <= MOST_LABELS
    weights = known.astype(float)
    if answers is not None:
        rows = rows_of(pair_ids(sample), pair_ids(answers))
        same[rows[rows >= 0]], weights[rows[rows >= 0]] = values(answers, "same")[rows >= 0], ANSWER_WEIGHT
    rows = np.flatnonzero(weights)
    return rows, same[rows], weights[rows]
