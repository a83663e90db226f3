"""Prints a query's rows through PyHive, as the hive command would: pyhive_query.py URL SQL"""

import sys
from urllib.parse import urlsplit

from pyhive import hive

url = urlsplit(sys.argv[1])
with hive.connect(url.hostname, url.port, username=url.username) as connection:
    cursor = connection.cursor(arraysize=10_000)
    cursor.execute(sys.argv[2])
    while rows := cursor.fetchmany():
        sys.stdout.writelines("\t".join("NULL" if cell is None else str(cell) for cell in row) + "\n" for row in rows)
