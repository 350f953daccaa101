"""The connection to SQLite or PostgreSQL, and transactions on it."""

import asyncio
import contextlib
import threading
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

import alembic.command
import alembic.config
import alembic.util
from filelock import FileLock
from google.protobuf.message import DecodeError
from sqlalchemy import URL, Connection, create_engine, event, make_url, text
from sqlalchemy.exc import ArgumentError, DBAPIError, OperationalError

from voxtune.errors import Damaged, InvalidInput, Unavailable, WrongState
from voxtune.reserve import ROOM_BYTES
from voxtune_common.config import Config
from voxtune_common.transient import DiskFull
from voxtune_orchestrator.state.sqlite_file import SqliteFile

CLOCKS = {
    "sqlite": text("SELECT (julianday('now') - 2440587.5) * 86400.0"),
    "postgresql": text("SELECT extract(epoch FROM clock_timestamp())"),
}
MIGRATION_LOCK = 0x766F78
CONNECTIONS = 8
# A server that has vanished must not hold a call for the quarter of an hour that TCP would wait.
POSTGRES_OPTIONS = {"connect_timeout": 10, "tcp_user_timeout": 15_000, "keepalives_idle": 10, "keepalives_interval": 2}
# Nor may a replica that has frozen keep its locks.
POSTGRES_SESSION = "SET idle_in_transaction_session_timeout = '20s'"

P = ParamSpec("P")
T = TypeVar("T")


def database_url(config: Config) -> URL:
    if config.database_url is None:
        config.home.mkdir(parents=True, exist_ok=True)
        return URL.create("sqlite", database=str(config.home / "voxtune.db"))
    with contextlib.suppress(ArgumentError, ValueError):
        url = make_url(config.database_url.get_secret_value())
        if url.get_backend_name() in ("postgres", "postgresql"):
            return url.set(drivername="postgresql+psycopg")
        if url.get_backend_name() == "sqlite" and url.database:
            return url
    raise InvalidInput("VOXTUNE_DATABASE_URL must look like postgresql://USER:PASSWORD@HOST/NAME or sqlite:///PATH.")


def now(connection: Connection) -> float:
    """The database's time, read once in a transaction."""
    if "now" not in connection.info:
        connection.info["now"] = float(connection.execute(CLOCKS[connection.dialect.name]).scalar_one())
    return float(connection.info["now"])


def webhook_targets(connection: Connection, project: str) -> list[str]:
    """The names of those that hear of this project. Work ends in many places, and this spares each the config."""
    return list(connection.info["webhook_targets"](project))


class Database:
    """`read` and `write` run a function of a connection off the event loop, a write in one transaction."""

    def __init__(self, url: URL, webhook_targets: Callable[[str], list[str]] = lambda _: []) -> None:
        self._webhook_targets = webhook_targets
        self._is_sqlite = url.get_backend_name() == "sqlite"
        self.file = SqliteFile(Path(url.database or "").absolute()) if self._is_sqlite else None
        options: dict[str, Any] = {"pool_size": CONNECTIONS, "hide_parameters": True}
        options["connect_args"] = {"timeout": 30} if self._is_sqlite else POSTGRES_OPTIONS
        self.engine = self._reader = create_engine(url, pool_pre_ping=not self._is_sqlite, **options)
        # SQLite has one writer at a time, and makes the others sleep; a lock hands over at once.
        self._writer = threading.Lock() if self._is_sqlite else contextlib.nullcontext()
        if self._is_sqlite:
            event.listen(self.engine, "connect", _configure_sqlite)
            event.listen(self.engine, "begin", _begin_sqlite)
        else:
            event.listen(self.engine, "connect", _configure_postgres)
            # Each statement sees the latest commits anyway, so a transaction and a ping would only add round trips.
            self._reader = create_engine(url, isolation_level="AUTOCOMMIT", **options)
        # Its own, so that calls which wait for the object store cannot keep a lease from being renewed.
        self._threads = ThreadPoolExecutor(CONNECTIONS)

    async def read(self, work: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        def run() -> T:
            with self.transaction(writing=False) as connection:
                return work(connection, *args, **kwargs)

        try:
            return await asyncio.wrap_future(self._threads.submit(run))
        except Unavailable as error:
            # The connection may be from before a restart of the server, and the pool has now dropped all of those.
            if not getattr(error.__cause__, "connection_invalidated", False):
                raise
            return await asyncio.wrap_future(self._threads.submit(run))

    async def write(self, work: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        def run() -> T:
            with self._writer, self.transaction(writing=True) as connection:
                return work(connection, *args, **kwargs)

        return await asyncio.wrap_future(self._threads.submit(run))

    async def write_to_free(
        self, work: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return await self.making_room(lambda: self.write(work, *args, **kwargs))

    async def making_room(self, work: Callable[[], Awaitable[T]]) -> T:
        """Work that leads to more free space may use up what was set aside for it."""
        while True:
            try:
                return await work()
            except DiskFull:
                if not (self.file and self.file.reserve.release(ROOM_BYTES)):
                    raise

    async def refill_reserve(self) -> None:
        if self.file:
            await asyncio.to_thread(self.file.reserve.refill)

    async def back_up(self) -> None:
        if self.file:
            await asyncio.to_thread(self.file.back_up)

    @contextlib.contextmanager
    def transaction(self, writing: bool) -> Iterator[Connection]:
        try:
            engine = self.engine if writing else self._reader
            with engine.connect() as connection, connection.execution_options(writing=writing).begin():
                connection.info.pop("now", None)
                connection.info["webhook_targets"] = self._webhook_targets
                yield connection
        except DecodeError as error:
            finding = "a record cannot be read"
            raise (
                self.file.damaged(finding)
                if self.file
                else Damaged(f"The database is damaged ({finding}). Restore it from a backup.")
            ) from error
        except DBAPIError as error:
            if self.file and (known := self.file.explained(error.orig)):
                raise known from error
            if not (isinstance(error, OperationalError) or error.connection_invalidated):
                raise
            cause = str(error.orig).strip().split("\n")[0]
            raise Unavailable(f"The database failed ({cause}). Check that it is up and has room.") from error

    def close(self) -> None:
        for engine in (self.engine, self._reader):
            engine.dispose()

    def migrate(self) -> None:
        """Bring the schema up to date. Any number of processes may do this at once."""
        # Two processes that switch one new file to WAL fail, whatever the busy timeout.
        alone = FileLock(f"{self.engine.url.database}.lock") if self._is_sqlite else contextlib.nullcontext()
        with alone:
            if self.file:
                self.file.require_present()
                if findings := self.file.findings(thorough=False):
                    raise self.file.damaged(findings[0])
            self._upgrade()

    def _upgrade(self) -> None:
        with self.transaction(writing=True) as connection:
            if not self._is_sqlite:
                connection.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": MIGRATION_LOCK})
            settings = alembic.config.Config(attributes={"connection": connection})
            settings.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
            try:
                alembic.command.upgrade(settings, "head")
            except alembic.util.CommandError as error:
                raise WrongState(f"The database is from a newer Voxtune ({error}). Upgrade this one.") from error


def _configure_postgres(connection: Any, _record: object) -> None:
    connection.execute(POSTGRES_SESSION)
    connection.commit()


def _configure_sqlite(connection: Any, _record: object) -> None:
    # The driver's own transaction handling would let a read and the write that depends on it come apart.
    connection.isolation_level = None
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA foreign_keys = ON")


def _begin_sqlite(connection: Connection) -> None:
    connection.exec_driver_sql("BEGIN IMMEDIATE" if connection.get_execution_options().get("writing") else "BEGIN")
