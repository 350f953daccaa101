"""The trainers that the planner knows. It finds one by the name in a request, or by what it declares."""

from collections.abc import Callable, Iterable
from functools import cache

from voxtune.errors import InvalidInput
from voxtune_common.trainer import Trainer, load_trainer, trainer_names


class Registry:
    def __init__(self, names: Callable[[], Iterable[str]], load: Callable[[str], Trainer]) -> None:
        # Finding an entry point reads every installed package's metadata.
        self.names, self.named = cache(lambda: sorted(names())), cache(load)

    def all(self) -> list[Trainer]:
        return [self.named(name) for name in self.names()]

    def transcriber(self) -> Trainer:
        """The one that writes missing transcripts."""
        if found := next((trainer for trainer in self.all() if trainer.default_transcriber), None):
            return found
        raise InvalidInput("No installed trainer can write transcripts. Give the recordings their own.")


INSTALLED = Registry(trainer_names, load_trainer)
