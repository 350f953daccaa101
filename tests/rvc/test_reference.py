"""Every stage against Applio's numbers. Each stage below takes a case and returns the outputs that it names."""

import itertools
import json
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from tests.reference_weights import seeded_tensor
from tests.rvc.reference_cases import CATALOGUE, Case, read_shapes, seeded_weights
from tests.rvc.sounds import buffer_of
from voxtune_common.vits.discriminators import Discriminator
from voxtune_common.vits.latent import Gaussian
from voxtune_common.vits.losses import adversarial_losses, discriminator_loss, kl_divergence
from voxtune_common.vits.segments import length_mask
from voxtune_rvc import slicing
from voxtune_rvc.architecture import REFINEGAN, VARIANTS, Variant, full_size
from voxtune_rvc.conversion import ConversionPipeline, Options, clean, window_spans
from voxtune_rvc.disk_buffer import disk_buffer
from voxtune_rvc.inverted_lists import group_rows
from voxtune_rvc.loudness import follow_loudness
from voxtune_rvc.networks.content import load_content_model
from voxtune_rvc.networks.generator import Conditioning, Generator, Noise, coarse_pitch
from voxtune_rvc.networks.objective import Objective
from voxtune_rvc.networks.rmvpe import Rmvpe, decode_salience
from voxtune_rvc.retrieval import blend
from voxtune_rvc.windows import FULL_WINDOWS, Windows

pytestmark = [pytest.mark.reference, pytest.mark.usefixtures("reference")]

# These fill networks of 40 to 95 million parameters that no other case shares.
SLOW_STAGES = {"content", "convert", "discriminator", "rmvpe_head", "rmvpe_salience", "train_step"}

DISCRIMINATORS = {
    "v1": Variant("v1", 32_000, True),
    "v2": Variant("v2", 32_000, True),
    "v3": Variant("v2", 32_000, True, REFINEGAN),
}

STAGES = {
    "coarse_pitch": lambda case: {"coarse": coarse_pitch(case["f0"])},
    "rmvpe_mel": lambda case: {"mel": Rmvpe(width=1).spectrogram.log_mel(case["wave"])},
    "rmvpe_decode": lambda case: {"f0": decode_salience(case["salience"], case.params["threshold"])},
    "rmvpe_head": lambda case: {"salience": filled(Rmvpe(), "rmvpe").fc(case["x"])},
}


def stage(function):
    STAGES[function.__name__] = function
    return function


@pytest.fixture(scope="module", autouse=True)
def forget_weights():
    yield
    seeded_tensor.cache_clear()


def filled(network, name):
    network.load_state_dict(seeded_weights(name), assign=True)
    return network.eval()


def generator_of(case):
    with torch.device("meta"):
        network = Generator(full_size(case.variant))
    return filled(network, case.weights_named("generator"))


def new_discriminator(version):
    size = full_size(DISCRIMINATORS[version])
    return Discriminator(size.periods, resolutions=size.resolutions)


def layer_noise():
    seeds = itertools.count()
    return lambda x: torch.from_numpy(0.1 * np.random.RandomState(next(seeds)).standard_normal(x.shape)).float()


def discriminator_of(case):
    name = case.weights_named("discriminator")
    with torch.device("meta"):
        network = new_discriminator(name.removeprefix("discriminator_"))
    return filled(network, name)


def content_models(*versions):
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "config.json").write_text(json.dumps({"model_type": "hubert"}))
        save_file(seeded_weights("content_model"), folder / "model.safetensors")
        return [load_content_model(folder, version) for version in versions]


def exact_index(bank):
    return group_rows(bank.numpy(), lists=1, rounds=0)


def conditioning_of(case):
    features = case["features"]
    silent = torch.zeros(features.shape[:2])
    mask = length_mask(case["lengths"], features.shape[1])
    return Conditioning(
        features, case.inputs.get("f0", silent), case.inputs.get("coarse"), mask, case.inputs.get("sid")
    )


@stage
def text_encoder(case):
    conditioning = conditioning_of(case)
    prior = generator_of(case).enc_p(conditioning.features, conditioning.coarse, conditioning.mask)
    return {"m": prior.mean, "logs": prior.log_std}


@stage
def posterior(case):
    generator, mask = generator_of(case), length_mask(case["lengths"], case["spec"].shape[-1])
    result = generator.enc_q(case["spec"], mask, generator.speaker_vector(case["sid"]))
    return {"m": result.mean, "logs": result.log_std, "z": result.sample(case["posterior_noise"]) * mask}


@stage
def flow(case):
    generator = generator_of(case)
    arguments = case["x"], length_mask(case["lengths"], case["x"].shape[-1]), generator.speaker_vector(case["sid"])
    return {"forward": generator.flow(*arguments), "reverse": generator.flow.inverse(*arguments)}


