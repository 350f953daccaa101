"""Python runs this as it starts. It waits for the import of torch, so that servers stay without it."""

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

from harness.posing import CARD_VARIABLE, CARDS


class PosingLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        from harness.posing.driver import install

        install(CARDS[os.environ[CARD_VARIABLE]])


class TorchFinder:
    @staticmethod
    def find_spec(name: str, *_: object) -> ModuleSpec | None:
        if name != "torch" or not (spec := PathFinder.find_spec(name)):
            return None
        spec.loader = PosingLoader(name, spec.origin)
        return spec


sys.meta_path.insert(0, TorchFinder)
