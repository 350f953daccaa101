"""What takes the space."""

from collections.abc import Iterable, Mapping

from voxtune.v1 import storage_pb2 as pb
from voxtune_common.storage.store import Store
from voxtune_orchestrator.state.uploads import partial_folder, upload_key

KINDS = {"datasets": pb.STORAGE_KIND_DATASETS, "models": pb.STORAGE_KIND_MODELS, "jobs": pb.STORAGE_KIND_ARTIFACTS}


def stored_items(store: Store, project: str, names: Mapping[str, str]) -> list[pb.StorageItem]:
    """One for each kind of each resource, from the store's own listing. `names` has those that the database knows."""
    uploads = upload_key(project, ""), partial_folder(project)

    def item(key: str, size_bytes: int) -> pb.StorageItem:
        folder, owner, within, *_ = *key.split("/")[2:], "", ""
        if key.startswith(uploads):
            kind, owner, size_bytes = pb.STORAGE_KIND_UPLOADS, "", 0 if store.is_linked(key) else size_bytes
        elif folder in KINDS and owner in names:
            kind = pb.STORAGE_KIND_CHECKPOINTS if within == "checkpoints" else KINDS[folder]
        else:
            kind, owner = pb.STORAGE_KIND_UNKNOWN, ""
        return pb.StorageItem(kind=kind, id=owner, name=names.get(owner), size_bytes=size_bytes, file_count=1)

    return added_up(item(entry.key, entry.size_bytes) for entry in store.entries(f"projects/{project}"))


def added_up(items: Iterable[pb.StorageItem], *, by_kind: bool = False) -> list[pb.StorageItem]:
    """Largest first."""
    sums: dict[tuple[pb.StorageKind, str, str], pb.StorageItem] = {}
    for item in items:
        key = (item.kind, "", "") if by_kind else (item.kind, item.id, item.name)
        if key not in sums:
            sums[key] = pb.StorageItem(kind=key[0], id=key[1], name=key[2])
        sums[key].size_bytes += item.size_bytes
        sums[key].file_count += item.file_count
    return sorted((each for each in sums.values() if each.size_bytes), key=lambda each: -each.size_bytes)
