"""A second try of a call sends what the first did not, wherever that broke off."""

import asyncio
import io

import numpy as np
import pytest

from voxtune.files import CHUNK_BYTES
from voxtune.internal.v1.inference_pb2 import InferResponse
from voxtune_common.audio import Audio
from voxtune_common.runners import answers
from voxtune_common.worker import pipes
from voxtune_common.worker.relay import Relay
from voxtune_common.worker.spool import Spool


def received(form, first, messages_sent, second):
    async def relayed():
        relay = Relay(spool := Spool(io.BytesIO()))
        for response in list(form(first, 0))[:messages_sent]:
            relay.pass_on(response, pipes.encode(response))
        for response in form(second, relay.start_again()):
            relay.pass_on(response, pipes.encode(response))
        lines = spool.lines(asyncio.create_task(asyncio.sleep(0)))
        return [pipes.decode(line, InferResponse).audio async for line in lines]

    chunks = asyncio.run(relayed())
    return np.frombuffer(b"".join(each.pcm for each in chunks), "<i2"), [each.notice for each in chunks if each.notice]


def audio(levels):
    return Audio(np.asarray(levels, np.float32) / 32767, 8000)


@pytest.mark.parametrize("messages_sent", range(6))
def test_a_conversion_has_each_sample_once_whatever_its_blocks(messages_sent):
    levels = np.arange(CHUNK_BYTES // 2 + 500) % 30011
    first, second = (["Mind.", *map(audio, np.split(levels, cuts))] for cuts in ([100, 100, -100], [50, 300, -200]))

    samples, notices = received(answers.conversion, first, messages_sent, second)

    assert np.array_equal(samples, levels) and notices == ["Mind."]


@pytest.mark.parametrize(("messages_sent", "whole_pieces"), [(0, 0), (1, 1), (2, 1), (3, 2), (4, 3)])
def test_speech_has_each_piece_once_and_whole_whatever_its_length(messages_sent, whole_pieces):
    first, second = [[1] * 3, [2] * (CHUNK_BYTES // 2 + 1), [3] * 3], [[1] * 2, [2] * 2, [3] * 2]

    spoken_again = ["Piece 1 was cut off.", *map(audio, second)]
    samples, notices = received(answers.speech, map(audio, first), messages_sent, spoken_again)

    assert np.array_equal(samples, np.concatenate(first[:whole_pieces] + second[whole_pieces:]))
    assert notices == ([] if whole_pieces else ["Piece 1 was cut off."])
