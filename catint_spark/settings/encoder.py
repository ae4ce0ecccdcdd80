"""Settings of the pretrained sentence encoder."""

import os
from dataclasses import dataclass, field

from catint_spark.settings.checks import require

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2@751bff37182d3f1213fa05d7196b954e230abad9"
NO_MODEL = "none"
MODEL_VARIABLE = "CATINT_ENCODER"


@dataclass(frozen=True)
class EncoderSettings:
    # A folder, a model of the Hugging Face Hub as NAME or NAME@REVISION, or "none" for words alone.
    model: str = field(default_factory=lambda: os.environ.get(MODEL_VARIABLE) or DEFAULT_MODEL)
    budget: int = 20_000  # the most products that a stage encodes in one run, besides the classes' names

    def __post_init__(self) -> None:
        require(bool(self.model.strip()), "encoder.model", self.model, "a folder, a model's name or none")
        require(100 <= self.budget <= 100_000, "encoder.budget", self.budget, "from 100 to 100,000")
