"""Settings of the attributes stage."""

from dataclasses import dataclass


@dataclass(frozen=True)
class AttributeSettings:
    columns: tuple[str, ...] = ()  # master columns to learn
