"""What has been added to a SQLAlchemy engine beyond its URL."""

import inspect
from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa


def driver_arguments(engine: sa.Engine) -> Mapping[str, Any] | None:
    """What the engine passes to its driver, `connect_args` included. None with a `creator`."""
    creator = engine.pool._creator
    return inspect.getclosurevars(creator).nonlocals.get("cparams") if inspect.isfunction(creator) else None


def has_listeners(engine: sa.Engine) -> bool:
    events: Any = engine.pool.dispatch
    listeners = [*events.connect, *events.first_connect, *events.checkout]
    modules = (getattr(listener, "__module__", "") for listener in listeners)
    return engine._has_events or not all(module.startswith("sqlalchemy.") for module in modules)


def is_just_its_url(engine: sa.Engine) -> bool:
    """Whether dlt made the engine and nobody added to it, which saves a login for each table."""
    return (
        hasattr(engine, "may_dispose_after_use")
        and bool(engine.url.database if engine.dialect.name == "sqlite" else engine.url.host)
        and "read_default_file" not in engine.url.query
        and not (engine.dialect._has_events or has_listeners(engine))
        and driver_arguments(engine) == engine.dialect.create_connect_args(engine.url)[1]
    )
