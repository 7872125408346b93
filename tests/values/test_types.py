"""Every type arrives exactly, by every way of reading it."""

import struct

import pyarrow as pa
import pytest

from .cases import postgres as postgres_cases
from .cases.case import BOOL, JSON
from .every_type import EveryType, as_arrow, is_mysql

# SQLAlchemy says which types it does not know.
pytestmark = pytest.mark.filterwarnings("ignore::sqlalchemy.exc.SAWarning")

QUERIES = {
    "plain": "select * from {0} order by id",
    "join": "select t.* from {0} t join (select id as other from {0}) o on o.other = t.id order by t.id",
    "common table": "with rows_of_t as (select * from {0}) select * from rows_of_t order by id; -- the end",
}


@pytest.mark.parametrize("query", QUERIES)
def test_read_gives_every_type_exactly(source, every_type, query):
    found = source.read(QUERIES[query].format(every_type.name))
    assert every_type.wrong_types(found.schema) == {}
    assert every_type.wrong_values(found) == {}


def test_each_type_is_exact_as_the_only_column(source, every_type):
    """Alone, a short column is fetched in blocks, and no other column has the query rewritten."""
    columns = {
        name: source.read(f"select {name} as v from {every_type.name} order by id")["v"]
        for name in every_type.cases
    }
    found = pa.table(columns)
    assert every_type.wrong_types(found.schema) == {}
    assert every_type.wrong_values(found) == {}


def test_dlt_loads_every_type_exactly(source, every_type):
    loaded = source.load(every_type.name)
    found = as_arrow(loaded)
    assert every_type.wrong_types(found.schema) == {}
    assert every_type.wrong_values(found) == {}
    documents = {name for name, kind in loaded.types.items() if kind == "JSON"}
    expected = {name for name, case in every_type.cases.items() if case.kind == JSON}
    # MariaDB's JSON is another name for LONGTEXT.
    assert documents == (set() if source.name == "mariadb" and not source.server.is_mysql else expected)


@pytest.mark.parametrize("source", ["postgres-native", "mariadb", "sqlite"], indirect=True)
@pytest.mark.parametrize("level", ["minimal", "full_with_precision"])
def test_the_reflection_level_changes_no_value(source, every_type, level):
    if source.name == "sqlite":
        # At this level dlt takes a SMALLINT at its word.
        [name] = [name for name, case in every_type.cases.items() if case.sql_type == "smallint"]
        source.execute(f"alter table {every_type.name} drop {name}")
        del every_type.cases[name]
    found = as_arrow(source.load(every_type.name, reflection_level=level))
    # Without a hint, dlt stores a naive timestamp as one in UTC.
    found = pa.table({name: found[name].cast(case.arrow_type) for name, case in every_type.cases.items()})
    assert every_type.wrong_values(found) == {}


def test_the_schema_does_not_depend_on_the_rows(source, every_type):
    full = source.read(f"select * from {every_type.name}").schema
    for rows, condition in enumerate(["id < 0", f"id = {every_type.rows - 1}"]):
        found = source.read(f"select * from {every_type.name} where {condition}")
        assert found.num_rows == rows
        assert found.schema.equals(full, check_metadata=True)


def test_an_empty_table_is_created_with_every_type(source, every_type):
    source.execute(f"delete from {every_type.name}")
    found = as_arrow(source.load(every_type.name))
    assert (found.num_rows, every_type.wrong_types(found.schema)) == (0, {})


def test_text_loads_any_column(source, every_type):
    sql = f"select * from {every_type.name} order by id"
    found = source.read(sql, types=dict.fromkeys(every_type.cases, "text"))
    for name, case in every_type.cases.items():
        assert found[name].type == pa.string(), case
        assert found[name].null_count == every_type.rows - len(case.literals), case

    resource = source.resource(every_type.name)
    resource.apply_hints(columns={name: {"data_type": "text"} for name in every_type.cases})
    source.pipeline().run(resource)
    assert as_arrow(source.loaded(every_type.name)).to_pylist() == found.to_pylist()


@pytest.mark.parametrize("source", ["postgres-native", "postgres-odbc"], indirect=True)
def test_postgres_text_is_what_the_server_prints_in_utc(source):
    source = source.create_database({"timezone": "Asia/Kolkata"})
    table = EveryType.create(source.database)
    names = [name for name, case in table.cases.items() if case.kind not in (JSON, BOOL)]
    found = source.read(f"select * from {table.name} order by id", types=dict.fromkeys(names, "text"))
    printed = ", ".join(f"case when num_nulls({name}) = 0 then concat({name}) end" for name in names)
    expected = source.execute(f"select {printed} from {table.name} order by id")
    assert [tuple(row.values()) for row in found.select(names).to_pylist()] == expected


def test_the_cases_name_every_type_of_postgres(postgres):
    table = EveryType.create(postgres.database)
    missing = postgres.execute(
        "select typname from pg_type where typnamespace = 'pg_catalog'::regnamespace"
        " and typtype in ('b', 'r', 'm') and typinput <> 'array_in'::regproc"
        f" and oid not in (select atttypid from pg_attribute where attrelid = '{table.name}'::regclass)"
    )
    assert {name for (name,) in missing} == postgres_cases.WITHOUT_INPUT


def test_a_vector_of_mysql_is_its_bytes(mariadb_by_uri):
    """Not among the cases, because SQLAlchemy cannot reflect a table that has one."""
    if not is_mysql(mariadb_by_uri.database):
        pytest.skip("only MySQL has this type")
    table = mariadb_by_uri.table("v vector(2), later integer")
    mariadb_by_uri.execute(f"insert into {table} values (string_to_vector('[1, 2]'), 7)")
    for values in ("*", "v, later + 0 as later"):
        found = mariadb_by_uri.read(f"select {values} from {table}")
        assert found.to_pylist() == [{"v": struct.pack("<2f", 1, 2), "later": 7}]
    both = f"select v from {table} union all select v from {table}"
    assert mariadb_by_uri.read(both, types={"v": "binary"})["v"].to_pylist() == [struct.pack("<2f", 1, 2)] * 2


def test_a_set_of_mysql_is_an_array_in_dlt(mariadb_by_uri):
    table = mariadb_by_uri.table("id integer primary key, v set('a', 'é', '\"')")
    mariadb_by_uri.execute(f"insert into {table} values (1, 'a,é,\"'), (2, ''), (3, null)")
    assert mariadb_by_uri.read(f"select v from {table} order by id")["v"].to_pylist() == ['a,é,"', "", None]
    assert mariadb_by_uri.load(table).column("v") == ['["a","é","\\""]', "[]", None]