@stage
def source(case):
    sine, f0 = generator_of(case).dec.m_source, case["f0"]
    noise = case.inputs.get("source_noise", torch.zeros(len(f0), f0.shape[1] * sine.hop, 1))
    stride = case.params.get("output_stride", 1)
    return {"excitation": sine.excitation(f0, noise)[:, ::stride], "source": sine(f0, noise)[:, ::stride]}


@stage
def decoder(case):
    generator = generator_of(case)
    speaker = generator.speaker_vector(case["sid"])
    source = generator.dec.source(case.inputs.get("f0"), case.inputs.get("source_noise"))
    return {"audio": generator.dec.render(case["z"], speaker, source, layer_noise())}


@stage
def infer(case):
    generator, conditioning = generator_of(case), conditioning_of(case)
    noise = Noise(case["prior_noise"], case.inputs.get("source_noise"), layer_noise())
    return {"z": generator.latent(conditioning, noise.latent), "audio": generator.speak(conditioning, noise)}


@stage
def discriminator(case):
    network, real, fake = discriminator_of(case), case["real"], case["fake"]
    adversarial, matching = adversarial_losses(network, real, fake)
    outputs = {
        "loss_disc": discriminator_loss(network, real, fake).mean(),
        "loss_adv": adversarial.mean(),
        "loss_fm": matching.mean(),
    }
    for index, (real_maps, fake_maps) in enumerate(zip(network(real), network(fake), strict=True)):
        outputs[f"real.{index}"] = real_maps[-1].flatten(1)
        outputs[f"fake.{index}"] = fake_maps[-1].flatten(1)
        outputs[f"fake_map_abs_mean.{index}"] = torch.stack([feature.abs().mean() for feature in fake_maps])
    return outputs


@stage
def spectrogram(case):
    transform = Objective(full_size(case.variant)).spectrogram
    return {"spec": transform.linear(case["wave"]), "mel": transform.log_mel(case["wave"])}


@stage
def losses(case):
    size, mask = full_size(case.variant), length_mask(case["lengths"], case["z_p"].shape[-1])
    kl = kl_divergence(case["z_p"], Gaussian(None, case["logs_q"]), Gaussian(case["m_p"], case["logs_p"]), mask)
    return {
        "loss_kl": kl.sum() / mask.sum(),
        "loss_mel": Objective(size).mel_loss(case["real"], case["fake"]).mean(),
        "loss_mel_multiscale": Objective(size, multiscale=True).mel_loss(case["real"], case["fake"]).mean(),
    }


@stage
@torch.enable_grad()
def train_step(case):
    generator, discriminator, conditioning = generator_of(case), discriminator_of(case), conditioning_of(case)
    objective = Objective(generator.size)
    noise = Noise(case["posterior_noise"], case["source_noise"])
    real, fake, kl = objective.reconstruct(generator, conditioning, case["wave"], case["slice_start"], noise)
    adversarial, matching = adversarial_losses(discriminator, real, fake)
    terms = {
        "disc": discriminator_loss(discriminator, real, fake).mean(),
        "adv": adversarial.mean(),
        "fm": matching.mean(),
        "mel": objective.mel_loss(real, fake).mean(),
        "kl": kl.sum() / conditioning.mask.sum(),
    }
    outputs = {"audio": fake} | {f"loss_{name}": loss for name, loss in terms.items()}
    for name, loss in terms.items():
        parameters = dict((discriminator if name == "disc" else generator).named_parameters())
        gradients = torch.autograd.grad(loss, list(parameters.values()), retain_graph=True, allow_unused=True)
        squares = {}
        for key, gradient in zip(parameters, gradients, strict=True):
            if gradient is not None:
                part = ".".join(key.split(".")[: 2 if name == "disc" else 1])
                squares[part] = squares.get(part, 0) + gradient.double().square().sum()
        outputs |= {f"grad_norm.{name}.{part}": total.sqrt() for part, total in squares.items()}
    assert outputs.keys() == case.outputs.keys(), "a loss reaches a part that it should not"
    return outputs


@stage
def rmvpe_salience(case):
    network = filled(Rmvpe(), "rmvpe")
    return {"cnn": network.maps(case["mel"])[:, :, : case["mel"].shape[-1]], "salience": network.salience(case["mel"])}


@stage
def content(case):
    v1, v2 = content_models("v1", "v2")
    return {"v1": v1(case["wave"]), "v2": v2(case["wave"])}


@stage
def filter_normalize(case):
    filtered = slicing.remove_rumble(case["wave"].numpy(), case.params["sample_rate"])
    return {"highpass": filtered, "normalized": slicing.level(filtered)}


