"""Checks by programs that share no code with dwtasks. scripts/test starts what they need."""

import json
import os
import shlex
import sqlite3
import subprocess
import uuid
from urllib.parse import urlsplit

import pymysql
import pytest


class Project:
    def __init__(self, folder):
        self.folder = folder
        self.env = {"PATH": os.environ["PATH"], "HOME": str(folder)}

    def run(self, command, code=0):
        """Gives the result line, unless a signal is to end it."""
        ran = subprocess.run(shlex.split(command), cwd=self.folder, env=self.env, capture_output=True, text=True)
        assert ran.returncode == code, ran.stderr + ran.stdout
        return json.loads(ran.stdout.splitlines()[-1]) if code >= 0 else None

    def save_job(self, reader, writer, name="job.json"):
        """Each side is a plugin's name and its parameters."""
        sides = {"reader": reader, "writer": writer}
        content = {side: {"name": plugin, "parameter": parameters} for side, (plugin, parameters) in sides.items()}
        (self.folder / name).write_text(json.dumps({"job": {"content": [content]}}))

    def edit(self, file, old, new):
        text = (self.folder / file).read_text()
        assert old in text
        (self.folder / file).write_text(text.replace(old, new))

    def sqlite(self, name):
        return sqlite3.connect(self.folder / "var" / name, isolation_level=None)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture
def shop(project):
    project.run("dwtasks init")
    return project


@pytest.fixture
def mariadb():
    """A connection to an empty database, its JDBC URL, and the password."""
    url, name = urlsplit(os.environ["DWTASKS_TEST_MYSQL"]), f"test_{uuid.uuid4().hex}"
    login = {"host": url.hostname, "port": url.port, "user": url.username, "password": url.password}
    with pymysql.connect(**login, autocommit=True) as connection:
        connection.query(f"CREATE DATABASE {name}")
        connection.select_db(name)
        yield connection, f"jdbc:mysql://{url.hostname}:{url.port}/{name}", url.password
