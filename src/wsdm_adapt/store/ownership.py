"""Which site a store belongs to, so that staging and production never share one by accident.

A host name cannot tell: sites move, and staging may list production's URLs. What gives two sites
away is that both configurations exist at once and name the same store. So the store records the
path of its configuration, and refuses a file of another name while the recorded one still names
this store and describes another site. A renamed or moved configuration finds the recorded one
gone, and one in a new release folder has the same name. Where nothing else differs, a word such as
"staging" in only one of the two paths tells them apart.
"""

import os
import re
from contextlib import suppress
from pathlib import Path

from wsdm_adapt.config import Config, load_config
from wsdm_adapt.errors import ConfigError, StoreError
from wsdm_adapt.model import host_of, split_address
from wsdm_adapt.store import settings
from wsdm_adapt.store.database import Database

OWNER = "owner"
_LOCAL_HOST = re.compile(r"(.*\.)?(localhost|local|test)|127(\.\d+){3}|0\.0\.0\.0|\[::1\]")
_TRIAL_WORDS = {"staging", "stage", "preview", "dev", "development", "qa", "uat"}


class ForeignStoreError(StoreError):
    """The store holds another site's data."""


def check_owner(db: Database, config: Config, *, claim: bool) -> None:
    """Raise ForeignStoreError if the store is another site's. With `claim`, take a free one."""
    recorded = settings.get(db, OWNER)
    if recorded and recorded in (db.accepted_owner, _as_text(config.path.resolve())):
        return
    owner = _current_owner(db, config, Path(recorded)) if recorded else None
    if owner and not _is_same_site(owner, config):
        raise _refusal(db, config, owner.path)
    if claim and not owner:
        # A store that cannot be written just now can still be read, and a later opening claims it.
        with suppress(StoreError), db.transaction():
            # Two sites that start together must not both find the store free.
            if settings.get(db, OWNER) == recorded:
                set_owner(db, config)
        check_owner(db, config, claim=False)
    else:
        db.accepted_owner = recorded


def set_owner(db: Database, config: Config) -> None:
    """Record this configuration's file as the store's owner."""
    if settings.get(db, OWNER) != (ours := _as_text(config.path.resolve())):
        settings.put(db, OWNER, ours)


def _current_owner(db: Database, config: Config, recorded: Path) -> Config | None:
    """Return the recorded configuration, if it is another file and still names this store."""
    ours = config.path.resolve()
    if recorded.name == _as_text(ours.name) and _trial_words(recorded) == _trial_words(ours):
        return None
    places = [recorded]
    # A folder moves with all its configurations. Only a developer's store is handed on that way.
    if recorded.parent != ours.parent and not _has_only_local_pages(db):
        places.insert(0, ours.with_name(recorded.name))
    for path in places:
        if os.access(path, os.F_OK) and path.resolve() != ours:
            try:
                other = load_config(path)
            except ConfigError:
                # A file that is being edited has not given up its store.
                raise _refusal(db, config, path) from None
            if _location(other, other.store.url) == _location(config, config.store.url):
                return other
    return None


def _is_same_site(one: Config, other: Config) -> bool:
    """Return whether both read one sitemap for the same hosts, as two trials of policies do."""
    return (
        not one.site.sitemap_is_in_app
        and _location(one, one.site.sitemap) == _location(other, other.site.sitemap)
        and set(one.site.hosts) == set(other.site.hosts)
        and _trial_words(one.path.resolve()) == _trial_words(other.path.resolve())
    )


def _trial_words(path: Path) -> list[str]:
    """Return the words in a configuration's path that mark a site other than production."""
    return [word for word in re.findall("[a-z0-9]+", str(path).lower()) if word in _TRIAL_WORDS]


def _has_only_local_pages(db: Database) -> bool:
    origins = {(split_address(url) or [""])[0] for (url,) in db.rows("url", "nodes")}
    return bool(origins) and all(_LOCAL_HOST.fullmatch(host_of(each)) for each in origins)


def _location(config: Config, name: str) -> str | Path:
    return name if "://" in name else config.resolve(name).resolve()


def _as_text(path: Path | str) -> str:
    """Return the path without bytes that are not UTF-8, which a store cannot hold."""
    return os.fsencode(path).decode(errors="replace")


def _refusal(db: Database, config: Config, owner: Path) -> ForeignStoreError:
    return ForeignStoreError(
        f"{db.name} belongs to the site of {owner}. Give {config.path.name} a [store] url of its"
        f" own or, to hand the store over, run `wsdm-adapt store adopt -c {config.path}`."
    )
