"""Peak memory. It varies little between runs, so by default each case runs once."""

from dataclasses import replace

from ..bench import Bench
from ..results import Result, judge
from ..runner import Measurement, measure
from ..tables import ID, Column, Table

ALLOWED_GROWTH_MB = 200
ALLOWED_PEAK_MB = 500

COLUMNS = (ID, Column("shelf", "integer", "n - n % 1000"), Column("code", "code"), Column("label", "name"))
KEYS = {"integer": "id"}
# MariaDB's ODBC driver cannot stream, so there the bound depends on paging by whatever key the table has.
MARIADB_KEYS = KEYS | {"composite": "shelf, id", "text": "code"}


def many_rows(bench: Bench):
    for engine in bench.engines:
        for kind, key in (MARIADB_KEYS if engine.name == "mariadb" else KEYS).items():
            sizes = [Table(f"{kind}_key", rows, COLUMNS, key) for rows in (0, 1_000_000, 10_000_000)]
            for reader in bench.our_paths(engine) if kind in KEYS else bench.chosen("ours-odbc"):
                found = {
                    f"{reader}, {table.rows:,} rows": Measurement(
                        "stream", reader, bench.dataset(engine).prepare(table)
                    )
                    for table in map(bench.scaled, sizes)
                }
                measure(list(found.values()), bench.repeat or 1)
                (_, empty), *full = found.items()
                targets = [_growth_target(label, measurement, empty) for label, measurement in full]
                yield Result(engine.title, f"memory, {kind} key", found, targets)


def _growth_target(label: str, full: Measurement, empty: Measurement):
    claim = f"{label}: within {ALLOWED_GROWTH_MB} MB of an empty load"
    if full.problem or empty.problem:
        return judge(claim, "failed", False)
    growth = full.megabytes - empty.megabytes
    return judge(claim, f"{growth:+.0f} MB", growth <= ALLOWED_GROWTH_MB)


def large_values(bench: Bench):
    table = bench.scaled(Table("large_values", 22_000, ()))
    large = table.rows // 11
    short = table.rows - large
    for engine in bench.engines:
        if not (readers := bench.our_paths(engine)):
            continue
        filler = engine.filler.format(length=1_000_000)
        body = Column("body", "long", f"case when n > {short} then {filler} else {{value}} end")
        job = bench.dataset(engine).prepare(replace(table, columns=(ID, body)))
        found = {reader: Measurement("stream", reader, job) for reader in readers}
        measure(list(found.values()), bench.repeat or 1)
        targets = [_peak_target(measurement) for measurement in found.values()]
        yield Result(engine.title, f"{large:,} values of 1 MB after {short:,} short ones", found, targets)


def _peak_target(measurement: Measurement):
    claim = f"{measurement.reader}: peak under {ALLOWED_PEAK_MB} MB"
    if measurement.problem:
        return judge(claim, "failed", False)
    return judge(claim, f"{measurement.megabytes:.0f} MB", measurement.megabytes < ALLOWED_PEAK_MB)
