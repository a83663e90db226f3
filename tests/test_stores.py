"""Loads into real HDFS and S3, read back through WebHDFS and pyarrow."""

import getpass
import json
import os
import signal
import uuid
from urllib.request import urlopen

import pyarrow.fs
import pytest

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
COLUMNS = [{"name": "id", "type": "bigint"}, {"name": "note", "type": "string"}]
LOAD = "ingest-layer job.json --date 2024-01-15"


class Hdfs:
    def __init__(self):
        standby, active, self.web = os.environ["DWTASKS_TEST_HDFS"].split()
        self.path = f"/test/{uuid.uuid4().hex}/dt=1"
        self.settings = {
            "dfs.nameservices": "lake",
            "dfs.ha.namenodes.lake": "a,b",
            "dfs.namenode.rpc-address.lake.a": f"127.0.0.1:{standby}",
            "dfs.namenode.rpc-address.lake.b": f"127.0.0.1:{active}",
        }
        self.parameters = {"defaultFS": "hdfs://lake", "path": self.path, "hadoopConfig": self.settings}

    def ask(self, path, operation):
        with urlopen(
            f"http://127.0.0.1:{self.web}/webhdfs/v1{path}?op={operation}&user.name={getpass.getuser()}"
        ) as reply:
            return reply.read()

    def files(self):
        entries = json.loads(self.ask(self.path, "LISTSTATUS"))["FileStatuses"]["FileStatus"]
        names = [entry["pathSuffix"] for entry in entries]
        return [self.ask(f"{self.path}/{name}", "OPEN") for name in names if name[0] not in "._"]


class S3:
    def __init__(self):
        endpoint, self.path = os.environ["DWTASKS_TEST_S3"], f"/{uuid.uuid4().hex}/dt=1"
        login = {"access_key": "etl-key", "secret_key": "etl-s3cret", "region": "us-east-1"}
        self.client = pyarrow.fs.S3FileSystem(**login, endpoint_override=endpoint, allow_bucket_creation=True)
        self.client.create_dir("lake")
        self.settings = {"fs.s3a.endpoint": endpoint, "fs.s3a.access.key": "etl-key", "fs.s3a.secret.key": "etl-s3cret"}
        self.parameters = {"defaultFS": "s3a://lake", "path": self.path, "hadoopConfig": self.settings}

    def files(self):
        entries = self.client.get_file_info(pyarrow.fs.FileSelector(f"lake{self.path}"))
        visible = [entry.path for entry in entries if entry.base_name[0] not in "._"]
        return [self.client.open_input_file(path).read() for path in visible]


@pytest.fixture(params=[Hdfs, S3])
def store(request):
    return request.param()


def lines(store):
    return sorted(b"".join(store.files()).decode().splitlines())


def prepare_load(project, store, rows, **changes):
    (project.folder / "in").write_text("".join(f"{row}\n" for row in rows))
    style = {"fileName": "data", "fileType": "text", "fieldDelimiter": ",", "writeMode": "truncate", "column": COLUMNS}
    reader = {"path": ["in"], "column": ["*"]}
    project.save_job(("txtfilereader", reader), ("hdfswriter", {**store.parameters, **style, **changes}))


def read_back(project, store, file_type="text", code=0):
    reader = {**store.parameters, "fileType": file_type, "fieldDelimiter": ",", "column": ["*"]}
    writer = {"path": "out", "fileName": "data", "writeMode": "truncate", "fieldDelimiter": ","}
    project.save_job(("hdfsreader", reader), ("txtfilewriter", writer), "back.json")
    project.run("ingest-layer back.json --date 2024-01-15", code)
    return sorted(line for file in project.folder.glob("out/data*") for line in file.read_text().splitlines())


@pytest.mark.parametrize(("file_type", "compress"), [("text", "gzip"), ("orc", "snappy"), ("parquet", "snappy")])
def test_each_format_goes_there_and_back_across_blocks_and_parts(project, store, file_type, compress):
    rows = sorted(f"{number},张{os.urandom(100).hex()}" for number in range(90_000))
    prepare_load(project, store, rows, fileType=file_type, compress=compress)
    project.run(LOAD)
    assert sum(map(len, store.files())) > 8 << 20
    assert read_back(project, store, file_type) == rows


@pytest.mark.parametrize("point", ["locked", "file-written", "staged", "intended", "moved", "swapped", "cleaned"])
def test_the_retry_of_a_killed_load_leaves_its_rows_once_and_the_old_ones_restorable(project, store, point):
    prepare_load(project, store, ["1,old"])
    project.run(LOAD)
    prepare_load(project, store, ["2,new"])
    project.run(f"env DWTASKS_FAULT=kill:{point} {LOAD} --run-key night", -signal.SIGKILL)
    if point in ("locked", "file-written", "staged"):
        assert lines(store) == ["1,old"]
    project.run(f"{LOAD} --run-key night")
    assert lines(store) == ["2,new"]
    back = 1 if point in ("locked", "file-written", "staged") else 2
    project.run(f"dwtasks restore job.json --date 2024-01-15 --back {back}")
    assert lines(store) == ["1,old"]


def test_a_retry_replaces_what_it_appended_and_a_new_run_has_to_choose(project, store):
    prepare_load(project, store, ["1,a"], writeMode="append")
    for _ in range(2):
        project.run(f"{LOAD} --run-key night")
    project.run(LOAD, 2)
    assert lines(store) == ["1,a"]
    project.run(f"{LOAD} --rerun add")
    assert lines(store) == ["1,a", "1,a"]


def test_a_failed_load_leaves_the_old_files(project, store):
    prepare_load(project, store, ["1,old"])
    project.run(LOAD)
    prepare_load(project, store, ["2,new", "x,bad"])
    project.run(LOAD, 3)
    assert lines(store) == ["1,old"]


def test_an_empty_partition_is_no_rows_and_a_missing_one_is_an_error(project, store):
    read_back(project, store, code=4)
    prepare_load(project, store, [])
    project.run(LOAD)
    assert read_back(project, store) == []


def test_name_nodes_can_come_from_hadoops_own_files(project):
    store = Hdfs()
    entries = (
        f"<property><name>{key}</name><value>{value}</value></property>" for key, value in store.settings.items()
    )
    (project.folder / "hdfs-site.xml").write_text(f"<configuration>{''.join(entries)}</configuration>")
    prepare_load(project, store, ["1,a"], hadoopConfig={})
    project.run(f"env HADOOP_CONF_DIR={project.folder} {LOAD}")
    assert lines(store) == ["1,a"]
    assert "HADOOP_USER_NAME" in json.dumps(project.run(f"env HADOOP_CONF_DIR=. HADOOP_USER_NAME=guest {LOAD}", 4))


def test_a_wrong_secret_is_refused_and_never_shown(project):
    store = S3()
    store.settings["fs.s3a.secret.key"] = "not-the-s3cret"
    prepare_load(project, store, ["1,a"])
    assert "s3cret" not in json.dumps(project.run(LOAD, 4))
