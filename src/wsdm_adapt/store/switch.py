"""The owner's off switch, which every worker follows."""

from wsdm_adapt.store import settings
from wsdm_adapt.store.database import Database

SWITCH = "switch"


def is_off(db: Database) -> bool:
    return settings.get(db, SWITCH) == "off"


def set_off(db: Database, off: bool) -> None:
    settings.put(db, SWITCH, "off" if off else "on")
