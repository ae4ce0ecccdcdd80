"""What one run tells the next, in the `state` column of `runs`."""

from dataclasses import asdict, dataclass, field
from typing import Any

from catint_spark.warehouse.runs import Run


@dataclass
class ProviderState:
    products: int
    source: str
    loaded_at: str  # when its feed last went in
    id_column: str | None = None


@dataclass
class StageState:
    settings: dict[str, Any]  # those that its model was fitted with
    taxonomy: str  # a digest of the categories that it knew
    products: int  # at the last fit
    labels: int
    changed_products: int = 0  # since then
    changed_labels: int = 0
    behind: bool = False  # it was left out of a run that changed products


@dataclass
class State:
    providers: dict[str, ProviderState] = field(default_factory=dict)
    stages: dict[str, StageState] = field(default_factory=dict)
    labelled: int = 0
    label_digest: str = ""  # of the master's distinct categories
    taxonomy_digest: str = ""
    rejects_digest: str = ""
    golden_behind: bool = False
    tidied_at: str = ""

    @classmethod
    def of(cls, run: Run | None) -> "State":
        if run is None:
            return cls()
        providers = {name: ProviderState(**state) for name, state in run.state["providers"].items()}
        stages = {name: StageState(**state) for name, state in run.state["stages"].items()}
        return cls(**run.state | {"providers": providers, "stages": stages})

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def size(self) -> int:
        return sum(provider.products for provider in self.providers.values())
