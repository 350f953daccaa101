"""What a trainer's `inspect` tells its planner about a user's model, in `Model.traits`. Nothing here imports torch."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Self, get_type_hints

from google.protobuf.struct_pb2 import Struct

from voxtune.v1.models_pb2 import Model


@dataclass(frozen=True, kw_only=True)
class Traits:
    """A trainer's subclass adds fields of bool, int, float or str.

    Each needs a default, which a model that was stored before the field existed takes.
    """

    # Whether it was tuned from a smoke base.
    smoke: bool = False

    def to_struct(self) -> Struct:
        struct = Struct()
        struct.update(asdict(self))
        return struct

    @classmethod
    def of(cls, model: Model, upgrade: Callable[[Model], Self]) -> Self:
        """`upgrade` works them out for a model that was stored without any."""
        if not model.HasField("traits"):
            return upgrade(model)
        # A Struct holds every number as a float.
        kinds = get_type_hints(cls)
        return cls(**{name: kinds[name](value) for name, value in model.traits.items() if name in kinds})
