"""The current view as flat Parquet with a folder for each table, which is how Athena, Spark and BI tools take it."""

from pipeline.storage.export import open_for_export, refuse_own_folders
from pipeline.storage.flat_tables import INVOICES, FlatTables
from pipeline.storage.local_files import upload
from pipeline.storage.store import open_store
from pipeline.storage.view_sql import copy


def publish(dest: str, to: str) -> int:
    """Replaces `to/TABLE/TABLE.parquet` for each table, that of invoices last, and returns how many those are."""
    store = open_store(to)
    with open_for_export(dest) as current:
        current.connection.execute("CREATE VIEW chosen AS FROM invoices")
        tables = FlatTables(current).queries(separator="_")  # Those engines take a dot for a struct's member.
        tables.setdefault("vendors", "SELECT vendor_id, vendor, is_listed FROM vendors ORDER BY vendor_id")
        keys = {table: f"{table}/{table}.parquet" for table in tables}
        for key in keys.values():
            refuse_own_folders(dest, store.locate(key))
        paths = {table: current.tables.snapshot.local.new_path() for table in tables}
        rows = {table: copy(current.connection, sql, paths[table]) for table, sql in tables.items()}
        for table in reversed(tables):
            upload(paths[table], store, keys[table])
    return rows[INVOICES]
