"""The encoder beside a master."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from catint_spark import Categorizer, Pipeline
from catint_spark.learn.classifiers.scores import Ranking
from catint_spark.learn.semantic.encoder import Encoder, unit
from catint_spark.learn.semantic.reranker import Encoded, Labelled, Reranker
from catint_spark.settings.encoder import DEFAULT_MODEL, NO_MODEL, EncoderSettings
from tests.kinds import frame_of
from tests.shop import Shop

CLASSES = 4
# No two products share a word, so only their meaning tells where they belong.
NOUNS = {
    "Food > Fruit": "apple pear mango plum cherry peach banana grape papaya apricot",
    "Home > Furniture": "sofa armchair wardrobe bookcase stool bed dresser desk couch cupboard",
    "Garage > Tools": "hammer wrench pliers chisel drill saw mallet grinder screwdriver spanner",
}


def examples(count, signal):
    """Products whose vectors lie `signal` toward their class's, and a ranking by words that knows nothing."""
    rng = np.random.default_rng(0)
    labels, names = np.arange(count) % CLASSES, np.eye(CLASSES, 16, dtype=np.float32)
    meaning = unit(signal * names[labels] + rng.normal(size=(count, 16)))
    classes = rng.permuted(np.tile(np.arange(CLASSES), (count, 1)), axis=1)
    by_words = Ranking(classes, np.full((count, CLASSES), 1 / CLASSES, np.float32))
    products = Encoded.of(meaning, 0 * meaning, csr_array((count, 1), dtype=np.float32))
    return products, Labelled(labels, np.ones(count), by_words), names, np.zeros(CLASSES, np.float32)


def test_held_out_labels_decide_whether_the_encoder_is_used():
    assert Reranker.fit(*examples(600, signal=0), scarcity=0.1) is None
    held = Reranker.fit(*examples(600, signal=3), scarcity=0.1).held
    right = held.ranking.classes[:, 0] == held.labels
    assert right.mean() > 0.9
    assert held.ranking.probabilities[:, 0].mean() == pytest.approx(right.mean(), abs=0.02)


def test_a_products_own_label_does_not_move_its_held_out_signals():
    products, known, names, shift = examples(80, signal=3)
    relabelled = known._replace(labels=np.append([1], known.labels[1:]))
    one, other = (Reranker.fit(products, each, names, shift, 0.5).held.shortlist for each in (known, relabelled))
    np.testing.assert_allclose(one.signals[0], other.signals[0], atol=1e-4)
    assert not np.allclose(one.signals[1], other.signals[1], atol=1e-4)


@pytest.mark.slow
def test_meaning_places_what_words_cannot_also_on_a_night_without_the_network(spark, tmp_path, monkeypatch):
    shop = Shop(spark, tmp_path)
    overrides = {"encoder.model": DEFAULT_MODEL, "attributes.columns": "aisle"}
    shop.pipeline = Pipeline(shop.warehouse, overrides=overrides, spark=spark)
    truth = {noun: path for path, nouns in NOUNS.items() for noun in nouns.split()}
    unseen = [noun for nouns in NOUNS.values() for noun in nouns.split()[-2:]]
    master = [
        {"id": noun, "title": noun, "category": path, "aisle": path.split(" > ")[1]}
        for noun, path in truth.items()
        if noun not in unseen
    ]
    feed = [{"id": noun, "title": noun} for noun in unseen]

    def assert_placed(nouns):
        assert shop.by_id("categories", "category") == {noun: truth[noun] for noun in nouns}
        assert shop.by_id("attributes", "value") == {noun: truth[noun].split(" > ")[1] for noun in nouns}

    encoded, encode = [], Encoder.encode
    monkeypatch.setattr(Encoder, "encode", lambda encoder, texts: encoded.extend(texts) or encode(encoder, texts))
    first = shop.night({"master": master, "acme": feed[1:]}, "categorize,attributes").stages
    assert encoded.count("apple") == 1  # for both stages
    assert_placed(unseen[1:])
    assert set(shop.by_id("categories", "basis").values()) == {"meaning"}
    assert first["attributes"].facts["aisle"]["uses_encoder"]

    monkeypatch.setattr(Encoder, "load", None)
    night = shop.night({"acme": feed}, "categorize,attributes").stages
    assert (night["categorize"].action, night["categorize"].facts["texts_encoded"]) == ("updated", 1)
    assert night["attributes"].action == "updated"
    assert_placed(unseen)


def test_the_budget_bounds_what_is_encoded_and_sure_words_need_no_encoder(spark, monkeypatch):
    rows = [(noun, noun, path) for path, nouns in NOUNS.items() for noun in nouns.split()]
    master = spark.createDataFrame(rows, ["id", "title", "category"])
    feed = spark.createDataFrame([(str(n), f"thing {n}") for n in range(400)], ["id", "title"])
    categorizer = Categorizer(encoder=EncoderSettings(DEFAULT_MODEL, 100)).fit(master, feed)
    assert categorizer.transform(feed).count() == 400
    assert categorizer.encoding.embedder.encoded == 100 + 2 * len(NOUNS)

    monkeypatch.setattr(Encoder, "load", None)
    plain = frame_of(spark, {"kettle": "Kettles", "lamp": "Lamps"}, 40)
    assert not Categorizer(encoder=EncoderSettings(DEFAULT_MODEL)).fit(plain).model.learned.rerankers


def test_held_out_predictions_come_from_the_words_alone(spark):
    """Evolve's limits for a misplaced product are set for those."""
    rows = [(noun, noun, path) for path, nouns in NOUNS.items() for noun in nouns.split()]
    master = spark.createDataFrame(rows, ["id", "title", "category"])
    helped, plain = (Categorizer(encoder=EncoderSettings(model)).fit(master) for model in (DEFAULT_MODEL, NO_MODEL))
    assert helped.evaluate().accuracy > plain.evaluate().accuracy
    restored = Categorizer().restore(helped.state())
    assert sorted(restored.held_out(master).collect()) == sorted(plain.held_out(master).collect())
