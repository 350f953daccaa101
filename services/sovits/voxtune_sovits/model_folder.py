"""What a folder of GPT-SoVITS files holds, and whether its parts go together."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from voxtune.errors import InvalidInput
from voxtune_sovits.checkpoints import Checkpoint, ForeignFile, Kind, read_checkpoint
from voxtune_sovits.plan import CHECKPOINT_SUFFIXES
from voxtune_sovits.upstream_config import FIXED_SIZES
from voxtune_sovits.versions import Version


@dataclass(frozen=True)
class WeightFile:
    path: Path
    content: Checkpoint

    @classmethod
    def read(cls, path: Path) -> "WeightFile":
        return cls(path, read_checkpoint(path))

    @property
    def has_smoke_sizes(self) -> bool:
        return FIXED_SIZES in self.content.config


@dataclass(frozen=True)
class ModelFolder:
    """A user's model. It has at least one of the stages."""

    stage1: WeightFile | None
    stage2: WeightFile | None
    discriminator: WeightFile | None

    @property
    def stages(self) -> list[WeightFile]:
        return [file for file in (self.stage1, self.stage2) if file]

    @property
    def has_smoke_sizes(self) -> bool:
        return self.stages[0].has_smoke_sizes

    @property
    def version(self) -> Version:
        file = self.stages[-1]
        if file.content.version:
            return Version(file.content.version)
        if file is self.stage2:
            raise InvalidInput(
                f"{file.path.name} is a stage 2 of GPT-SoVITS, but does not tell which version. "
                "Give the file from the SoVITS_weights folder, rather than one from the training logs."
            )
        # Every stage 1 after v1 is alike, and fits any later stage 2. Ours say what they were trained for.
        label = file.content.config.get("version")
        return next((version for version in Version if version == label and version.symbols == "v2"), Version.V2)


def read_folder(folder: Path) -> ModelFolder | None:
    """None if the folder has no file of GPT-SoVITS's."""
    found = []
    for path in sorted(folder.rglob("*")):
        if path.suffix.lower() in CHECKPOINT_SUFFIXES and path.is_file() and not path.name.startswith("._"):
            try:
                found.append(WeightFile.read(path))
            except ForeignFile:
                continue
    stage1 = only(found, "stage 1", (Kind.S1_EXPORT, Kind.S1_RESUME))
    stage2 = only(found, "stage 2", (Kind.S2_EXPORT, Kind.S2_RESUME))
    if not stage1 and not stage2:
        return None
    files = ModelFolder(stage1, stage2, only(found, "a discriminator", (Kind.S2_DISCRIMINATOR,)))
    if stage1 and stage2:
        check_pair(stage1, stage2, files.version)
    return files


def only(files: Iterable[WeightFile], part: str, kinds: tuple[Kind, ...]) -> WeightFile | None:
    matching = [file for file in files if file.content.kind in kinds]
    if len(matching) > 1:
        first, second = (file.path.name for file in matching[:2])
        raise InvalidInput(
            f"{first} and {second} are both {part} of GPT-SoVITS. A model has one: leave the others out."
        )
    return matching[0] if matching else None


def check_pair(stage1: WeightFile, stage2: WeightFile, version: Version) -> None:
    if stage1.content.symbols != version.symbols:
        raise InvalidInput(
            f"{stage1.path.name} is a stage 1 of {'v1' if stage1.content.symbols == 'v1' else 'v2 or later'}, but "
            f"{stage2.path.name} is a stage 2 of {version}, which has other phonemes. Use two files of one version."
        )
    if stage1.has_smoke_sizes != stage2.has_smoke_sizes:
        raise InvalidInput(
            f"Only one of {stage1.path.name} and {stage2.path.name} comes from the smoke base, which has tokens of its "
            "own. Use two files from one base."
        )
