"""The weighted sum that `auto` starts from: what holds for offers in general, before it has seen a catalog."""

from collections.abc import Mapping

import numpy as np

from catint_spark.match.layout import Layout

# Log odds for each of `Comparer.signals`, under the name that the evidence gives their sum.
WEIGHTS = {
    "title": {
        "all_text": 1.1,
        "rare_word": 2.1,
        "rare_gram": 4.0,
        "grams_lacking": -1.5,
        "fewer_words_lacking": -3.0,
        "more_words_lacking": -2.6,
        "one_adds_words": -0.7,
        "both_add_words": -0.7,
        "numbers_differ": -0.7,
        "both_add_numbers": -0.8,
        "editions_differ": -2.4,
        "lengths_differ": -6.0,
        "specs_agree": 0.7,
        "brand_lacking": -1.1,
    },
    "model code": {"code_shared": 1.3, "first_codes_shared": 2.3, "codes_differ": -1.9, "families_differ": -0.6},
}
BIAS = -2.8
PRICE_WEIGHT, NEUTRAL_PRICE_RATIO = 3.5, 0.75
DETAIL_WEIGHT, NEUTRAL_DETAIL = 4.0, 0.6  # shared by the short fields other than brand and part number
SAME_GTIN, OTHER_GTIN = 20.0, -4.0
HOPELESS = -6.0  # a pair below this is dropped before its other fields are compared


def weighted_sums(signals: Mapping[str, np.ndarray], price_ratio: np.ndarray) -> np.ndarray:
    """(pairs, 3): the log odds from the title, the model code and the price."""
    title, code = (sum(weight * signals[name] for name, weight in group.items()) for group in WEIGHTS.values())
    price = np.nan_to_num(PRICE_WEIGHT * (price_ratio - NEUTRAL_PRICE_RATIO))
    return np.stack([title + BIAS, code, price], axis=1).astype(np.float32)


def field_odds(similarities: np.ndarray, layout: Layout) -> np.ndarray:
    """(pairs, fields): the log odds from the barcode and from the details."""
    is_detail = np.array([name in layout.details and name not in ("brand", "mpn") for name in layout.fields])
    compared = is_detail & ~np.isnan(similarities)
    odds = np.where(compared, similarities - NEUTRAL_DETAIL, 0) * DETAIL_WEIGHT
    odds /= np.maximum(compared.sum(axis=1, keepdims=True), 2)
    is_gtin = np.array(layout.fields) == "gtin"
    return odds + SAME_GTIN * (is_gtin & (similarities == 1)) + OTHER_GTIN * (is_gtin & (similarities == 0))
