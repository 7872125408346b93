"""A reflected hint that cannot hold its column is corrected, and a user's own hint wins."""

from datetime import date
from decimal import Decimal

import pytest
import sqlalchemy as sa
from dlt.sources.sql_database import sql_database

WIDE = "-" + "9" * 45 + ".12345"
# For each column: its type, a value, and the type and the value in DuckDB.
CORRECTED = {
    "postgres": {
        "wide": ("numeric(50,5)", WIDE, "VARCHAR", WIDE),
        "hundreds": ("numeric(3,-2)", "99900", "DECIMAL(5,0)", 99900),
        "tiny": ("numeric(2,4)", "0.0099", "DECIMAL(4,4)", Decimal("0.0099")),
        "clock": ("timetz", "'12:00+05:30'", "VARCHAR", "12:00:00+05:30"),
        "span": ("interval", "'1 mon'", "VARCHAR", "1 mon"),
    },
    "mariadb": {
        "wide": ("decimal(50,5)", WIDE, "VARCHAR", WIDE),
        "ratio": ("double", "1.5e300", "DOUBLE", 1.5e300),
        "fixed": ("double(10,2)", "1.25", "DOUBLE", 1.25),
        "counter": ("bigint unsigned", str(2**64 - 1), "DECIMAL(20,0)", 2**64 - 1),
        "day": ("date not null", "'0000-00-00'", "DATE", None),
    },
}
databases = pytest.mark.parametrize("source", ["postgres-native", "mariadb", "sqlite"], indirect=True)
servers = pytest.mark.parametrize("source", ["postgres-native", "mariadb"], indirect=True)


def table_to_correct(source):
    columns = CORRECTED[source.name]
    declared = ", ".join(f"{name} {column[0]}" for name, column in columns.items())
    table = source.table(f"id integer primary key, {declared}")
    source.execute(f"insert into {table} values (1, {', '.join(column[1] for column in columns.values())})")
    return table


def assert_corrected(source, loaded, rows=1):
    columns = CORRECTED[source.name]
    assert loaded.types == {"id": "BIGINT"} | {name: column[2] for name, column in columns.items()}
    assert loaded.rows == [(1, *(column[3] for column in columns.values()))] * rows


@servers
@pytest.mark.parametrize("deferred", [False, True], ids=["eager", "deferred"])
@pytest.mark.parametrize("level", ["minimal", "full", "full_with_precision"])
def test_corrections_hold_on_the_first_run_and_the_next(source, level, deferred):
    table = table_to_correct(source)
    for run in (1, 2):
        pipeline = source.pipeline()
        pipeline.run(source.resource(table, reflection_level=level, defer_table_reflect=deferred))
        assert_corrected(source, source.loaded(table), rows=run)
        # A precision that was left over would be the length of a VARCHAR in other destinations.
        assert pipeline.default_schema.tables[table]["columns"]["wide"].get("precision") is None


@servers
@pytest.mark.parametrize("deferred", [False, True], ids=["eager", "deferred"])
def test_corrections_reach_the_right_table_in_parallel(source, deferred):
    tables = [table_to_correct(source) for _ in range(2)]
    for run in (1, 2):
        database = sql_database(
            source.uri(), table_names=tables, backend="adbcbridge", defer_table_reflect=deferred
        )
        source.pipeline().run(database.parallelize())
        for table in tables:
            assert_corrected(source, source.loaded(table), rows=run)


@servers
def test_corrections_hold_when_one_resource_runs_twice_under_another_name(source):
    resource = source.resource(table_to_correct(source))
    resource.apply_hints(table_name="Other Name")
    for run in (1, 2):
        source.pipeline().run(resource)
        assert_corrected(source, source.loaded("other_name"), rows=run)


@servers
def test_corrections_hold_in_omniload(source):
    assert_corrected(source, source.ingest(table_to_correct(source)))


def test_zero_dates_give_one_warning_for_a_column(mariadb_by_uri, logged_warnings):
    table = mariadb_by_uri.table("id integer primary key, day date not null")
    mariadb_by_uri.execute(
        f"insert into {table} values (1, '0000-00-00'), (2, '2024-03-04'), (3, '0000-00-00')"
    )
    assert mariadb_by_uri.load(table, chunk_size=1).column("day") == [None, date(2024, 3, 4), None]
    assert logged_warnings == [f"{table}.day: all-zero dates are loaded as NULL. The hint text keeps them."]
    assert (
        mariadb_by_uri.read(f"select day from {table}", types={"day": "text"})["day"][0].as_py()
        == "0000-00-00"
    )


