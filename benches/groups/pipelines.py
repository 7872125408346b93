"""Whole loads from PostgreSQL, where start-up and dlt's own work count too."""

from dataclasses import replace

from ..bench import Bench
from ..engines import POSTGRES
from ..readers import FLOOR
from ..results import Result, speed_targets
from ..tables import MIXED


def ingest(bench: Bench):
    table = bench.scaled(replace(MIXED, rows=5_000_000))
    case = f"omniload ingest into DuckDB, {table.rows:,} rows"
    yield from _compare(bench, "ingest", case, {"adbcbridge": 2, "pyarrow": 3, "connectorx": 1}, [table])


def incremental(bench: Bench):
    table = bench.scaled(MIXED)
    case = f"incremental extract of 10 new rows among {table.rows:,}"
    yield from _compare(bench, "extract", case, {"pyarrow": 1}, [table], first_id=table.rows - 9)


def small_tables(bench: Bench):
    count = max(2, round(200 * min(bench.rows_scale, 1)))
    tables = [replace(MIXED, name=f"small_{number}", rows=100) for number in range(count)]
    yield from _compare(bench, "extract", f"extract of {count} tables of 100 rows", {"pyarrow": 1}, tables)


def _compare(bench: Bench, task: str, case: str, factors: dict, tables: list, first_id: int | None = None):
    readers = bench.chosen("ours", *factors) + (bench.chosen(FLOOR) if task == "ingest" else [])
    if readers and POSTGRES in bench.engines:
        found = bench.compare(task, readers, bench.dataset(POSTGRES).prepare(*tables, first_id=first_id))
        yield Result(POSTGRES.title, case, found, speed_targets(found, "ours", factors))
