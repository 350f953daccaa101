"""Datasets share their parents' shards. Those outlive their own dataset for as long as another has them."""

from sqlalchemy import Connection, select

from voxtune.internal.v1.stored_pb2 import StoredDataset
from voxtune_orchestrator.state import tables
from voxtune_orchestrator.state.resources import DATASET, throw_away

# All of a dataset's folder but its shards.
UNSHARED = ("manifests", "clips", "problems", "scripts", "batches", "work")


def lenders_by_dataset(connection: Connection, project: str, *, lock: bool = False) -> dict[str, set[str]]:
    """With `lock`, two deletions cannot each leave the shards for the other."""
    table = tables.datasets.c
    if lock:
        # By itself, since a statement that has waited for a lock does not see the rows that were added meanwhile.
        connection.execute(select(table.id).where(table.project == project).order_by(table.id).with_for_update()).all()
    rows = connection.execute(select(table.id, table.stored).where(table.project == project))
    return {row.id: set(StoredDataset.FromString(row.stored or b"").lender_ids) for row in rows}


def throw_away_dataset(connection: Connection, project: str, dataset_id: str, lenders: dict[str, set[str]]) -> None:
    """`lenders` is from before its row was deleted."""
    others = {each: lent for each, lent in lenders.items() if each != dataset_id}
    needed = set(others).union(*others.values())
    for unneeded in {dataset_id, *lenders[dataset_id]} - needed:
        throw_away(connection, DATASET.folder(project, unneeded), twice=True)
    for folder in UNSHARED if dataset_id in needed else ():
        throw_away(connection, f"{DATASET.folder(project, dataset_id)}/{folder}")
