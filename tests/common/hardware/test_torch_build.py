import pytest

from voxtune_common.hardware.machine import Version
from voxtune_common.hardware.torch_build import PUBLISHED_BUILDS, installed_torch, read_torch_build, why_unusable


def build_from(package, cuda, flags=None):
    (package / "version.py").write_text(f"__version__ = '2.11.0'\ncuda = {cuda!r}\n")
    if flags:
        header = package / "include/ATen/cuda/CUDAConfig.h"
        header.parent.mkdir(parents=True)
        header.write_text(f'#define NVCC_FLAGS_EXTRA "{flags}"\n')
    return read_torch_build(package)


@pytest.mark.slow
def test_kernels_read_from_files_agree_with_torch_itself():
    import torch

    build = installed_torch()
    assert build.version == torch.__version__
    flags = torch._C._cuda_getArchFlags().split() if torch.version.cuda else []
    compiled = [torch.cuda._extract_arch_version(flag) for flag in flags if flag.startswith("sm_")]
    assert build.kernels == {divmod(code, 10) for code in compiled}
    for card in torch.cuda.DEVICE_REQUIREMENT:
        expected = any(torch.cuda._code_compatible_with_device(card, code) for code in compiled)
        assert build.has_kernels_for(Version(*divmod(card, 10))) == expected, card


def test_machine_code_serves_later_minors_and_ptx_serves_later_majors(tmp_path):
    flags = "-gencode;arch=compute_61,code=sm_61;-gencode;arch=compute_90a,code=sm_90a"
    build = build_from(tmp_path, "12.6", flags + ";-gencode;arch=compute_100,code=compute_100")
    cards = ["6.0", "6.1", "6.2", "7.5", "9.0", "10.0", "12.0"]
    assert [card for card in cards if build.has_kernels_for(Version.parse(card))] == ["6.1", "9.0", "10.0", "12.0"]


def test_build_without_headers_is_taken_for_the_published_one(tmp_path):
    assert build_from(tmp_path, "12.6").has_kernels_for(Version(6, 1))
    assert not build_from(tmp_path, "13.0").has_kernels_for(Version(6, 1))


def test_cpu_build_has_no_kernels(tmp_path):
    assert not build_from(tmp_path, None).has_kernels_for(Version(8, 6))


def test_kepler_is_told_that_no_build_will_do():
    assert why_unusable(Version(3, 7), PUBLISHED_BUILDS[0]).as_sentences() == (
        "torch 2.11.0 has no kernels for compute capability 3.7. No published build of torch supports this card."
    )
