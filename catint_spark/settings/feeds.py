"""Settings of one provider's feed."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class ProviderSettings:
    path: str | None = None
    columns: dict[str, str] = field(default_factory=dict)
    currency: str | None = None
    decimal: str | None = None
    language: str | None = None
    partial: bool = False
