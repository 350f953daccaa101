"""Brings a model's files to this machine, and finds its trainer's code."""

import importlib
from importlib.util import find_spec
from types import ModuleType

from voxtune.internal.v1.stored_pb2 import ModelSource
from voxtune_common.storage.cache import MODELS, Cache
from voxtune_common.storage.models import reading_model
from voxtune_common.storage.store import Store
from voxtune_common.trainer import load_trainer
from voxtune_common.training.hub import Need
from voxtune_common.training.recipe import Context, Source


def identity(source: ModelSource) -> tuple[object, ...]:
    """The same for the same weights, whatever model holds them."""
    return (source.trainer, source.base, sorted((each.file.path, each.file.sha256) for each in source.files))


def fetch_source(source: ModelSource, store: Store, cache: Cache) -> Source:
    if not source.files:
        return Source(load_trainer(source.trainer).base(source.base).name)
    with reading_model(source.model):
        folder = cache.folder(MODELS, identity(source), lambda new: store.download_all(source.files, new))
    return Source(source.model.id, source.model, folder)


def published_needs(trainer: str, context: Context) -> list[Need]:
    """What a job must have before it starts. With no stage in the context, all that any job or call may ask for."""
    has_any = find_spec(f"{load_trainer(trainer).package}.published")
    return list(trainer_module(trainer, "published").needs(context)) if has_any else []


def trainer_module(trainer: str, name: str) -> ModuleType:
    return importlib.import_module(f"{load_trainer(trainer).package}.{name}")
