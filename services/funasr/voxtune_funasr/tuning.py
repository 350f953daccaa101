"""Decides which weights a job trains: frozen parts, low-rank adapters, and Adam's settings."""

from collections.abc import Sequence
from dataclasses import replace

from torch import nn

from voxtune.errors import InvalidInput
from voxtune.v1.funasr_pb2 import FunasrSettings
from voxtune_common.networks.lora import add_lora, is_target, trainable_linears
from voxtune_common.training.recipe import Phase


def tune(network: nn.Module, settings: FunasrSettings, lora_targets: Sequence[str], also: Sequence[str] = ()) -> None:
    """Apply `freeze` and the LoRA settings.

    `lora_targets` are the network's usual ones. `also` names small parts that are trained whole beside the adapters.
    """
    freeze(network, _listed(settings.freeze))
    if rank := settings.lora_rank:
        asked = _listed(settings.lora_targets)
        linears = trainable_linears(network)
        if unknown := [target for target in asked if not any(is_target(name, target) for name in linears)]:
            known = ", ".join(sorted({name.rpartition(".")[2] for name in linears})) or "none, as all are frozen"
            raise InvalidInput(f"lora_targets has {unknown[0]!r}, but the linear layers to train are named: {known}.")
        whole = [each for name in also for each in network.get_submodule(name).parameters() if each.requires_grad]
        add_lora(network, asked or lora_targets, rank, settings.lora_alpha or 2 * rank)
        for parameter in whole:
            parameter.requires_grad_(True)
    if not any(parameter.requires_grad for parameter in network.parameters()):
        if rank:
            targets = ", ".join(lora_targets)
            raise InvalidInput(f"Every layer that LoRA adapts ({targets}) is frozen. Check freeze and train_encoder.")
        raise InvalidInput("freeze leaves nothing to train. Freeze fewer parts.")


def _listed(entries: Sequence[str]) -> list[str]:
    """FunASR's options hold several names in one string, with commas."""
    return [name.strip() for entry in entries for name in entry.split(",") if name.strip()]


def freeze(network: nn.Module, prefixes: Sequence[str]) -> None:
    """A prefix is whole parts of a name, so "layers.1" leaves "layers.10" alone."""
    parameters = dict(network.named_parameters(remove_duplicate=False))
    for prefix in prefixes:
        matched = [each for name, each in parameters.items() if f"{name}.".startswith(f"{prefix.rstrip('.')}.")]
        if not matched:
            known = ", ".join(dict.fromkeys(".".join(name.split(".")[:-1][:2]) for name in parameters))
            raise InvalidInput(f"freeze has {prefix!r}, but no tensor's name starts so. The model has: {known}.")
        for parameter in matched:
            parameter.requires_grad_(False)


def with_adam_settings(phase: Phase, settings: FunasrSettings) -> Phase:
    """The phase with the betas and epsilon that the user set."""
    betas = (
        settings.adam_beta1 if settings.HasField("adam_beta1") else phase.betas[0],
        settings.adam_beta2 if settings.HasField("adam_beta2") else phase.betas[1],
    )
    return replace(phase, betas=betas, eps=settings.adam_epsilon or phase.eps)
