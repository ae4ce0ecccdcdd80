"""All that matching has learned from a catalog, and its verdict on a pair."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.special import expit

from catint_spark.match import auto, paper, prior
from catint_spark.match.columns import sorted_by, values, with_columns
from catint_spark.match.conflicts import ACCESSORY, PACK
from catint_spark.match.layout import Layout
from catint_spark.match.pairs import prior_odds, wins
from catint_spark.match.rarity import Rarity
from catint_spark.settings.match import CONFLICTS, MatchSettings

SIBLINGS = 1 << len(CONFLICTS)  # the bit in `apart` for two variants of one parent
CLOSE_PRICE_RATIO = 0.6
FEWEST_OMISSIONS = 3
FEWEST_CLEAR_PAIRS = 200


@dataclass(frozen=True)
class Judge:
    settings: MatchSettings
    classifier: auto.AutoModel | paper.PaperModel
    omitted: int  # a bit for each kind, of pack and accessory, that this catalog's titles are seen to leave out

    @classmethod
    def learn(
        cls, sample: pa.RecordBatch, share: float, layout: Layout, rarity: Rarity, settings: MatchSettings
    ) -> "Judge":
        """From a `share` of the catalog's compared pairs."""
        sample = sorted_by(sample, "left", "right")
        omitted = _omitted_kinds(sample, layout)
        if settings.method == "auto":
            possible = sample.filter(pa.array(_apart(sample, layout, settings, omitted) == 0))
            return cls(settings, auto.learn(possible, share, layout, rarity), omitted)
        learn = paper.learn_udd if settings.method == "udd" else paper.learn_staged
        return cls(settings, learn(sample, layout, settings.similarity), omitted)

    def judged(self, pairs: pa.RecordBatch) -> pa.RecordBatch:
        """The pairs with their `score`, and `apart`: a bit for each reason why they must not merge."""
        odds = np.where(values(pairs, "same_gtin"), prior.SAME_GTIN, self.classifier.log_odds(pairs))
        apart = _apart(pairs, self.classifier.layout, self.settings, self.omitted)
        return with_columns(pairs, score=expit(odds), apart=apart)

    def state(self) -> dict[str, Any]:
        learned = {field.name: getattr(self.classifier, field.name) for field in fields(self.classifier)}
        layout = learned.pop("layout")
        return learned | {"fields": layout.fields, "language": layout.language, "omitted": self.omitted}

    @classmethod
    def from_state(cls, state: dict[str, Any], settings: MatchSettings) -> "Judge":
        kind = auto.AutoModel if settings.method == "auto" else paper.PaperModel
        state = state | {"layout": Layout(tuple(state["fields"]), state["language"])}
        return cls(settings, kind(*(state[field.name] for field in fields(kind))), state["omitted"])


def _vouched_for(pairs: pa.RecordBatch, layout: Layout) -> np.ndarray:
    """Whether something besides the words says that the two offers are one: a model code, or the price."""
    shares_code = values(pairs, "code") > 0
    if "price" not in layout.fields:
        return shares_code
    return shares_code | (values(pairs, "similarities")[:, layout.fields.index("price")] > CLOSE_PRICE_RATIO)


def _omitted_kinds(sample: pa.RecordBatch, layout: Layout) -> int:
    clear = (prior_odds(sample) > 0) & wins(sample).all(axis=1) & _vouched_for(sample, layout)
    if clear.sum() < FEWEST_CLEAR_PAIRS:
        return 0
    one_sided = values(sample, "one_sided")[clear & (values(sample, "conflicts") == 0)]
    return sum(1 << kind for kind in (PACK, ACCESSORY) if np.count_nonzero(one_sided & 1 << kind) >= FEWEST_OMISSIONS)


def _apart(pairs: pa.RecordBatch, layout: Layout, settings: MatchSettings, omitted: int) -> np.ndarray:
    excused = np.uint8(omitted) * _vouched_for(pairs, layout)
    kinds = values(pairs, "conflicts") | (values(pairs, "one_sided") & ~excused)
    wanted = sum(1 << CONFLICTS.index(kind) for kind in set(settings.keep_apart))
    return kinds & np.uint8(wanted) | np.uint8(SIBLINGS) * values(pairs, "siblings")
