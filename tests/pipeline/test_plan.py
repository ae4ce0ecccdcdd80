from dataclasses import replace

import pytest

from catint_spark import Settings, UserError
from catint_spark.pipeline.plan import chosen_stages, fitted_state, refit_reason
from catint_spark.pipeline.state import ProviderState, State
from catint_spark.request import STAGES, Request
from catint_spark.settings.config import build_settings


def state_of(labelled=0, **providers):
    return State({name: ProviderState(size, "", "") for name, size in providers.items()}, labelled=labelled)


def test_every_stage_that_has_its_inputs_runs():
    assert chosen_stages(Request(), Settings(), state_of(9, master=9, acme=5)) == list(STAGES)
    assert chosen_stages(Request(), Settings(), state_of(acme=5)) == ["match", "attributes", "cluster"]


def test_a_master_with_no_labels_is_a_mistake():
    with pytest.raises(UserError, match="master has no categories"):
        chosen_stages(Request(), Settings(), state_of(master=9))


@pytest.mark.parametrize(
    ("drift", "config", "reason"),
    [
        ({"changed_labels": 5, "changed_products": 50}, {"cluster": {"k": 3}}, None),
        ({}, {"categorize": {"method": "nb"}}, "its settings changed"),
        ({"taxonomy": "other"}, {}, "the taxonomy changed"),
        ({"changed_labels": 30}, {}, "30 master products changed since it learned from 100"),
        ({"changed_products": 300}, {}, "300 products changed since it learned from 1,000"),
        ({"behind": True}, {}, "it was left out of a run that changed products"),
    ],
)
def test_when_the_categorizer_is_refitted(drift, config, reason):
    state = state_of(100, master=100, acme=900)
    state.stages["categorize"] = replace(fitted_state("categorize", Settings(), state), **drift)
    assert refit_reason("categorize", Request(), build_settings(config), state) == reason
