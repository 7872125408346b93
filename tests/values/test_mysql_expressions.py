"""Values that MySQL and MariaDB compute, where the type that they announce can be wrong."""

import os

import pytest

from omniload_adbcbridge import QueryError

from .every_type import EveryType, is_mysql


@pytest.fixture
def prices(mariadb):
    table = mariadb.table("id integer unsigned, price decimal(9,2), level float, ratio double")
    values = "id, price div 0.001 as mills, ord(_utf8mb4 '😀') as code"
    mariadb.execute(
        f"insert into {table} values (4294967295, 9999999.99, 1234567, 0.1e0 + 0.2e0)",
        f"create view {table}_view as select {values} from {table}",
    )
    return table


def test_a_views_int_that_is_too_great_for_its_type_is_whole(mariadb_by_uri, prices):
    expected = [{"id": 4294967295, "mills": 9999999990, "code": 4036991104}]
    assert mariadb_by_uri.read(f"select * from {prices}_view").to_pylist() == expected


def test_a_querys_int_that_is_too_great_for_its_type_is_whole_or_refused(mariadb_by_uri, prices):
    def read(values):
        return tuple(mariadb_by_uri.read(f"select {values} from {prices}").to_pylist()[0].values())

    by_driver = "OMNILOAD_ODBC_DRIVER_MYSQL" in os.environ
    for other, value, is_whole in [("ratio", 0.1 + 0.2, not by_driver), ("level", 1234567, False)]:
        assert read(f"price div 0.001 + 0 * 10000000000, {other}") == (9999999990, value)
        if is_whole or is_mysql(mariadb_by_uri.database):
            assert read(f"price div 0.001, {other}") == (9999999990, value)
        else:
            with pytest.raises(QueryError, match=r"Add 0 \* 10000000000"):
                read(f"price div 0.001, {other}")


def test_every_type_beside_a_computed_int(mariadb):
    """MariaDB's rows then come as text, unless that would round a float."""
    table = EveryType.create(mariadb.database)
    rounded_or_ambiguous = ("float", "double(", "bit")
    table.cases = {
        n: case for n, case in table.cases.items() if not case.sql_type.startswith(rounded_or_ambiguous)
    }
    found = mariadb.read(f"select id div 1 as n, {', '.join(table.cases)} from {table.name} order by id")
    assert table.wrong_values(found) == table.wrong_types(found.schema) == {}


@pytest.mark.parametrize("value", ["max(id) over ()", "distinct coalesce(id, id)"])
def test_a_type_may_change_when_the_query_runs(mariadb_by_uri, prices, value):
    assert mariadb_by_uri.read(f"select {value} as v from {prices}")["v"].to_pylist() == [4294967295]


def test_text_compares_as_it_does_for_pymysql(mariadb_by_uri):
    sql = "select 'ß' = 'ss', 'a' = 'a ', collation('a')"
    [expected] = mariadb_by_uri.execute(sql)
    assert tuple(column[0].as_py() for column in mariadb_by_uri.read(sql).columns) == expected
