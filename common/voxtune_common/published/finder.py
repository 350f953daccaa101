"""Decides where each need is met from, and names all that cannot be met at once."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from voxtune.errors import Unavailable
from voxtune_common.config import Config, load_config
from voxtune_common.published.cache import CachedRepository, damaged_blobs
from voxtune_common.published.download import Download, Hub
from voxtune_common.published.faults import HubFault
from voxtune_common.published.folders import folder_to_fill, in_folders
from voxtune_common.published.need import Found, Need
from voxtune_common.published.revisions import Revisions
from voxtune_common.published.watcher import Watcher
from voxtune_common.transient import TransientError


@dataclass
class Finder:
    watcher: Watcher = field(default_factory=Watcher)
    revisions: Revisions = field(default_factory=Revisions)
    hub: Hub = field(default_factory=Hub)
    config: Config = field(default_factory=load_config)

    def find_all(self, needs: Sequence[Need], *, verify: bool = False, update: bool = False) -> list[Found]:
        """`verify` downloads cached files again if their hashes are wrong. `update` asks the hub for its newest."""
        found: list[Found] = []
        faults: dict[Need, HubFault] = {}
        for need in needs:
            try:
                if verify:
                    self._mend(need, list(faults.values()))
                present = in_folders(need, self.config) if update else self._on_disk(need)
                found.append(present or self._download(need, list(faults.values())))
            except HubFault as fault:
                faults[need] = fault
                continue
            if found[-1].revision:
                self.revisions.keep(need, found[-1].revision)
        if faults:
            raise self._not_downloaded(faults)
        return found

    def check_all(self, needs: Sequence[Need]) -> list[Found]:
        """Asks nothing of the hub, and changes nothing."""
        found = {need: self._on_disk(need) for need in needs}
        absent = [need for need, each in found.items() if not each]
        damaged = [need for need, each in found.items() if each and damaged_blobs(self._cached(need), self.watcher)]
        lines = [f"The cached copy of {need.repository} is damaged, in {need.name}. Pull it again." for need in damaged]
        if absent:
            lines.append(f"Published files are missing. Pull them. {self._where_to_put(absent)}")
        if lines:
            raise Unavailable(" ".join(lines))
        return list(filter(None, found.values()))

    def _cached(self, need: Need) -> list[Found]:
        """In every revision, since a job may keep an older one. None counts beside the user's own files."""
        return [] if in_folders(need, self.config) else CachedRepository(self.hub.cache, need.repository).copies(need)

    def _mend(self, need: Need, earlier: Sequence[HubFault]) -> None:
        """Each copy stays at its revision."""
        copies = self._cached(need)
        files = [need.files_in(copy.folder) for copy in copies]
        for blob in damaged_blobs(copies, self.watcher):
            self.watcher.notice(f"A cached file of {need.repository} is damaged, so it is fetched again.")
            blob.resolve().unlink(missing_ok=True)
        for copy, paths in zip(copies, files, strict=True):
            if not all(path.exists() for path in paths):
                _raise_outage(earlier)
                self._at_revision(need, copy.revision)

    def _at_revision(self, need: Need, revision: str) -> Found | None:
        """None if the hub has no such files at that revision."""
        try:
            return Download(self.hub, need, self.watcher).run(revision)
        except HubFault as fault:
            if not fault.absent:
                raise
        return None

    def _on_disk(self, need: Need) -> Found | None:
        cache, kept = CachedRepository(self.hub.cache, need.repository), self.revisions.of(need)
        if same := cache.at(need, kept):
            return same
        if own := in_folders(need, self.config):
            if kept:
                self.watcher.notice(
                    f"The job began with revision {kept[:12]} of {need.repository}, which is not in this worker's "
                    f"cache. It goes on with the files in {own.folder}."
                )
            return own
        return None if kept else cache.at(need, self.revisions.first_of_repository(need)) or cache.newest(need)

    def _download(self, need: Need, earlier: Sequence[HubFault]) -> Found:
        _raise_outage(earlier)
        kept, related = self.revisions.of(need), self.revisions.first_of_repository(need)
        if related and not kept and (found := self._at_revision(need, related)):
            return found
        return Download(self.hub, need, self.watcher).run(kept)

    def _not_downloaded(self, faults: dict[Need, HubFault]) -> Unavailable:
        repositories: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
        for need, fault in faults.items():
            repositories[fault.cause, fault.advice][need.repository] = None
        lines = [
            f"{' and '.join(names)} could not be downloaded from {self.hub.address} ({cause}). {advice}"
            for (cause, advice), names in repositories.items()
        ]
        kind = TransientError if all(fault.may_pass for fault in faults.values()) else Unavailable
        return kind(" ".join([*lines, self._where_to_put(list(faults))]))

    def _where_to_put(self, needs: Sequence[Need]) -> str:
        installation = "name the original tool's folder in VOXTUNE_INSTALLATIONS, or "
        lines = [f"Or, on the worker, {installation * any(need.installed for need in needs)}put:"]
        for need in needs:
            folder, kept = folder_to_fill(need, self.config), self.revisions.of(need)
            revision = f" (of revision {kept})" if kept else ""
            lines.append(f"  {', '.join(need.lacking_in(folder))}{revision} in {folder}")
        return "\n".join(lines)


def _raise_outage(earlier: Sequence[HubFault]) -> None:
    """A hub that has just failed every try is not tried again for each further need."""
    if outage := next((fault for fault in earlier if fault.may_pass), None):
        raise outage
