"""`auto`: the prior's weighted sum labels the clear pairs, and from those the catalog teaches the rest.

It learns what each field is worth, how common matches are, and which providers list a product only once.
All weights are log odds.
"""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from scipy.special import expit, logit

from catint_spark.match import prior
from catint_spark.match.columns import rows_of, values
from catint_spark.match.layout import Layout
from catint_spark.match.pairs import is_own, prior_odds, wins
from catint_spark.match.rarity import UNSEEN_RECORDS, Rarity

# Standing clear of the rivals: the narrower of a pair's two margins, and the wider one.
MARGIN_WEIGHTS, WIDEST_MARGIN = (0.35, 0.1), 3.0
# Across providers, and within one. A provider words its titles alike, so there a difference means more.
OFFSETS, MARGIN_SHARES = (0.4, -1.2), (1.0, 0.5)
RATE_WEIGHT = 0.9  # how far the share of matches moves the odds; at 1 it would feed on itself
DOUBT, USUAL_RATES = 20, (0.5, 0.8)  # imagined pairs that steady that share in a small catalog, and their own share

SURE_MATCH, SURE_OTHER, FEWEST_LESSONS = 2.0, 0.0, 20
# The fields partly repeat what the title said, so their agreement counts for less than their disagreement.
FIELD_WEIGHT, FIELD_CENTRE, DISAGREEMENT_WEIGHT, FIELD_RANGE = 0.8, 0.5, 1.3, (-10.0, 2.0)

ONCE_PENALTY = 6.0
TWIN_ODDS = 1.5
TWIN_SHARES = (0.2, 0.35)  # with twins for so many of its records, a provider lists products once; and many times
POOLED_RECORDS = 20  # for each provider: the more there are, the more each is taken to be like the rest


@dataclass(frozen=True)
class AutoModel:
    layout: Layout
    field_weights: np.ndarray  # (fields, 3): for the similarity, for a missing value and for an equal one
    field_bias: float
    offsets: np.ndarray  # for a pair across providers, and within one
    sources: np.ndarray
    once: np.ndarray  # for each source and then for any other: 1 if it lists a product once, 0 if many times

    def lists_once(self, sources: np.ndarray) -> np.ndarray:
        return self.once[rows_of(self.sources, sources)]

    def penalties(self, sources: np.ndarray) -> np.ndarray:
        """Against two offers of this provider in one entity."""
        return ONCE_PENALTY * self.lists_once(sources)

    def log_odds(self, pairs: pa.RecordBatch) -> np.ndarray:
        return self.from_values(pairs) + self._from_margins(pairs) + self.offsets[is_own(pairs).astype(int)]

    def from_values(self, pairs: pa.RecordBatch) -> np.ndarray:
        """What the two records say by themselves."""
        similarities = values(pairs, "similarities")
        learned = self._by_field(similarities).sum(axis=1) + self.field_bias
        learned = np.clip(np.minimum(learned, DISAGREEMENT_WEIGHT * learned), *FIELD_RANGE)
        return prior_odds(pairs) + prior.field_odds(similarities, self.layout).sum(axis=1) + learned

    def contributions(self, pairs: pa.RecordBatch) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """Each field's similarity, and what it adds to the odds."""
        similarities, (title, code, price) = values(pairs, "similarities"), values(pairs, "sums").T
        added = self._by_field(similarities) + prior.field_odds(similarities, self.layout)
        found = {
            name: (similarity, odds + {"title": title, "price": price}.get(name, 0))
            for name, similarity, odds in zip(self.layout.fields, similarities.T, added.T, strict=True)
        }
        return found | {"model code": (np.where(values(pairs, "code") > 0, 1, np.where(code < 0, 0, np.nan)), code)}

    def _by_field(self, similarities: np.ndarray) -> np.ndarray:
        return np.einsum("pfk,fk->pf", _field_features(similarities), self.field_weights)

    def _from_margins(self, pairs: pa.RecordBatch) -> np.ndarray:
        """Losing to a rival matters only if the rival's provider lists a product once."""
        rivals = np.maximum(values(pairs, "rivals"), prior.HOPELESS)
        margins = np.clip(prior_odds(pairs)[:, None] - rivals, -WIDEST_MARGIN, WIDEST_MARGIN)
        once = np.stack([self.lists_once(values(pairs, name)) for name in ("right_source", "left_source")], axis=1)
        margins = np.sort(np.where(margins < 0, margins * once, margins), axis=1)
        return margins @ MARGIN_WEIGHTS * np.take(MARGIN_SHARES, is_own(pairs).astype(int))


