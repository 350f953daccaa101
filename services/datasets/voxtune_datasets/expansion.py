"""What a compressed transcript may expand to. Each row costs far more time and memory than its bytes do."""

from voxtune.v1.clips_pb2 import PROBLEM_KIND_OVER_LIMIT
from voxtune_datasets.files import InputFile
from voxtune_datasets.limits import MIB, Limits, format_size
from voxtune_datasets.problems import UnusableInput

# However small the file is.
BYTE_ALLOWANCE = MIB
UNPACK_IT = "If its rows are real, unpack it or save it as CSV, and add that."


def most_bytes(file: InputFile, limits: Limits) -> int:
    return min(limits.transcript_bytes, max(BYTE_ALLOWANCE, file.uploaded_size * limits.expansion_ratio))


def check_bytes(size: int, most: int) -> None:
    if size > most:
        message = f"The file expands to more than its limit of {format_size(most)}."
        raise UnusableInput(PROBLEM_KIND_OVER_LIMIT, message, UNPACK_IT)


def check_rows(count: int, file: InputFile, limits: Limits) -> None:
    """Rows that say anything do not compress to less than a byte each."""
    if count > (most := file.uploaded_size + limits.row_allowance):
        message = f"The file expands to more than its limit of {most:,} rows."
        raise UnusableInput(PROBLEM_KIND_OVER_LIMIT, message, UNPACK_IT)
