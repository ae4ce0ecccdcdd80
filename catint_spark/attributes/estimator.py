"""Fill in the attributes of DataFrames of products, with no warehouse."""

from dataclasses import asdict
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from catint_spark.attributes.answers import ANSWER, APPLIES, ATTRIBUTE, DOES_NOT_APPLY, Answers, scope_target
from catint_spark.attributes.columns import Attribute, first_field, given, read_columns, with_categories, with_scopes
from catint_spark.attributes.stated import STATED
from catint_spark.attributes.telling import TELLING_WORD, telling_words
from catint_spark.compute.frames import collect, from_columns, map_batches
from catint_spark.compute.platform import Shared
from catint_spark.errors import UserError
from catint_spark.learn.learner import Learner, drawn, inputs
from catint_spark.learn.model import Model
from catint_spark.products import as_products, key_hash, label
from catint_spark.schema import KEY, MASTER
from catint_spark.settings.attributes import AttributeSettings
from catint_spark.settings.run import TextSettings

TEXTS = ("title", "description", "brand")
SCOPE_EXAMPLES = 1_000  # master products on each side of an attribute's scope that teach it
TELLING_EXAMPLES = 20_000
TELLING_CHARACTERS = 1_000


def _sampled(wanted: int, among: int) -> Column:
    return drawn(key_hash(), min(wanted / max(among, 1), 1))


def _scope_label(attribute: Attribute) -> Column:
    inside = attribute.applies_to(label())
    examples = F.when(inside & _sampled(SCOPE_EXAMPLES, attribute.products_inside), APPLIES)
    return examples.when(~inside & _sampled(SCOPE_EXAMPLES, attribute.products_outside), DOES_NOT_APPLY)


class AttributeLearner:
    """Learns `settings.columns` from a master's labelled products, and reads what any product states outright."""

    def __init__(self, settings: AttributeSettings | None = None, text: TextSettings | None = None) -> None:
        self.settings = settings or AttributeSettings()
        self.learner = Learner(self.settings.method, (text or TextSettings()).language)
        self.attributes: list[Attribute] = []
        self.model: Model | None = None

    @property
    def is_scoped(self) -> bool:
        """Whether some attribute doesn't apply to some category."""
        return any(attribute.excluded for attribute in self.attributes)

    def fit(self, master: DataFrame, unlabelled: DataFrame | None = None) -> "AttributeLearner":
        """Any of the master's labels may be missing. `unlabelled` products help to learn the vocabulary."""
        if not self.settings.columns:
            return self
        products = as_products(master, MASTER)
        if unlabelled is not None:
            products = products.unionByName(as_products(unlabelled), allowMissingColumns=True)
        self.attributes = read_columns(products, self.settings.columns)
        if self.settings.scope == "learned":
            self.attributes = with_scopes(products, self.attributes)
        targets = {attribute.name: attribute.label() for attribute in self.attributes}
        scopes = {scope_target(each.name): _scope_label(each) for each in self.attributes if each.excluded}
        self.model = self.learner.fit(products, targets | scopes)
        return self

    def transform(self, products: DataFrame, categories: DataFrame | None = None) -> DataFrame:
        """A row for each product and attribute. Without `categories`, the text says where an attribute applies."""
        return self.answers(products, categories).select(*ATTRIBUTE.names)

    def answers(self, products: DataFrame, categories: DataFrame | None) -> DataFrame:
        """As `transform`, with each product's brand."""
        if self.settings.columns and not self.model:
            raise UserError("Call fit before transform.")
        products = with_categories(as_products(products), categories if self.is_scoped else None)
        columns = inputs(products, self.model, TEXTS) if self.model else list(map(F.col, TEXTS))
        columns += [first_field(fields).alias(f"given_{kind}") for kind, fields in STATED.items()]
        for place, attribute in enumerate(self.attributes):
            columns.append(given(attribute.name).alias(f"given_{place}"))
            if attribute.excluded:
                columns.append(attribute.applies_to(F.col("master_category")).alias(f"applies_{place}"))
        answers = Shared(Answers([attribute.name for attribute in self.attributes], self.model and self.model.packed()))
        return map_batches(products.select(*KEY, *columns), lambda batch: answers.value.rows(batch), ANSWER)

    def telling_words(self, master: DataFrame) -> DataFrame:
        """For each learned value, the words that tell it best from the attribute's other values."""
        labels = {
            f"label_{place}": F.when(_sampled(TELLING_EXAMPLES, attribute.labels), attribute.label())
            for place, attribute in enumerate(self.attributes)
        }
        text = F.substring(F.concat_ws(" ", "title", "description"), 1, TELLING_CHARACTERS)
        examples = as_products(master, MASTER).withColumns(labels | {"text": text}).select("text", *labels)
        sample = collect(examples.dropna(thresh=2))
        texts, *columns = (column.combine_chunks() for column in sample.columns)
        words = telling_words(texts, {each.name: column for each, column in zip(self.attributes, columns, strict=True)})
        return from_columns(master.sparkSession, words, TELLING_WORD)

    def state(self) -> dict[str, Any]:
        """For `model_table`."""
        assert self.model
        return self.model.state() | {"attributes": list(map(asdict, self.attributes))}

    def restore(self, state: dict[str, Any]) -> "AttributeLearner":
        self.attributes = [Attribute(**stored) for stored in state["attributes"]]
        self.model = Model.from_state({name: value for name, value in state.items() if name != "attributes"})
        return self
