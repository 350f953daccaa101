"""Page tokens. Rows are numbered across projects, so a number in the clear would tell how busy the others are."""

import hmac
import re

from voxtune.errors import InvalidInput
from voxtune_common.config import Config

UNKNOWN_TOKEN = "page_token is not one that this server gave out. Start again without it."


class PageTokens:
    """A token is a number's tag, and then the number under a mask that follows from the tag."""

    def __init__(self, config: Config, project: str) -> None:
        # Every replica has these. Only a server on loopback has API keys and no service key.
        keys = [each.key for listed in config.api_keys.values() for each in listed]
        secrets = [config.service_key] if config.service_key else keys
        self._key = repr([project, *(secret.get_secret_value() for secret in secrets)]).encode()

    def token_for(self, number: int) -> str:
        tag = self._digest(f"tag {number}")
        return f"{tag:016x}{number ^ self._digest(f'mask {tag}'):016x}"

    def number_in(self, token: str) -> int:
        if re.fullmatch("[0-9a-f]{32}", token):
            number = int(token[16:], 16) ^ self._digest(f"mask {int(token[:16], 16)}")
            if hmac.compare_digest(token, self.token_for(number)):
                return number
        raise InvalidInput(UNKNOWN_TOKEN)

    def _digest(self, text: str) -> int:
        return int.from_bytes(hmac.digest(self._key, text.encode(), "sha256")[:8])


def page_position(token: str) -> int:
    """For a list within one dataset or job, whose token is an offset."""
    if not re.fullmatch("[0-9]{0,9}", token):
        raise InvalidInput(UNKNOWN_TOKEN)
    return int(token or 0)
