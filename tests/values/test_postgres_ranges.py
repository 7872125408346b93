"""A split read gives the same values as a whole one. Through psqlodbc, a range comes packed into one row."""

import logging

import pytest

from .every_type import EveryType

pytestmark = pytest.mark.parametrize("source", ["postgres-native", "postgres-odbc"], indirect=True)


@pytest.fixture
def in_ranges(source, caplog):
    caplog.set_level(logging.INFO, "omniload_adbcbridge")

    def read(sql, through=source):
        caplog.clear()
        found = through.read(sql, partitions=2)
        assert " ranges on " in caplog.text
        return found.sort_by("id")

    return read


@pytest.mark.parametrize("encoding", ["UTF8", "LATIN1", "SQL_ASCII"])
def test_every_type(source, in_ranges, encoding):
    source = source.create_database({"timezone": "America/New_York"}, encoding)
    table = EveryType.create(source.database)
    # Each row in a block of its own, so that a long value keeps no other row from being packed.
    source.execute(f"alter table {table.name} set (fillfactor = 10)", f"vacuum full {table.name}")
    everything = dict(table.cases)
    for part in (everything, *({name: case} for name, case in everything.items())):
        table.cases = part
        assert table.wrong_values(in_ranges(f"select id, {', '.join(part)} from {table.name}", source)) == {}


ODD = ["", None, "\1", "\2", "\3", "a\1b", "\2\2", "\1\2", ",", "é" * 1000, "é" * 1001, "x" * 50_000]


@pytest.mark.parametrize("step", [1, 401], ids=["everywhere", "rarely"])
def test_text_that_looks_like_a_mark_or_is_long(source, in_ranges, step):
    table = source.table("id integer, a text, b varchar, c char(3)")
    rows = [(n, f"a{n}", "", None if n % 2 else "x  ") for n in range(len(ODD) * 401)]
    for turn, n in enumerate(range(0, len(rows), step)):
        rows[n] = (n, ODD[turn % len(ODD)], ODD[turn % len(ODD)] and "b", "   ")
    with source.connect() as connection, connection.cursor() as cursor:
        cursor.executemany(f"insert into {table} values (%s, %s, %s, %s)", rows)
    connection.close()
    assert [tuple(row.values()) for row in in_ranges(f"select * from {table}").to_pylist()] == rows


def test_rows_that_are_left_out_of_a_range_come_once_under_any_collation(source, in_ranges):
    """This one takes an empty text for equal to any control character."""
    source = source.create_database()
    source.execute(
        "create collation loose (provider = icu, locale = 'und-u-ks-level1', deterministic = false)"
    )
    table = source.table("id integer, a text collate loose, b jsonb")
    source.execute(
        f"insert into {table} select n, (array['', chr(2), chr(3), chr(4), 'a', null])[n % 6 + 1],"
        " to_jsonb(repeat('x', n % 7 * 400)) from generate_series(1, 3000) n"
    )
    sql = f"select * from {table}"
    assert in_ranges(sql, source) == source.read(sql + " order by id")


def test_a_range_that_is_large_once_it_is_decompressed(source, in_ranges):
    table = source.table("id integer, a text, b text")
    source.execute(
        f"insert into {table} select n, repeat('a', 1900), repeat('b', 1900) from generate_series(1, 60000) n"
    )
    found = in_ranges(f"select * from {table}")
    assert found["id"].to_pylist() == list(range(1, 60_001))
    assert found["b"].unique().to_pylist() == ["b" * 1900]


def test_a_filter_can_leave_ranges_empty(source, in_ranges):
    table = source.table("id integer, a text")
    source.execute(f"insert into {table} select n, '' from generate_series(1, 9000) n")
    assert in_ranges(f"select * from {table} where id = 7").to_pylist() == [{"id": 7, "a": ""}]
