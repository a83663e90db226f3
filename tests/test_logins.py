"""Each transport and login of a real HiveServer2."""

import os
import socket

import pytest
from warehouses import door

pytestmark = pytest.mark.slow
# Larger than a frame's buffer in both directions.
QUERY = f"SELECT length('{'长' * 30_000}'), repeat('长', 400000)"
LOGIN = "etl:etl-s3cret@localhost"
TLS = "ssl=true;sslrootcert={folder}/ca.pem"
HTTP = "transportMode=http;httpPath=cliservice"
TICKET = "principal=hive/_HOST@SHOP.TEST"


def ask(project, url, code=0):
    project.use_warehouse(url.format(folder=os.environ["DWTASKS_TEST_HIVE"]))
    project.write("query.sql", QUERY)
    stdout, stderr = project.streams("ingest-layer hive -S -f query.sql", code)
    assert stdout == f"30000\t{'长' * 400_000}\n" * (code == 0)
    assert "s3cret" not in stderr
    return stderr


@pytest.mark.parametrize(
    ("name", "place", "options"),
    [
        ("binary-none", "localhost", ""),
        ("binary-nosasl", "localhost", "auth=noSasl"),
        ("binary-ldap", LOGIN, ""),
        ("binary-ldap", "localhost", "user=etl;password=etl-s3cret"),
        ("binary-ldap-tls", LOGIN, TLS),
        ("binary-ldap-tls", "etl:etl-s3cret@127.0.0.1", "sslMode=require"),
        ("http-none", "localhost", HTTP),
        ("http-ldap", LOGIN, HTTP),
        ("http-ldap-tls", LOGIN, f"{HTTP};{TLS}"),
    ],
)
def test_each_door_opens(project, name, place, options):
    ask(project, f"hive2://{place}:{door(name)}/default;{options}")


@pytest.mark.parametrize(
    ("name", "place", "options", "cause"),
    [
        ("binary-ldap", "etl:not-s3cret@localhost", "", "password"),
        ("http-ldap", "etl:not-s3cret@localhost", HTTP, "password"),
        ("binary-ldap-tls", LOGIN, "ssl=true", "UnknownIssuer"),
        ("http-ldap-tls", LOGIN, f"{HTTP};ssl=true", "UnknownIssuer"),
        ("binary-ldap-tls", "etl:etl-s3cret@127.0.0.1", TLS, "not valid for name"),
        ("http-ldap-tls", "etl:etl-s3cret@127.0.0.1", f"{HTTP};{TLS}", "not valid for name"),
        ("binary-ldap-tls", LOGIN, "", "ssl"),
        ("binary-none", "localhost", "auth=noSasl", "auth"),
        ("binary-none", "localhost", HTTP, "transportMode"),
        ("http-none", "localhost", "", "transportMode"),
        ("http-none", "localhost", "transportMode=http;httpPath=other", "httpPath"),
    ],
)
def test_a_wrong_login_or_url_is_not_retried(project, name, place, options, cause):
    assert cause in ask(project, f"hive2://{place}:{door(name)}/default;{options}", 4)


@pytest.mark.parametrize("name", ["binary-nosasl", "binary-ldap-tls", "http-ldap", "binary-kerberos", "missing"])
def test_zookeeper_names_a_live_server_and_how_to_reach_it(project, name):
    folder = os.environ["DWTASKS_TEST_KERBEROS"]
    project.env |= {
        "KRB5_CONFIG": f"{folder}/krb5.conf",
        "KRB5_CLIENT_KTNAME": f"{folder}/etl.keytab",
        "KRB5CCNAME": "MEMORY:",
    }
    keeper = door("zookeeper", "DWTASKS_TEST_KERBEROS" if "kerberos" in name else "DWTASKS_TEST_HIVE")
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        hosts = f"etl:etl-s3cret@127.0.0.1:{dead.getsockname()[1]},127.0.0.1:{keeper}"
        url = f"jdbc:hive2://{hosts}/;serviceDiscoveryMode=zooKeeper;zooKeeperNamespace={name};sslrootcert={{folder}}/ca.pem"
        for _ in range(4):
            ask(project, url, 4 if name == "missing" else 0)


@pytest.mark.parametrize("name", ["binary-kerberos", "binary-kerberos-int", "binary-kerberos-conf", "http-kerberos"])
def test_kerberos_takes_a_keytab_or_a_ticket(project, name):
    folder = os.environ["DWTASKS_TEST_KERBEROS"]
    url = f"hive2://localhost:{door(name, 'DWTASKS_TEST_KERBEROS')}/;{TICKET};{HTTP * name.startswith('http')}"
    project.env |= {"KRB5_CONFIG": f"{folder}/krb5.conf", "KRB5CCNAME": str(project.folder / "tickets")}
    assert "kinit" in ask(project, url, 4)
    project.env["KRB5_CLIENT_KTNAME"] = f"{folder}/etl.keytab"
    ask(project, url)
    assert "not found in Kerberos database" in ask(project, url.replace("hive/", "impala/"), 4)
    del project.env["KRB5_CLIENT_KTNAME"]
    project.streams(f"kinit -kt {folder}/etl.keytab etl")
    ask(project, url)
