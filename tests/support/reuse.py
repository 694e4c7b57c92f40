"""Lets tests share the results of the pure functions that most of a site's start goes on.

Over a thousand tests open one of a few tiny sites, and each would compute the same again.
"""

import pickle
from functools import cache

from wsdm_adapt.archive import archive
from wsdm_adapt.asl import program
from wsdm_adapt.store import schema, settings
from wsdm_adapt.store.sqlite import SqliteDatabase

_MOST_PAGES = 100


def reuse_results(patch):
    build_tables, known = archive.build_tables, {}

    def tables_for(sessions, steps, structure):
        if sessions.count or len(structure.page_of) > _MOST_PAGES:
            return build_tables(sessions, steps, structure)
        key = pickle.dumps((steps, structure._replace(corpus=dict(structure.corpus.to_bundle()))))
        if key not in known:
            known[key] = pickle.dumps(build_tables(sessions, steps, structure))
        # Each site gets a copy of its own.
        return pickle.loads(known[key])

    patch.setattr(archive, "build_tables", tables_for)
    # Syntax trees are frozen.
    patch.setattr(program, "parse_policy", cache(program.parse_policy))
    _reuse_table_definitions(patch)


def _reuse_table_definitions(patch):
    """A new SQLite store repeats the SQL of the first. Older stores are migrated as ever."""
    migrate, migrations, definitions = schema.migrate, list(schema.MIGRATIONS), []

    def migrate_quickly(db, tables, version):
        if version or not isinstance(db, SqliteDatabase) or migrations != schema.MIGRATIONS:
            return migrate(db, tables, version)
        if not definitions:
            version = migrate(db, tables, version)
            definitions[:] = db.query("SELECT sql FROM sqlite_master WHERE sql NOT NULL").fetchall()
            return version
        for (sql,) in definitions:
            db.execute(sql)
        settings.renew_store_id(db)
        return len(migrations)

    patch.setattr(schema, "migrate", migrate_quickly)
