"""Passes a call's answer from its inference processes to the spool, so that a second try repeats nothing."""

from voxtune.internal.v1.inference_pb2 import InferResponse
from voxtune_common.worker import pipes
from voxtune_common.worker.spool import Spool


class Relay:
    def __init__(self, spool: Spool) -> None:
        self._spool, self._position = spool, 0
        self._unfinished_part: list[bytes] = []
        self._notices: set[str] = set()
        self._earlier_notices: set[str] = set()

    def say(self, notice: str) -> None:
        self._spool.write(pipes.encode(InferResponse(notice=notice)))

    def pass_on(self, response: InferResponse, line: bytes) -> None:
        """`line` is the response as it came. A part of several messages goes on whole, or not at all."""
        if notice := response.notice or response.audio.notice or response.segment.notice:
            if notice not in self._earlier_notices:
                self._notices.add(notice)
                self._spool.write(line)
        elif response.HasField("audio") and not response.position:
            self._unfinished_part.append(line)
        else:
            for each in (*self._unfinished_part, line):
                self._spool.write(each)
            self._unfinished_part, self._position = [], response.position

    def start_again(self) -> int:
        """Returns the position that the next try resumes from."""
        self._unfinished_part, self._earlier_notices = [], set(self._notices)
        return self._position
