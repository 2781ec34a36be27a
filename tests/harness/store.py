"""A server's own database, for the few facts that neither protocol shows."""

import sqlite3
from contextlib import closing
from typing import Any

import psycopg

from harness import mysql
from harness.server import Skep


def sql(server: Skep, statement: str) -> list[Any]:
    """Runs and commits one statement, and returns its rows."""
    if server.database and server.database.startswith("mysql:"):
        return mysql.query(server.database, statement)
    if server.database:
        # libpq would refuse Skep's own options.
        with psycopg.connect(server.database.partition("?")[0], autocommit=True) as postgres:
            cursor = postgres.execute(statement.encode())
            return cursor.fetchall() if cursor.description else []
    with closing(sqlite3.connect(server.data_dir / "skep.db", timeout=30, isolation_level=None)) as sqlite:
        return sqlite.execute(statement).fetchall()


def events(server: Skep) -> list[tuple[str, str, str | None]]:
    """The kind, database and table of each event, having checked that the ids have no gap."""
    rows = sql(server, "SELECT id, kind, database_name, table_name FROM events ORDER BY id")
    assert [row[0] for row in rows] == list(range(1, len(rows) + 1))
    return [row[1:] for row in rows]