@stage
def slicer(case):
    assert case.params["overlap_seconds"] == slicing.OVERLAP_SECONDS
    rate, seconds = case.params["sample_rate"], case.params["clip_seconds"]
    pieces = slicing.spoken_pieces(torch.outer(case["envelope"], case["carrier"]).flatten().numpy(), rate)
    clips = [clip for piece in pieces for clip in slicing.overlapping_slices(piece, rate, seconds)]
    return {"pieces": pieces, "clips": clips}


@stage
def chunking(case):
    envelope = np.repeat(case["envelope"].double().numpy(), 160)
    windows = Windows(*(case.params[name] for name in ("x_pad", "x_query", "x_center", "x_max")))
    with buffer_of(envelope * np.resize(case["carrier"].numpy(), len(envelope))) as raw, disk_buffer() as cleaned:
        clean(raw, cleaned)
        return {"spans": window_spans(cleaned, windows)}


@stage
def index_blend(case):
    return {"features": blend(case["features"][0].numpy(), exact_index(case["bank"]), case.params["index_rate"])[None]}


@stage
def rms_mix(case):
    params = case.params
    spoken = case["target"].double().numpy()
    with buffer_of(case["source"].numpy()) as heard:
        voice = np.array_split(spoken, 9), len(spoken), params["target_rate"]
        blocks = follow_loudness(heard, params["source_rate"], *voice, params["rms_mix"])
        return {"mixed": np.concatenate(list(blocks))}


@stage
def convert(case):
    voice, params, wave = generator_of(case), case.params, case["wave"].numpy()
    size, pad = voice.size, params["x_pad"]
    converter = ConversionPipeline(
        voice,
        *content_models(size.variant.version),
        track_pitch=lambda _: case["f0"][None].numpy(),
        index=exact_index(case["bank"]),
        windows=Windows(pad, FULL_WINDOWS.query, FULL_WINDOWS.center, FULL_WINDOWS.max),
        draw_noise=lambda frames: Noise(torch.zeros(1, 192, frames), torch.zeros(1, frames * size.hop, 1)),
    )
    options = Options(params["sid"], params["semitones"], params["index_rate"], params["protect"], params["rms_mix"])
    # We can keep the input's length. Applio keeps the frames that HuBERT gives, less the padding.
    frames = 2 * ((len(wave) + 32000 * pad - 400) // 320 + 1) - 200 * pad
    with buffer_of(wave) as recording:
        return {"audio": np.concatenate(list(converter.convert(recording, frames * size.hop, options)))}


@pytest.mark.parametrize(
    "spec",
    [
        pytest.param(spec, id=spec["name"], marks=[pytest.mark.slow] if spec["stage"] in SLOW_STAGES else [])
        for spec in CATALOGUE["cases"]
    ],
)
def test_stage_gives_applios_numbers(spec, record_property):
    case = Case(spec)
    with torch.no_grad():
        outputs = STAGES[spec["stage"]](case)
    assert case.outputs
    for name, expected in case.outputs.items():
        got = torch.as_tensor(outputs[name]).detach()
        assert got.shape == expected.shape, name
        gap, scale = (got.double() - expected).abs().max().item(), expected.abs().max().item()
        record_property(name, gap / scale)
        assert gap <= (spec["tol"] * scale if expected.is_floating_point() else 0), name


def shapes_of(build):
    with torch.device("meta"):
        return {key: tuple(tensor.shape) for key, tensor in build().state_dict().items()}


@pytest.mark.parametrize("variant", [each for each in VARIANTS if each.vocoder != REFINEGAN], ids=str)
def test_generator_has_applios_keys_and_shapes(variant):
    name = f"generator_{variant.version}_{variant.sample_rate // 1000}k_{'f0' if variant.pitch else 'nof0'}"
    assert shapes_of(lambda: Generator(full_size(variant))) == read_shapes(name)


@pytest.mark.parametrize("rate", [24_000, 32_000])
def test_refinegan_has_applios_keys_and_shapes(rate):
    size = full_size(Variant("v2", rate, True, REFINEGAN))
    assert shapes_of(lambda: Generator(size)) == read_shapes("generator_v2_32k_refinegan")


@pytest.mark.parametrize("version", DISCRIMINATORS)
def test_discriminator_has_applios_keys_and_shapes(version):
    assert shapes_of(lambda: new_discriminator(version)) == read_shapes(f"discriminator_{version}")


def test_rmvpe_has_applios_keys_and_shapes():
    assert shapes_of(Rmvpe) == read_shapes("rmvpe")


@pytest.mark.parametrize("variant", [variant for variant in VARIANTS if variant.pitch], ids=str)
def test_signal_settings_are_applios(variant):
    config, size = CATALOGUE["configs"][f"{variant.version}_{variant.sample_rate // 1000}k"], full_size(variant)
    ours = size.n_fft, size.hop, size.mel_bands, size.segment_frames * size.hop
    assert ours == tuple(config[name] for name in ("n_fft", "hop", "n_mels", "segment_size"))
