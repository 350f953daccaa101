import shutil

import pytest
import torch

from voxtune.internal.v1.work_pb2 import Update
from voxtune_common.training.checkpoint.disk_space import warn_of_small_disks


@pytest.mark.parametrize(("free_share", "warned"), [(0.8, True), (1.25, False)])
def test_a_run_says_at_the_start_if_its_checkpoints_will_not_fit(rig, babble_folder, free_share, warned):
    job = rig.job("toy", rig.dataset(babble_folder), base="regressor", keep_checkpoints=2, keep_spaced=3)
    attempt = job.begin(lambda update: False)
    # Weights and two moments: one being written, three in the store. Then the best weights, and three spaced.
    copies = 3 * 4 + 4
    size = int(shutil.disk_usage(rig.home).free / free_share / copies)
    warn_of_small_disks(attempt, [torch.empty(size, dtype=torch.uint8, device="meta")])
    attempt.send(Update(outcome={"failed": {}}))
    assert any("Checkpoints will take" in notice for notice in job.notices) == warned
