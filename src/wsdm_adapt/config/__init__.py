"""The owner's TOML file, checked and typed."""

from wsdm_adapt.config.functions import import_functions
from wsdm_adapt.config.loading import ConfigSource, load_config
from wsdm_adapt.config.sections import Config

__all__ = ["Config", "ConfigSource", "import_functions", "load_config"]
