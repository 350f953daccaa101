"""Baselines that are the official packages' own models and trainers, with features that are ready beforehand."""

import sys
from collections.abc import Iterator
from dataclasses import asdict
from importlib.resources import files
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor

from benchmarks.steps.cases import Job
from benchmarks.steps.planned import recipe_and_examples
from benchmarks.steps.ready_batches import ready_batches
from benchmarks.steps.stopwatch import Stopwatch
from voxtune_common.training.batches import collate
from voxtune_common.training.recipe import Batch, Example


def f5(job: Job, stopwatch: Stopwatch) -> None:
    """As its fine-tuning app runs it: batches by frames, fused AdamW, a moving average, and fp16 on a GPU."""
    import yaml
    from f5_tts.model import CFM, DiT, Trainer
    from f5_tts.model.dataset import CustomDataset
    from f5_tts.model.utils import get_tokenizer

    from voxtune_f5.architecture import FRAMES_PER_SECOND, MEL_BANDS

    package = files("f5_tts")
    architecture = yaml.safe_load((package / "configs" / f"{job.case.base}.yaml").read_text())["model"]["arch"]
    tokens, size = get_tokenizer(str(package / "infer" / "examples" / "vocab.txt"), "custom")
    model = CFM(DiT(**architecture, text_num_embeds=size, mel_dim=MEL_BANDS), vocab_char_map=tokens)
    clips = [
        {
            "audio_path": "",
            "text": list("a" * int(16 * seconds)),
            "duration": seconds,
            "mel_spec": torch.randn(MEL_BANDS, int(seconds * FRAMES_PER_SECOND) + 1).numpy(),
        }
        for seconds in job.lengths
    ]
    under_way: list[Tensor] = []

    def lap_at_the_next_batch(_module: Any, _arguments: Any, named: dict[str, Any]) -> None:
        if under_way:
            stopwatch.lap(under_way.pop())
        under_way.append(named["lens"].sum() / FRAMES_PER_SECOND)

    with TemporaryDirectory() as folder:
        trainer = Trainer(
            model,
            epochs=10_000,
            learning_rate=1e-5,
            num_warmup_updates=100,
            save_per_updates=sys.maxsize,
            checkpoint_path=folder,
            batch_size_per_gpu=round(job.rows * job.case.longest_seconds * FRAMES_PER_SECOND) + 1,
            batch_size_type="frame",
            max_samples=64,
            logger=None,
            accelerate_kwargs={"mixed_precision": "fp16"} if job.on_gpu else {"cpu": True},
        )
        model.register_forward_pre_hook(lap_at_the_next_batch, with_kwargs=True)
        dataset = CustomDataset(clips, job.lengths, preprocessed_mel=True)
        trainer.train(dataset, num_workers=4 if job.on_gpu else 1, resumable_with_seed=666)


def funasr(job: Job, stopwatch: Stopwatch) -> None:
    """As its fine-tuning recipes run it: fp32 with TF32, SpecAugment, and clipping at 5."""
    from funasr.register import tables

    recipe: Any
    recipe, examples = recipe_and_examples(job)
    config, tagged = dict(recipe.family.config), "tags" in examples[0].tensors
    masks = {"apply_time_warp": False, "freq_mask_width_range": (0, 30), "time_mask_width_range": (0, 12)}
    config |= {"specaug": "SpecAugLFR", "specaug_conf": masks | {"lfr_rate": 6, "num_freq_mask": 1, "num_time_mask": 1}}
    sizes = {"input_size": recipe.family.frontend.width, "vocab_size": 25_055 if tagged else 8404}
    model = tables.model_classes[config["model"]](**config, **config["model_conf"], **sizes)

    def assemble(group: list[Example]) -> Batch:
        # Their targets begin with SenseVoice's tags, and lack the end token that Paraformer adds itself.
        texts = [torch.cat([e.tensors["tags"], e.tensors["text"]]) if tagged else e.tensors["text"][:-1] for e in group]
        rows = [Example({"speech": e.tensors["speech"], "text": text}, 0) for e, text in zip(group, texts, strict=True)]
        return collate(rows, {"text": -1})

    _funasr_epoch(job, stopwatch, model, "adamw" if tagged else "adam", ready_batches(job, examples, assemble))


