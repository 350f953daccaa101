"""An edit costs the features of the clips that it changed."""

import shutil

import pytest
import torch

from tests.datasets.rig import wav
from voxtune.internal.v1.corpus_pb2 import EditCorpusRequest
from voxtune.internal.v1.work_pb2 import DatasetUse
from voxtune_common.corpus.reader import Corpus
from voxtune_common.runners.recipes import create_recipe
from voxtune_common.training.data.feature_cache import DIGESTS_FILE
from voxtune_datasets.editing import edited

CASES = {
    "f5": ("f5", "smoke", {}, 1),
    "sovits": ("sovits", "smoke", {}, 1),
    "sensevoice": ("funasr", "smoke-sensevoice", {}, 1),
    "whisper": ("funasr", "smoke", {"joined_windows": 2}, 0),
    "rvc": ("rvc", "smoke", {}, 0),
}


@pytest.fixture(scope="module")
def datasets(rig):
    files = {f"{n}.wav": wav(f"earlier {n}") for n in range(4)} | {f"{n}.txt": "this is a clip" for n in range(4)}
    parent = rig.dataset(files, language="en")
    clip = next(clip for clip in Corpus(rig.store, parent.dataset).clips() if not clip.held_out)
    edits = [{"clip_id": clip.id, "text": "that was a clap"}]
    child = edited(
        rig.store, EditCorpusRequest(dataset=parent.dataset, edits=edits, prefix="projects/default/datasets/e")
    )
    return parent, DatasetUse(id=parent.id, dataset=child, weight=1)


def features(rig, data, trainer, base, settings):
    """The training examples, and how many of them no earlier dataset had."""
    job = rig.job(trainer, data, base=base, **settings)
    attempt, missed = job.begin(lambda _: False), []
    recipe, selection = create_recipe(attempt, torch.device("cpu"), attempt.assignment.stage)

    class Counting(type(recipe)):
        def features(self, clips, held_out):
            find = self.earlier
            self.earlier = lambda digest: find(digest) or missed.append(digest)
            return super().features(clips, held_out)

    vars(counting := Counting.__new__(Counting)).update(vars(recipe))
    examples = selection.examples(counting, attempt).training
    job.release()
    return [{name: tensor.clone() for name, tensor in each.tensors.items()} for each in examples], len(missed)


@pytest.mark.parametrize("name", CASES)
def test_a_corrected_text_costs_at_most_its_clip_and_gives_the_same_features(rig, datasets, name):
    *how, cost = CASES[name]
    assert features(rig, datasets[0], *how)[1] >= 4
    reused, missed = features(rig, datasets[1], *how)
    assert missed == cost
    for path in list((rig.config.cache / "features").glob(f"*/{DIGESTS_FILE}")):
        shutil.rmtree(path.parent)
    fresh, missed = features(rig, datasets[1], *how)
    assert missed >= 4
    torch.testing.assert_close(reused, fresh)
