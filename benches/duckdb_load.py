"""The peer: duckdb_load.py URL SQL, where the database is named `db`."""

import sys
from importlib.resources import files
from pathlib import Path
from urllib.parse import urlsplit

import duckdb

url = urlsplit(sys.argv[1])
kind, key, plain = ("mysql", "database", "") if url.scheme == "mysql" else ("postgres", "dbname", "sslmode=disable")
(scanner,) = Path(str(files(f"duckdb_extension_{kind}_scanner"))).rglob("*.duckdb_extension")
login = f"host={url.hostname} port={url.port} user={url.username} password={url.password} {key}={url.path[1:]} {plain}"
engine = duckdb.connect(config={"autoinstall_known_extensions": False, "preserve_insertion_order": False})
engine.execute(f"LOAD '{scanner}'; ATTACH '{login.strip()}' AS db (TYPE {kind}); {sys.argv[2]}")