def nano(job: Job, stopwatch: Stopwatch) -> None:
    """As its guide has it for under 1,000 hours: only the adaptor learns, and the frozen encoder runs in each step."""
    from funasr.models.fun_asr_nano.model import FunASRNano

    from voxtune_funasr.toolkit.checkpoints import LLM

    recipe: Any
    recipe, examples = recipe_and_examples(job)
    family, config = recipe.family, dict(recipe.family.config)
    config["llm_conf"] = config["llm_conf"] | {"init_param_path": str(family.folder.files[LLM])}
    model = FunASRNano(**config, input_size=family.frontend.width)
    del recipe

    def row_of(example: Example) -> Example:
        given = example.tensors
        ids = torch.cat([given["tokens"], given["answer"][-1:]])
        labels = torch.cat([torch.full((int(given["prompt_size"]),), -100), given["answer"]])
        tensors = {"input_ids": ids, "labels_ids": labels, "attention_mask": torch.ones_like(ids)}
        tensors |= dict(zip(("fbank_beg", "fake_token_len"), given["audio_span"].split(1), strict=True))
        return Example(tensors | {"speech": torch.randn(len(given["speech"]), family.frontend.width)}, 0)

    batches = ready_batches(job, examples, lambda group: collate(list(map(row_of, group)), {"labels_ids": -100}))
    _funasr_epoch(job, stopwatch, model, "adamw", batches)


def _funasr_epoch(
    job: Job, stopwatch: Stopwatch, model: Any, optimizer_name: str, batches: Iterator[tuple[Batch, float]]
) -> None:
    from funasr.train_utils.trainer_ds import Trainer

    torch.backends.cuda.matmul.allow_tf32 = job.on_gpu

    class Loader:
        batch_sampler = SimpleNamespace(set_epoch=lambda epoch: None)

        def __len__(self) -> int:
            return job.epoch

        def __iter__(self) -> Iterator[Batch]:
            for batch, seconds in batches:
                # The models edit their inputs.
                yield batch if job.on_gpu else {name: each.clone() for name, each in batch.items()}
                stopwatch.lap(seconds)

    with TemporaryDirectory() as folder:
        trainer = Trainer(output_dir=folder, device=job.device, grad_clip=5, log_interval=sys.maxsize)
        training = {"optim": optimizer_name, "optim_conf": {"lr": 2e-4}, "scheduler": "warmuplr"}
        model, optimizer, scheduler = trainer.warp_optim_scheduler(model.to(job.device), **training)
        trainer.train_epoch(model, optimizer, scheduler, dataloader_train=Loader(), epoch=0)


def whisper(job: Job, stopwatch: Stopwatch) -> None:
    """With the defaults of transformers' Trainer, which are fused AdamW and clipping at 1, and fp16 on a GPU."""
    from transformers import WhisperConfig, WhisperForConditionalGeneration

    from voxtune_funasr.whisper.bases import SIZES

    size, (_, examples) = SIZES[job.case.base], recipe_and_examples(job)
    model = WhisperForConditionalGeneration(WhisperConfig(**asdict(size), use_cache=False)).to(job.device).train()
    optimizer = torch.optim.AdamW(model.parameters(), 1e-5, weight_decay=0, fused=True)
    scaler = torch.GradScaler(job.device, enabled=job.on_gpu)

    def assemble(group: list[Example]) -> Batch:
        mel = torch.randn(len(group), size.num_mel_bins, 2 * size.max_source_positions)
        return {"input_features": mel, "labels": collate(group, {"tokens": -100})["tokens"][:, 1:].contiguous()}

    for batch, seconds in ready_batches(job, examples, assemble):
        with torch.autocast(job.device, torch.float16, enabled=job.on_gpu):
            loss = model(**batch).loss
        scaler.scale(loss).backward()
        scaler.unscale_(optimizer)
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()
        stopwatch.lap(seconds)
