"""A change to a stored table, as its new rows and deleted keys."""

from dataclasses import dataclass

from pyspark.sql import DataFrame

from catint_spark.compute.frames import broadcast_if_few, fetched


@dataclass(frozen=True)
class Patch:
    """The stored rows with the `deleted` keys go, and then `rows` are added."""

    rows: DataFrame
    deleted: DataFrame | None = None  # its columns are the ones to compare; None only appends
    size: int = 0  # about how many keys are deleted
    replaced: DataFrame | None = None  # the stored rows that go, where they have been fetched already

    def applied_to(self, stored: DataFrame | None) -> DataFrame:
        """The whole new table."""
        if stored is None:
            return self.rows
        kept = stored if self.deleted is None else self._joined(stored, "left_anti")
        return kept.select(*stored.columns).unionByName(self.rows, allowMissingColumns=True)

    def replaced_in(self, stored: DataFrame) -> DataFrame:
        """The stored rows that go."""
        return fetched(self._joined(stored, "left_semi"), self.size) if self.replaced is None else self.replaced

    def _joined(self, stored: DataFrame, how: str) -> DataFrame:
        assert self.deleted is not None
        return stored.join(broadcast_if_few(self.deleted, self.size), self.deleted.columns, how)
