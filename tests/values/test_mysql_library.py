"""What is particular to reading MySQL through libmariadb."""

import os
import subprocess
import sys

import pytest

from omniload_adbcbridge import QueryError, read


@pytest.fixture(autouse=True)
def no_named_driver(monkeypatch):
    monkeypatch.delenv("OMNILOAD_ODBC_DRIVER_MYSQL", raising=False)


def in_a_new_process(code, *arguments, **environment):
    command = [sys.executable, "-c", f"import sys, omniload_adbcbridge as ours; {code}", *arguments]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


READ_ONE = "print(ours.read(sys.argv[1], 'select 7').read_all()[0][0])"


def test_no_odbc_driver_is_needed(mariadb, tmp_path):
    assert in_a_new_process(READ_ONE, mariadb.uri(), ODBCSYSINI=str(tmp_path)).stdout == "7\n"


def test_without_the_library_an_odbc_driver_is_asked_for(mariadb, tmp_path):
    empty = str(tmp_path / "empty.so")  # loaded first under the library's name, it stands in for it
    subprocess.run(
        ["cc", "-shared", "-Wl,-soname,libmariadb.so.3", "-xc", os.devnull, "-o", empty], check=True
    )
    result = in_a_new_process(READ_ONE, mariadb.uri(), ODBCSYSINI=str(tmp_path), LD_PRELOAD=empty)
    assert "DriverError" in result.stderr and "odbc-mariadb" in result.stderr


def test_a_join_of_tables_without_a_key_streams(mariadb):
    table = mariadb.table("n integer")
    mariadb.execute(f"insert into {table} values {', '.join(f'({n})' for n in range(1000))}")
    # A terabyte, whose first rows can only arrive if the rest is not waited for.
    sql = f"select a.n, repeat('x', 1000) from {table} a, {table} b, {table} c"
    with mariadb.reader(sql, chunk_size=10) as reader:
        assert reader.read_next_batch().num_rows == 10


def test_values_around_the_size_of_the_librarys_buffer_are_whole(mariadb):
    table = mariadb.table("a text, b blob")
    rows = [("é" * 5 + "x" * (size - 10), b"\0" * (8191 - size) + b"z") for size in range(4093, 4100)]
    mariadb.execute(*(f"insert into {table} values ('{a}', x'{b.hex()}')" for a, b in rows))
    assert [(row["a"], row["b"]) for row in mariadb.read(f"select * from {table}").to_pylist()] == rows


@pytest.mark.parametrize("kind", ["date", "time", "time(3)", "datetime", "datetime(2)", "timestamp(6) null"])
def test_a_time_as_text_is_the_servers_text(mariadb, kind):
    table = mariadb.table(f"v {kind}")
    clocks = ["00:00:00", "-838:59:58.5", "25:00:01.025"]
    moments = ["0000-00-00", "2024-03-04", "2024-03-04 05:06:07.5", "2024-12-31 00:00:00.000001"]
    values = clocks if kind in ("time", "time(3)") else moments[: 2 if kind == "date" else None]
    mariadb.execute(f"insert into {table} values {', '.join(f'({value!r})' for value in values)}")
    found = mariadb.read(f"select v, concat(v) as printed from {table}", types={"v": "text"})
    assert found.num_rows == len(values) and found["v"] == found["printed"]


def test_a_parameter_is_refused(mariadb):
    with pytest.raises(QueryError, match="Write the value into the SQL"):
        mariadb.read("select ? as v")


def test_a_second_statement_is_refused(mariadb):
    with pytest.raises(QueryError, match="syntax"):
        mariadb.read("select 1; select 2")


def test_the_server_is_sent_no_file(mariadb, tmp_path):
    table = mariadb.table("v text")
    (tmp_path / "private").write_text("secret")
    command = f"load data local infile '{tmp_path}/private' into table {table}"
    with pytest.raises(QueryError, match="(?i)local"):
        read(f"mysql://root@/shop?unix_socket={mariadb.server.socket}&init_command={command}", "select 1")
    assert not mariadb.execute(f"select * from {table}")


@pytest.mark.parametrize("value", ["n", "n + 0e0"], ids=["text protocol", "binary protocol"])
def test_an_error_among_the_rows_fails_the_read(mariadb, value):
    table = mariadb.table("n integer primary key")
    mariadb.execute(f"insert into {table} values {', '.join(f'({n})' for n in range(1000))}")
    with pytest.raises(QueryError, match="out of range"):
        mariadb.read(f"select {value}, repeat('x', 1000), n + {2**63 - 999} from {table}")
