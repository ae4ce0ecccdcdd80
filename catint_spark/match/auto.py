"""`auto`: the prior's weighted sum labels the clear pairs, and from those the catalog teaches the rest.

It learns what each field is worth, how common matches are, and which providers list a product only once.
"""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from scipy.special import expit, logit

from catint_spark.match.columns import rows_of, values
from catint_spark.match.layout import Layout
from catint_spark.match.rarity import Rarity

MARGIN_WEIGHTS, WIDEST_MARGIN, WEAKEST_RIVAL = np.array([0.5, 0.2]), 3.0, -6.0
REPEAT_MARGIN = 0.5
RATE_WEIGHT = 0.5  # how far the share of matches moves the log odds; at 1 it would feed on itself
DOUBT = 20  # imagined pairs, half of them matches, that steady the share in a small catalog
OFFSET, OWN_OFFSET = 0.6, 0.6
FIELD_WEIGHT, FIELD_CENTRE = 0.8, 0.7
FEWEST_LESSONS = 20
ONCE_PENALTY = 4.0
TWINS_OF_ONCE, TWINS_OF_MANY = 0.15, 0.4
GTIN_ODDS, OTHER_GTIN_ODDS = 20.0, -4.0
POOL = 3


@dataclass(frozen=True)
class AutoModel:
    layout: Layout
    field_weights: np.ndarray  # (fields, 3): log odds for the similarity, for a missing value and for an equal one
    field_bias: float
    offsets: np.ndarray  # for a pair across providers, and within one
    sources: np.ndarray
    once: np.ndarray  # for each source and then for any other: 1 if it lists a product once, 0 if many times

    def penalties(self, sources: np.ndarray) -> np.ndarray:
        """The log odds against two offers of this provider in one entity."""
        return ONCE_PENALTY * self._once(sources)

    def contributions(self, pairs: pa.RecordBatch) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """Each field's similarity, and the log odds that it adds."""
        similarities, (title, code, price) = values(pairs, "similarities"), values(pairs, "sums").T
        learned = (_field_features(similarities) * self.field_weights).sum(axis=2)
        found = {}
        for name, similarity, weight in zip(self.layout.fields, similarities.T, learned.T, strict=True):
            fixed = {"title": title, "price": price, "gtin": _barcode_odds(similarity)}
            found[name] = (similarity, weight + fixed.get(name, 0))
        shared = values(pairs, "code")
        return found | {"model code": (np.where(shared > 0, 1, np.where(code < 0, 0, np.nan)), code)}

    def log_odds(self, pairs: pa.RecordBatch) -> np.ndarray:
        return self._before_offsets(pairs) + self.offsets[_is_own(pairs).astype(int)]

    def _before_offsets(self, pairs: pa.RecordBatch) -> np.ndarray:
        return self._from_fields(pairs) + values(pairs, "sums").sum(axis=1) + self._from_margins(pairs)

    def _from_fields(self, pairs: pa.RecordBatch) -> np.ndarray:
        similarities = values(pairs, "similarities")
        learned = (
            _field_features(similarities).reshape(len(similarities), self.field_weights.size)
            @ self.field_weights.ravel()
        )
        barcode = (
            _barcode_odds(similarities[:, self.layout.fields.index("gtin")]) if "gtin" in self.layout.fields else 0
        )
        return np.clip(learned + self.field_bias, -8, 2) + barcode

    def _from_margins(self, pairs: pa.RecordBatch) -> np.ndarray:
        """A pair gains by standing clear of its rivals. Losing to one matters if the provider lists a product once."""
        rivals = np.maximum(values(pairs, "rivals"), WEAKEST_RIVAL)
        margins = np.clip(values(pairs, "sums").sum(axis=1)[:, None] - rivals, -WIDEST_MARGIN, WIDEST_MARGIN)
        once = np.stack([self._once(values(pairs, name)) for name in ("right_source", "left_source")], axis=1)
        return (
            np.sort(np.where(margins < 0, margins * np.maximum(once, REPEAT_MARGIN), margins), axis=1) @ MARGIN_WEIGHTS
        )

    def _once(self, sources: np.ndarray) -> np.ndarray:
        return self.once[rows_of(self.sources, sources)]


