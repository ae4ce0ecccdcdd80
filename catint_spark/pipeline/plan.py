"""Which stages run, and whether each can go on with its stored model."""

from dataclasses import replace
from typing import Any

from catint_spark.errors import UserError
from catint_spark.pipeline.state import StageState, State
from catint_spark.request import STAGES, Request
from catint_spark.schema import MASTER
from catint_spark.settings import Settings
from catint_spark.settings.config import config_of

_LEARN_FROM_MASTER = ("categorize", "attributes", "evolve")
_KNOW_TAXONOMY = ("categorize", "evolve")
_NO_LABELS = "Give the master a category column, or name it with --set providers.master.columns.category=HEADER"


def chosen_stages(request: Request, settings: Settings, state: State) -> list[str]:
    has_master = MASTER in state.providers
    no_labels = (
        f"The master has no categories. {_NO_LABELS}" if has_master else "There is no master. Give --master PATH"
    )
    missing = {
        "categorize": None if state.labelled or state.taxonomy_digest else f"{no_labels}, or give --taxonomy PATH.",
        "evolve": None if state.labelled else f"{no_labels}.",
    }
    if request.stages is None:
        if has_master and missing["categorize"] and not settings.attributes.columns:
            raise UserError(f"{missing['categorize']} To do without categories, add --stages match,cluster.")
        return [name for name in STAGES if state.size and not missing.get(name)]
    for name in request.stages:
        if missing.get(name):
            raise UserError(f"The {name} stage can't run. {missing[name]}")
    return list(request.stages) if state.size else []


def _settings_of(stage: str, settings: Settings) -> dict[str, Any]:
    sections = ["text", stage, *(["cluster"] if stage == "evolve" else [])]
    modelled = replace(settings, attributes=replace(settings.attributes, events=None))
    return {name: config for name, config in config_of(modelled).items() if name in sections}


def _taxonomy_of(stage: str, state: State) -> str:
    return f"{state.taxonomy_digest} {state.label_digest}" if stage in _KNOW_TAXONOMY else ""


def fitted_state(stage: str, settings: Settings, state: State) -> StageState:
    master = state.providers[MASTER].products if MASTER in state.providers else 0
    fitted_with = (_settings_of(stage, settings), _taxonomy_of(stage, state))
    return StageState(*fitted_with, state.size, master, corrections=state.heeded(stage))


def refit_reason(stage: str, request: Request, settings: Settings, state: State) -> str | None:
    """Why a stage that has been fitted before must be fitted again."""
    stored, share = state.stages[stage], settings.nightly.refit_share
    if request.refit:
        return "--refit"
    if stored.settings != _settings_of(stage, settings):
        return "its settings changed"
    if stored.taxonomy != _taxonomy_of(stage, state):
        return "the taxonomy changed"
    if stored.corrections != state.heeded(stage):
        return "the corrections changed"
    if stored.behind:
        return "it was left out of a run that changed products"
    if stage in _LEARN_FROM_MASTER and stored.changed_labels > share * stored.labels:
        return f"{stored.changed_labels:,} master products changed since it learned from {stored.labels:,}"
    if stored.changed_products > share * stored.products:
        return f"{stored.changed_products:,} products changed since it learned from {stored.products:,}"
    return None
