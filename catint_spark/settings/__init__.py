"""The settings: one frozen dataclass for each section of the config."""

from dataclasses import dataclass, field

from catint_spark.settings.attributes import AttributeSettings
from catint_spark.settings.categorize import CategorizeSettings
from catint_spark.settings.cluster import ClusterSettings, EvolveSettings
from catint_spark.settings.encoder import EncoderSettings
from catint_spark.settings.export import ExportSettings
from catint_spark.settings.feeds import ProviderSettings
from catint_spark.settings.match import MatchSettings
from catint_spark.settings.run import NightlySettings, TextSettings


@dataclass(frozen=True)
class Settings:
    columns: dict[str, str] = field(default_factory=dict)  # our name -> a feed's header, for every feed
    providers: dict[str, ProviderSettings] = field(default_factory=dict)
    text: TextSettings = field(default_factory=TextSettings)
    encoder: EncoderSettings = field(default_factory=EncoderSettings)
    categorize: CategorizeSettings = field(default_factory=CategorizeSettings)
    attributes: AttributeSettings = field(default_factory=AttributeSettings)
    match: MatchSettings = field(default_factory=MatchSettings)
    cluster: ClusterSettings = field(default_factory=ClusterSettings)
    evolve: EvolveSettings = field(default_factory=EvolveSettings)
    nightly: NightlySettings = field(default_factory=NightlySettings)
    export: ExportSettings = field(default_factory=ExportSettings)
