"""A stage's use of the encoder: which model it has, which vectors, and what it must store of them."""

import warnings

from pyspark.sql import DataFrame, SparkSession

from catint_spark.base.stage import TableReader
from catint_spark.compute.models import model_table, read_model
from catint_spark.learn.learner import spread
from catint_spark.learn.semantic.embeddings import Embedder, Embeddings
from catint_spark.learn.semantic.encoder import Encoder, Unavailable
from catint_spark.settings.encoder import NO_MODEL, EncoderSettings


def encoder_tables(stage: str) -> tuple[str, str]:
    """Return the names of the tables of the model and of its vectors."""
    return f"{stage}_encoder", f"{stage}_vectors"


def stored_embeddings(stage: str, tables: TableReader) -> Embeddings | None:
    table = tables(encoder_tables(stage)[1])
    return None if table is None else Embeddings.from_arrays(read_model(table), "vectors")


class Encoding:
    """A stage's sentence encoder and cached vectors. Nothing is read or downloaded until an embedder is asked for."""

    def __init__(
        self, settings: EncoderSettings | None = None, stage: str = "text", stored: TableReader | None = None
    ) -> None:
        self.settings, self.stage, self.stored = settings or EncoderSettings(), stage, stored
        self.embedder: Embedder | None = None
        self.model = self.settings.model
        self.budget = self.settings.budget  # products that the encoder may still read
        self.failure = ""  # why the model could not be had
        self._is_stored = False

    def for_fit(self, spark: SparkSession) -> Embedder | None:
        """Return an embedder with the model that the settings name.

        None if they name none, or if the Hub does not give it.
        """
        if self.settings.model.lower() == NO_MODEL or self.failure:
            return None
        return self.of(spark, self.settings.model)

    def of(self, spark: SparkSession, model: str) -> Embedder | None:
        """Return an embedder with the warehouse's copy of this model if it has one, or None if the download fails."""
        if self.embedder and self.model == model:
            return self.embedder
        tables = self.stored or (lambda name: None)
        table = tables(encoder_tables(self.stage)[0])
        state = {} if table is None else read_model(table)
        self.model, self._is_stored = model, state.get("name") == model
        try:
            encoder = Encoder.from_arrays(state, "encoder") if self._is_stored else Encoder.load(model)
        except Unavailable as error:
            self.failure = (
                f"words alone were used, since the encoder {model} could not be downloaded ({error})."
                " Run with --refit once it can be, or name its folder with --set encoder.model=FOLDER"
            )
            if not self.stored:  # a run says so in its summary
                warnings.warn(self.failure, stacklevel=2)
            return None
        self.embedder = Embedder(
            encoder, stored_embeddings(self.stage, tables), lambda f, items: spread(spark, f, items)
        )
        return self.embedder

    def tables(self, spark: SparkSession) -> dict[str, DataFrame]:
        """Return the tables that have changed."""
        if not self.embedder:
            return {}
        (model, vectors), states = encoder_tables(self.stage), {}
        if not self._is_stored:
            states[model] = self.embedder.encoder.arrays("encoder") | {"name": self.model}
        if self.embedder.encoded:
            states[vectors] = self.embedder.vectors.arrays("vectors")
        return {name: model_table(spark, state) for name, state in states.items()}

    def all_tables(self, spark: SparkSession) -> dict[str, DataFrame]:
        """Return those that have changed, and the stored others."""
        stored = {name: self.stored(name) for name in encoder_tables(self.stage)} if self.stored else {}
        return {name: table for name, table in stored.items() if table is not None} | self.tables(spark)

    def facts(self) -> dict[str, object]:
        return {"encoder": self.model, "texts_encoded": self.embedder.encoded} if self.embedder else {}
