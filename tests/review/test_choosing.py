import numpy as np
import pyarrow as pa
from sklearn.metrics.pairwise import cosine_similarity

from catint_spark.review.choosing import LEAST_SIMILAR, choose, nearest, title_vectors
from catint_spark.text.features import Features

TITLES = [*(f"{word} green tea" for word in ("loose", "fine", "mild", "pure")), "dog lead", "long dog lead", "zither"]


def vectors(titles):
    return title_vectors(Features(pa.RecordBatch.from_pydict({"title": pa.array(titles, pa.string())}), "english"))


def test_similarities_are_cosines():
    expected = cosine_similarity(vectors(TITLES)) - np.eye(len(TITLES))
    np.testing.assert_allclose(nearest(vectors(TITLES)).toarray(), expected * (expected >= LEAST_SIMILAR), atol=1e-4)


def test_one_question_stands_for_each_group_and_the_oddity_comes_last():
    doubt = np.array([0.5, 0.5, 0.6, 0.5, 0.6, 0.5, 0.99])
    choices = choose(nearest(vectors(TITLES)), doubt, 5)
    assert [(row, sorted(alike)) for row, alike in choices] == [(2, [0, 1, 3]), (4, [5]), (6, [])]


def test_products_without_words_are_still_asked():
    assert [choice.row for choice in choose(nearest(vectors([None, ""])), np.array([0.2, 0.7]), 5)] == [1, 0]
