"""The matcher as one object, for notebooks."""

from pyspark.sql import DataFrame

from catint_spark.errors import UserError
from catint_spark.match.entities import Resolved
from catint_spark.match.matching import Matching, match
from catint_spark.products import as_products
from catint_spark.settings.match import MatchSettings
from catint_spark.settings.run import TextSettings


class Matcher:
    """Finds the offers of the same product, without labels.

    >>> matcher = Matcher().fit(offers)
    >>> matcher.transform(offers)  # provider, product_id, entity_id
    >>> matcher.matches(offers)  # the pairs, with score, decision and evidence
    """

    def __init__(self, settings: MatchSettings | None = None, text: TextSettings | None = None) -> None:
        self.settings = settings or MatchSettings()
        self.text = text or TextSettings()
        self._fitted: Matching | None = None

    def fit(self, offers: DataFrame) -> "Matcher":
        self._fitted = match(as_products(offers), self.settings, self.text)
        self._offers, self._resolved = offers, self._fitted.resolve()
        return self

    def transform(self, offers: DataFrame) -> DataFrame:
        """Each offer's key and `entity_id`. Other offers than the fitted ones are matched among themselves."""
        return self._resolve(offers).entities

    def matches(self, offers: DataFrame) -> DataFrame:
        return self._resolve(offers).matches

    def _resolve(self, offers: DataFrame) -> Resolved:
        if self._fitted is None:
            raise UserError("Call fit before transform or matches.")
        if offers is not self._offers:
            self._offers, self._resolved = (
                offers,
                match(as_products(offers), self.settings, self.text, self._fitted.judge).resolve(),
            )
        return self._resolved