def learn(sample: pa.RecordBatch, share: float, layout: Layout, rarity: Rarity) -> AutoModel:
    """From a `share` of the catalog's pairs, none of them in conflict."""
    model = AutoModel(layout, np.zeros((len(layout.fields), 3)), 0.0, np.zeros(2), np.zeros(0, np.int64), np.ones(1))
    model = _calibrated(model, sample, share, rarity)
    return _calibrated(_with_field_weights(model, sample), sample, share, rarity)


def _is_own(pairs: pa.RecordBatch) -> np.ndarray:
    return values(pairs, "left_source") == values(pairs, "right_source")


def _wins(pairs: pa.RecordBatch) -> np.ndarray:
    """(pairs, 2): whether the pair is the left record's best at that provider, and the right record's."""
    return values(pairs, "sums").sum(axis=1)[:, None] >= values(pairs, "rivals")


def _barcode_odds(equal: np.ndarray) -> np.ndarray:
    return np.where(equal == 1, GTIN_ODDS, np.where(equal == 0, OTHER_GTIN_ODDS, 0))


def _field_features(similarities: np.ndarray) -> np.ndarray:
    return np.stack([np.nan_to_num(similarities), np.isnan(similarities), similarities > 0.99], axis=2)


def _calibrated(model: AutoModel, sample: pa.RecordBatch, share: float, rarity: Rarity) -> AutoModel:
    model = _with_listing_habits(model, sample, share, rarity)
    odds, own, mutual = model._before_offsets(sample), _is_own(sample), _wins(sample).all(axis=1)
    return replace(
        model, offsets=np.array([_offset(odds[mutual & ~own]) + OFFSET, _offset(odds[mutual & own]) + OWN_OFFSET])
    )


def _offset(odds: np.ndarray) -> float:
    """Where most mutual best pairs match, a doubtful one probably does too; where few do, it probably does not."""
    offset = 0.0
    for _ in range(30):
        offset = RATE_WEIGHT * logit((expit(odds + offset).sum() + DOUBT / 2) / (len(odds) + DOUBT))
    return offset


def _with_listing_habits(model: AutoModel, sample: pa.RecordBatch, share: float, rarity: Rarity) -> AutoModel:
    """A provider lists products many times if many of its records have a near twin among its own."""
    sources, source = np.unique(
        np.append(values(sample, "left_source"), values(sample, "right_source")), return_inverse=True
    )
    odds = values(sample, "sums").sum(axis=1) + model._from_fields(sample)
    twins = expit(odds - 1.5) * _is_own(sample) * _wins(sample).any(axis=1) * _wins(sample).sum(axis=1)
    twins, sizes = np.bincount(source[: len(odds)], twins, len(sources)) / share, rarity.sizes(sources)
    pooled = POOL * len(sources)
    rates = np.append(twins + pooled * twins.sum() / rarity.records, twins.sum()) / np.append(
        sizes + pooled + 10, rarity.records + 10
    )
    once = np.clip((TWINS_OF_MANY - rates) / (TWINS_OF_MANY - TWINS_OF_ONCE), 0, 1)
    return replace(model, sources=sources, once=once * (len(sources) > 1))


def _with_field_weights(model: AutoModel, sample: pa.RecordBatch) -> AutoModel:
    """The second classifier. It sees the fields but not the title, so it learns more than to repeat the first."""
    odds = model.log_odds(sample)
    judged = ~_is_own(sample) | (model._once(values(sample, "left_source")) < 0.5)
    matches, others = judged & (odds > 0.6) & _wins(sample).all(axis=1), judged & (odds < -0.9)
    taught = np.array([name not in ("title", "price", "gtin") for name in model.layout.fields])
    if min(matches.sum(), others.sum()) < FEWEST_LESSONS or not taught.any():
        return model
    from sklearn.linear_model import LogisticRegression

    features = _field_features(values(sample, "similarities")[matches | others]) * taught[:, None]
    features, labels = features.reshape(len(features), -1).astype(float), matches[matches | others]
    classifier = LogisticRegression(C=0.3, solver="newton-cholesky").fit(features, labels)
    bias = classifier.intercept_[0] - logit(labels.mean())
    typical = np.minimum(features[labels] @ classifier.coef_[0] + bias, 4).mean()
    weights = FIELD_WEIGHT * classifier.coef_.reshape(-1, 3)
    return replace(model, field_weights=weights, field_bias=FIELD_WEIGHT * (bias - FIELD_CENTRE * typical))
