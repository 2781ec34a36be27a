"""The database servers that Skep runs on.

`python -m harness.databases [--mysql] COMMAND...` runs a command with SKEP_TEST_POSTGRES and SKEP_TEST_MYSQL naming
private servers. The second is MariaDB, or with --mysql, MySQL.
"""

import os
import signal
import subprocess
import sys
from collections.abc import Callable

from harness.database_server import DatabaseServer
from harness.mysql import MariaDb, MySql
from harness.postgres import Postgres

SERVERS: dict[str, Callable[..., DatabaseServer]] = {"postgres": Postgres, "mysql": MySql, "mariadb": MariaDb}


def main(arguments: list[str]) -> int:
    family, command = ("mysql", arguments[1:]) if arguments[:1] == ["--mysql"] else ("mariadb", arguments)
    if not command:
        sys.exit(__doc__)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with Postgres() as postgres, SERVERS[family]() as mysql:
        servers = {"SKEP_TEST_POSTGRES": postgres.url(), "SKEP_TEST_MYSQL": mysql.url()}
        return subprocess.call(command, env={**os.environ, **servers})


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