@databases
@pytest.mark.parametrize("deferred", [False, True], ids=["eager", "deferred"])
def test_a_load_with_corrections_gives_no_warning(source, logged_warnings, deferred):
    extra = {"postgres": "timetz", "mariadb": "double", "sqlite": "real"}[source.name]
    table = source.table(f"id integer primary key, a decimal(50,5), b json, c timestamp null, d {extra}")
    source.execute(f"insert into {table} values (1, 1.5, '[1]', '2024-03-04 05:06:07', null)")
    for _ in range(2):
        loaded = source.load(table, defer_table_reflect=deferred)
    assert (len(loaded.rows), logged_warnings) == (2, [])


@pytest.fixture
def prices(source):
    table = source.table("id integer primary key, amount decimal(10,2), code varchar(8)")
    source.execute(f"insert into {table} values (1, 12.25, '42')")
    return table


@databases
@pytest.mark.parametrize("deferred", [False, True], ids=["eager", "deferred"])
def test_applied_hints_win(source, prices, deferred):
    resource = source.resource(prices, reflection_level="full_with_precision", defer_table_reflect=deferred)
    resource.apply_hints(
        columns={
            "id": {"data_type": "decimal", "precision": 5, "scale": 1},
            "amount": {"data_type": "text"},
            "code": {"data_type": "bigint"},
        }
    )
    source.pipeline().run(resource)
    loaded = source.loaded(prices)
    assert loaded.types == {"id": "DECIMAL(5,1)", "amount": "VARCHAR", "code": "BIGINT"}
    assert loaded.rows == [(1, "12.25", 42)]


def test_a_type_adapter_wins(source, prices):
    loaded = source.load(prices, type_adapter_callback=lambda kind: sa.Double())
    assert (set(loaded.types.values()), loaded.rows) == ({"DOUBLE"}, [(1.0, 12.25, 42.0)])


@databases
def test_a_table_adapter_wins_and_may_add_a_column(source, prices):
    def adapt(table):
        table.c.amount.type = sa.Numeric(20, 4)
        return sa.select(table, (table.c.id + 1).label("next")).subquery()

    loaded = source.load(prices, table_adapter_callback=adapt)
    assert (loaded.types["amount"], loaded.rows) == ("DECIMAL(20,4)", [(1, Decimal("12.25"), "42", 2)])


@servers
def test_the_columns_option_of_omniload_wins(source, prices):
    loaded = source.ingest(prices, columns=["amount:text", "code:bigint"])
    assert loaded.rows == [(1, "12.25", 42)]


def test_hints_win_over_corrections(mariadb_by_uri):
    table = mariadb_by_uri.table("id bigint unsigned primary key, ratio double, wide decimal(50,5)")
    mariadb_by_uri.execute(f"insert into {table} values (1, 0.25, 1.5)")
    resource = mariadb_by_uri.resource(table)
    narrow = {"data_type": "decimal", "precision": 10, "scale": 2}
    resource.apply_hints(
        columns={"id": {"data_type": "bigint", "precision": 64}, "ratio": dict(narrow), "wide": dict(narrow)}
    )
    mariadb_by_uri.pipeline().run(resource)
    loaded = mariadb_by_uri.loaded(table)
    assert loaded.types == {"id": "BIGINT", "ratio": "DECIMAL(10,2)", "wide": "DECIMAL(10,2)"}
    assert loaded.rows == [(1, Decimal("0.25"), Decimal("1.5"))]


@pytest.mark.parametrize("source", ["postgres-native", "postgres-odbc"], indirect=True)
def test_a_precision_and_scale_load_a_wide_numeric(source):
    table = source.table("amount numeric")
    source.execute(f"insert into {table} values (0.123456789012345)")
    resource = source.resource(table)
    resource.apply_hints(columns={"amount": {"precision": 30, "scale": 15}})
    source.pipeline().run(resource)
    assert source.loaded(table).rows == [(Decimal("0.123456789012345"),)]
