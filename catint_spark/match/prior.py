"""The weighted sum that `auto` starts from: what holds for offers in general, before it has seen a catalog."""

from collections.abc import Mapping

import numpy as np

# Log odds for each of `Comparer.signals`, under the name that the evidence gives their sum.
WEIGHTS = {
    "title": {
        "all_text": 1.7,
        "rare_word": 1.0,
        "rare_gram": 3.0,
        "rare_joint": 0.6,
        "grams_lacking": -1.8,
        "fewer_words_lacking": -1.0,
        "more_words_lacking": -2.5,
        "one_adds_words": -0.9,
        "both_add_words": -0.7,
        "numbers_differ": -1.0,
        "brand_lacking": -1.0,
    },
    "model code": {
        "code_shared": 1.5,
        "first_codes_shared": 1.1,
        "family_shared": 0.8,
        "codes_differ": -1.6,
        "families_differ": -0.5,
    },
}
BIAS = -1.5
PRICE_WEIGHT, NEUTRAL_PRICE_RATIO = 4.0, 0.75
HOPELESS = -6.0  # a pair below this is dropped before its other fields are compared


def weighted_sums(signals: Mapping[str, np.ndarray], price_ratio: np.ndarray) -> np.ndarray:
    """(pairs, 3): the log odds from the title, the model code and the price."""
    title, code = (sum(weight * signals[name] for name, weight in group.items()) for group in WEIGHTS.values())
    price = np.nan_to_num(PRICE_WEIGHT * (price_ratio - NEUTRAL_PRICE_RATIO))
    return np.stack([title + BIAS, code, price], axis=1).astype(np.float32)
