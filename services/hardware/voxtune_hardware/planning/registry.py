"""The trainers that the planner knows. It finds one by the name in a request, or by what it declares."""

import logging
from collections.abc import Callable, Iterable
from functools import cache, cached_property
from importlib import import_module

from voxtune.errors import InvalidInput
from voxtune.fields import TRAINERS
from voxtune_common.trainer import Trainer, load_trainer, trainer_names


class Registry:
    def __init__(self, names: Callable[[], Iterable[str]], load: Callable[[str], Trainer]) -> None:
        # Finding an entry point reads every installed package's metadata.
        self.names, self.named = cache(lambda: sorted(names())), cache(load)

    @cached_property
    def all(self) -> list[Trainer]:
        """One that cannot be loaded is left out, so that it fails only the jobs that name it."""
        trainers = []
        for name in self.names():
            try:
                trainers.append(self.named(name))
            except Exception:
                logging.getLogger(__name__).exception("The trainer %s cannot be loaded.", name)
        return trainers

    def transcriber(self) -> Trainer:
        """The one that writes missing transcripts."""
        if found := next((trainer for trainer in self.all if trainer.default_transcriber), None):
            return found
        raise InvalidInput("No installed trainer can write transcripts. Give the recordings their own.")


INSTALLED = Registry(trainer_names, load_trainer)
# By module and not by entry point, since nothing need be installed on a machine that is only borrowed.
IN_CHECKOUT = Registry(lambda: TRAINERS, lambda name: import_module(f"voxtune_{name}.plan").TRAINER)