def learn(sample: pa.RecordBatch, share: float, layout: Layout, rarity: Rarity) -> AutoModel:
    """From a `share` of the catalog's pairs, none of them in conflict."""

    def calibrated(model: AutoModel) -> AutoModel:
        return _with_offsets(_with_listing_habits(model, sample, share, rarity), sample)

    blank = AutoModel(layout, np.zeros((len(layout.fields), 3)), 0.0, np.zeros(2), np.zeros(0, np.int64), np.ones(1))
    return calibrated(_with_field_weights(calibrated(blank), sample))


def _field_features(similarities: np.ndarray) -> np.ndarray:
    return np.stack([np.nan_to_num(similarities), np.isnan(similarities), similarities > 0.99], axis=2)


def _with_offsets(model: AutoModel, sample: pa.RecordBatch) -> AutoModel:
    """Where most mutual best pairs match, a doubtful one probably does too; where few do, it probably does not."""
    mutual = sample.filter(pa.array(wins(sample).all(axis=1)))
    odds, own = replace(model, offsets=np.array(OFFSETS)).log_odds(mutual), is_own(mutual)
    shifts = [_rate_odds(odds[own == within], usual) for within, usual in enumerate(USUAL_RATES)]
    return replace(model, offsets=np.add(OFFSETS, shifts))


def _rate_odds(odds: np.ndarray, usual: float) -> float:
    """EM for the share of matches among these pairs."""
    shift = 0.0
    for _ in range(30):
        shift = RATE_WEIGHT * logit((expit(odds + shift).sum() + DOUBT * usual) / (len(odds) + DOUBT))
    return shift


def _with_listing_habits(model: AutoModel, sample: pa.RecordBatch, share: float, rarity: Rarity) -> AutoModel:
    """A provider lists products many times if many of its records have a near twin among its own."""
    sources = np.union1d(values(sample, "left_source"), values(sample, "right_source"))
    by_pair = expit(model.from_values(sample) - TWIN_ODDS) * is_own(sample) * wins(sample).sum(axis=1) / share
    twins = np.append(np.bincount(rows_of(sources, values(sample, "left_source")), by_pair, len(sources)), 0)
    pooled = POOLED_RECORDS * max(len(sources), 1)
    overall = twins.sum() / (rarity.records + DOUBT)
    shares = (twins + pooled * overall) / (np.append(rarity.sizes(sources), 0) + pooled)
    # A few rows show no habit, and a single feed is given to be searched for its duplicates.
    shown = rarity.records / (rarity.records + UNSEEN_RECORDS) * (len(sources) > 1)
    return replace(model, sources=sources, once=np.interp(shares, TWIN_SHARES, [shown, 0]))


def _with_field_weights(model: AutoModel, sample: pa.RecordBatch) -> AutoModel:
    """The second classifier. It sees the fields but not the title, so it learns more than to repeat the first."""
    odds = model.log_odds(sample)
    open_question = ~is_own(sample) | (model.lists_once(values(sample, "left_source")) < 0.5)
    matches = open_question & (odds > SURE_MATCH) & wins(sample).all(axis=1)
    others = open_question & (odds < SURE_OTHER)
    taught = np.array([name not in ("title", "price", "gtin") for name in model.layout.fields])
    if min(matches.sum(), others.sum()) < FEWEST_LESSONS or not taught.any():
        return model
    from sklearn.linear_model import LogisticRegression

    features = _field_features(values(sample, "similarities")[matches | others]) * taught[:, None]
    features, labels = features.reshape(len(features), -1).astype(float), matches[matches | others]
    classifier = LogisticRegression(C=0.3, solver="newton-cholesky").fit(features, labels)
    weights, bias = classifier.coef_[0], classifier.intercept_[0] - logit(labels.mean())
    bias -= FIELD_CENTRE * np.minimum(features[labels] @ weights + bias, 2 * FIELD_RANGE[1]).mean()
    return replace(model, field_weights=FIELD_WEIGHT * weights.reshape(-1, 3), field_bias=FIELD_WEIGHT * bias)
