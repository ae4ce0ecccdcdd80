"""What one run tells the next, in the `state` column of `runs`."""

from copy import deepcopy
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from catint_spark.warehouse.runs import Run

_LABELS = ("category", "breadcrumb", "proposal")
# The kinds of correction that each stage learns from or is overridden by.
_HEEDED = {"match": ("pair",), "categorize": _LABELS, "attributes": ("attribute",), "evolve": (*_LABELS, "dismiss")}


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
    corrections: str = ""  # a digest of those that it was fitted with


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
    corrections: dict[str, str] = field(default_factory=dict)  # a digest of the standing ones of each kind

    @classmethod
    def of(cls, run: Run | None) -> "State":
        if run is None:
            return cls()
        providers = {name: ProviderState(**state) for name, state in run.state["providers"].items()}
        stages = {name: StageState(**state) for name, state in run.state["stages"].items()}
        return replace(cls(**deepcopy(run.state)), providers=providers, stages=stages)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    def heeded(self, stage: str) -> str:
        """A digest of the corrections that concern a stage. Empty if there are none."""
        return " ".join(self.corrections[kind] for kind in _HEEDED.get(stage, ()) if kind in self.corrections)

    @property
    def size(self) -> int:
        return sum(provider.products for provider in self.providers.values())
