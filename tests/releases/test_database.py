"""The rows that the first release stored, in its schema, on both databases."""

import tarfile
from pathlib import Path

import alembic.command
import alembic.config
import pytest
from sqlalchemy import MetaData, create_engine, insert, select

from tests.releases.test_releases import RELEASES
from tests.training_rig import PROJECT
from voxtune.v1.jobs_pb2 import Job, JobFilter
from voxtune_common.config import Config
from voxtune_orchestrator.state import database as database_module
from voxtune_orchestrator.state.database import Database, database_url
from voxtune_orchestrator.state.listings import conditions, list_unlisted
from voxtune_orchestrator.state.resources import JOB

RELEASE = "0.1.0-trainers"


def rows_of(connection, schema):
    tables = (table for table in schema.sorted_tables if table.name != "alembic_version")
    return {
        table: [row._asdict() for row in connection.execute(select(table).order_by(*table.primary_key))]
        for table in tables
    }


def copy_to(database, stored):
    with database.transaction(writing=True) as connection:
        settings = alembic.config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", str(Path(database_module.__file__).with_name("migrations")))
        alembic.command.upgrade(settings, "0001")
        for table, rows in stored.items():
            if rows:
                connection.execute(insert(table), rows)


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_it_migrates_with_every_row_and_its_jobs_can_be_filtered(kind, request, tmp_path):
    with tarfile.open(RELEASES[RELEASE]) as archive:
        archive.extractall(tmp_path, (each for each in archive if each.name.startswith("voxtune.db")), filter="data")
    url, schema = f"sqlite:///{tmp_path}/voxtune.db", MetaData()
    with (released := create_engine(url)).connect() as connection:
        schema.reflect(connection)
        stored = rows_of(connection, schema)
    released.dispose()
    assert "listings" not in schema.tables
    if kind == "postgres":
        url = request.getfixturevalue("postgres").new_database()
    database = Database(database_url(Config(database_url=url)))
    if kind == "postgres":
        copy_to(database, stored)

    database.migrate()

    with database.transaction(writing=True) as connection:
        for table, rows in rows_of(connection, schema).items():
            assert sorted(map(repr, rows)) == sorted(map(repr, stored[table]))
        list_unlisted(connection)
        found, _ = JOB.page(connection, PROJECT, 100, None, *conditions(JOB, JobFilter(base="smoke")))
    database.close()
    jobs = [Job.FromString(row["job"]) for row in stored[schema.tables["tasks"]] if row["kind"] == "job"]
    assert {row.id for row in found} == {job.id for job in jobs if job.plan.base == "smoke"} != set()
