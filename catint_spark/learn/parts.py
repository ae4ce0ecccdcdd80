"""The parts of a model: dataclasses of arrays, which are stored and sent by their fields alone."""

from dataclasses import dataclass, fields
from typing import Any, Self


@dataclass(frozen=True)
class Part:
    def __getstate__(self) -> dict[str, Any]:
        """Without the cached properties, which are larger than the fields and quick to derive in a task."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def arrays(self, prefix: str) -> dict[str, Any]:
        """For `model_table`."""
        return {f"{prefix}.{name}": value for name, value in self.__getstate__().items()}

    @classmethod
    def from_arrays(cls, state: dict[str, Any], prefix: str) -> Self:
        return cls(*(state[f"{prefix}.{field.name}"] for field in fields(cls)))
