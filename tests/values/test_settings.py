"""Values do not depend on the server's settings, the client's locale or dlt's time zone."""

import os
import subprocess
import sys
from datetime import UTC, date, datetime
from urllib.parse import quote

import pyarrow as pa
import pytest

import omniload_adbcbridge

from .every_type import EveryType, is_mysql

postgres_paths = pytest.mark.parametrize("source", ["postgres-native", "postgres-odbc"], indirect=True)
ODD_SETTINGS = {
    "datestyle": "SQL, DMY",
    "intervalstyle": "sql_standard",
    "extra_float_digits": "-15",
    "bytea_output": "escape",
    "standard_conforming_strings": "off",
    "client_encoding": "LATIN1",
    "transform_null_equals": "on",
}


@postgres_paths
@pytest.mark.parametrize(
    ("settings", "encoding"),
    [
        ({"timezone": "America/New_York"}, "UTF8"),
        ({"timezone": "Pacific/Kiritimati"} | ODD_SETTINGS, "UTF8"),
        ({}, "LATIN1"),
        ({}, "SQL_ASCII"),
    ],
    ids=["New York", "odd", "LATIN1", "SQL_ASCII"],
)
def test_postgres_settings_change_no_value(source, settings, encoding):
    source = source.create_database(settings, encoding)
    table = EveryType.create(source.database)
    assert table.wrong_values(source.read(f"select * from {table.name} order by id")) == {}


@postgres_paths
def test_midnight_in_utc_is_a_date_in_any_zone(source):
    source = source.create_database({"timezone": "America/New_York"})
    found = source.read("select timestamptz '2024-03-04 00:00+00' as v", types={"v": "date"})
    assert found["v"].to_pylist() == [date(2024, 3, 4)]


@postgres_paths
def test_years_beyond_python_are_kept(source):
    found = source.read("select date '0044-03-15 BC' a, date '10000-01-01' b, timestamp '10000-01-01' c")
    days = [found[name].cast(pa.date32()).cast(pa.int32())[0].as_py() for name in "abc"]
    expected = source.execute("select date '0044-03-15 BC' - '1970-01-01', date '10000-01-01' - '1970-01-01'")
    assert days == [*expected[0], expected[0][1]]


@pytest.mark.parametrize(
    "mode", ["ANSI", "TRADITIONAL", "NO_BACKSLASH_ESCAPES", "ORACLE", "EMPTY_STRING_IS_NULL", "MSSQL"]
)
def test_the_sql_mode_changes_no_value(mariadb_by_uri, mode):
    if is_mysql(mariadb_by_uri.database) and mode in ("ORACLE", "EMPTY_STRING_IS_NULL", "MSSQL"):
        pytest.skip("only MariaDB has this mode")
    table = EveryType.create(mariadb_by_uri.database)
    uri = mariadb_by_uri.uri(query=f"sql_mode={quote(mode)}")
    found = omniload_adbcbridge.read(uri, f"select * from {table.name} order by id").read_all()
    assert table.wrong_values(found) == {}


def test_a_mysql_timestamp_is_in_the_zone_of_the_session(mariadb_by_uri):
    table = mariadb_by_uri.table("v timestamp null")
    mariadb_by_uri.execute("set time_zone = '+00:00'", f"insert into {table} values ('2024-03-04 00:00:00')")
    assert mariadb_by_uri.read(f"select v from {table}")["v"].to_pylist() == [datetime(2024, 3, 4, 5, 30)]


@pytest.mark.parametrize("source", ["sqlite", "sqlite-odbc"], indirect=True)
def test_a_utf16_file_gives_the_same_text(source):
    source.execute(
        "pragma encoding = 'UTF-16le'",
        "create table t (v text)",
        "insert into t values ('é😀'), ('a' || char(0) || 'é')",
    )
    assert source.read("select v from t")["v"].to_pylist() == ["é😀", "a\0é"]


@pytest.fixture(scope="session")
def locales(tmp_path_factory):
    """A folder with a locale that has a decimal comma and is not UTF-8."""
    folder = tmp_path_factory.mktemp("locales")
    subprocess.run(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", folder / "de_DE.ISO-8859-1"], check=True)
    return folder


READ_IN_LOCALE = """
import locale, sys, pyarrow as pa, omniload_adbcbridge
locale.setlocale(locale.LC_ALL, "")
reader = omniload_adbcbridge.read(sys.argv[1], sys.stdin.buffer.read().decode())
with pa.ipc.new_stream(sys.stdout.buffer, reader.schema) as writer:
    writer.write_table(reader.read_all())
"""


@pytest.mark.parametrize("name", ["C", "de_DE.ISO-8859-1"])
def test_the_locale_of_the_client_changes_no_value(source, every_type, locales, name):
    result = subprocess.run(
        [sys.executable, "-c", READ_IN_LOCALE, source.odbc_string() if source.odbc else source.uri()],
        input=f"select t.*, 'é😀' as größe日 from {every_type.name} t order by id".encode(),
        env=os.environ | {"LC_ALL": name, "LOCPATH": str(locales), "TZ": "Asia/Tokyo"},
        stdout=subprocess.PIPE,
        check=True,
    )
    found = pa.ipc.open_stream(result.stdout).read_all()
    assert every_type.wrong_values(found) == {}
    assert found["größe日"][0].as_py() == "é😀"


@pytest.mark.parametrize("source", ["postgres-native"], indirect=True)
@pytest.mark.parametrize("zoned", [None, True, False], ids=["as reflected", "zoned", "naive"])
def test_the_time_zone_of_dlt_means_what_it_does_with_sqlalchemy(source, zoned):
    from dlt.common.configuration.container import Container
    from dlt.common.configuration.specs.timezone_context import TimezoneContext

    table = source.table("naive timestamp, zoned timestamptz")
    source.execute(f"insert into {table} values ('2024-03-04 12:00', '2024-03-04 12:00+00')")

    def load(source):
        resource = source.resource(table)
        if zoned is not None:
            resource.apply_hints(columns={name: {"timezone": zoned} for name in ("naive", "zoned")})
        with Container().injectable_context(TimezoneContext("Europe/Berlin")):
            source.pipeline().run(resource)
        return source.loaded(table).rows

    ours = load(source)
    assert ours == load(source.fork(backend="sqlalchemy"))
    assert ours[0][1] == (
        datetime(2024, 3, 4, 13) if zoned is False else datetime(2024, 3, 4, 12, tzinfo=UTC)
    )
