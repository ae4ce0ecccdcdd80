"""Why a pair matched, or why it waits for a person, in plain words."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from catint_spark.match.columns import values
from catint_spark.match.model import Judge
from catint_spark.settings.match import CONFLICTS

_REASONS = [*(f"the {kind} differs" for kind in CONFLICTS[:-1]), "only one is an accessory", "variants of one parent"]


def evidence(pairs: pa.RecordBatch, judge: Judge) -> pa.Array:
    """Such as `title 0.91 (weight +3.20); gtin 1.00 (weight +20.00); kept apart: the colour differs`."""
    parts = [
        pc.binary_join_element_wise(
            f"{name} ", _spelled(similarity, ".2f"), " (weight ", _spelled(weight, "+.2f"), "); ", ""
        )
        for name, (similarity, weight) in judge.classifier.contributions(pairs).items()
    ]
    joined = pc.binary_join_element_wise(*(part.fill_null("") for part in parts), _verdicts(pairs, judge), "")
    return pc.utf8_rtrim(joined, "; ")


def _spelled(numbers: np.ndarray, form: str) -> pa.Array:
    """Null for NaN."""
    encoded = pa.array(np.round(numbers, 2) + 0.0, from_pandas=True).dictionary_encode()
    return pa.array([format(number, form) for number in encoded.dictionary.to_pylist()], pa.string()).take(
        encoded.indices
    )


def _verdicts(pairs: pa.RecordBatch, judge: Judge) -> pa.Array:
    conflicts = [" and ".join(why for bit, why in enumerate(_REASONS) if bits >> bit & 1) for bits in range(1, 256)]
    texts = [
        "",
        *(f"kept apart: {why}" for why in conflicts),
        "too close to call",
        "does not fit the entity's other offers",
    ]
    unmerged = np.where(values(pairs, "score") < judge.settings.threshold, 256, 257)
    apart = values(pairs, "apart")
    return pa.array(texts).take(np.where(values(pairs, "merged"), 0, np.where(apart != 0, apart, unmerged)))
