"""What a failed request to the hub means: whether it may pass, when to ask again, and what to tell the user."""

import email.utils
import errno
import time
from dataclasses import dataclass

import httpx
from huggingface_hub.errors import GatedRepoError, OfflineModeIsEnabled, RevisionNotFoundError
from huggingface_hub.utils import parse_ratelimit_headers
from socksio import SOCKSError

from voxtune.reserve import FULL_ERRORS

CHECK_NETWORK = "Check the network, or set HTTPS_PROXY or HF_ENDPOINT."
SET_TOKEN = "set HF_TOKEN to an access token of an account that may read it"


@dataclass(eq=False)
class HubFault(Exception):
    cause: str
    advice: str
    may_pass: bool = False
    # Seconds, where the hub has named them.
    retry_after: float | None = None
    # No connection could be made.
    unreachable: bool = False
    # The revision lacks a file, or is itself gone.
    absent: bool = False


def fault_of(error: Exception, has_token: bool) -> HubFault:
    """No URL or header is quoted, since those may hold credentials."""
    if isinstance(error, HubFault):
        return error
    if isinstance(response := getattr(error, "response", None), httpx.Response):
        return _refusal(error, response, has_token)
    said = str(error).strip().split("\n")[0].rstrip(".")[:200] or type(error).__name__
    match error:
        case OfflineModeIsEnabled():
            return HubFault("HF_HUB_OFFLINE is set", "Unset it.")
        case httpx.LocalProtocolError() | UnicodeEncodeError():
            return HubFault("the request is not valid", "Check HF_TOKEN for stray characters.")
        case httpx.ConnectError() if "CERTIFICATE_VERIFY_FAILED" in said:
            return HubFault("its certificate is not trusted", "Set SSL_CERT_FILE to your network's authority.")
        case httpx.ProxyError() | SOCKSError():
            advice = "Check HTTPS_PROXY and ALL_PROXY."
            return HubFault(f"the proxy failed: {said}", advice, may_pass=True, unreachable=True)
        case httpx.ConnectError() | httpx.ConnectTimeout():
            return HubFault(said, CHECK_NETWORK, may_pass=True, unreachable=True)
        case httpx.TimeoutException():
            return HubFault("it fell silent", "On a slow line, raise HF_HUB_DOWNLOAD_TIMEOUT.", may_pass=True)
        case httpx.NetworkError() | httpx.RemoteProtocolError() | httpx.DecodingError():
            return HubFault("the connection was cut", CHECK_NETWORK, may_pass=True)
        case OSError(errno=number) if number in (*FULL_ERRORS, errno.EACCES, errno.EROFS, errno.ENOTDIR):
            return HubFault(f"the hub's cache cannot be written: {said}", "Mend that, or set HF_HOME to another disk.")
    advice = "Check that HF_ENDPOINT is a hub's https:// address, and that a proxy's begins with http:// or socks5://."
    return HubFault(f"{type(error).__name__}: {said}", advice)


def _refusal(error: Exception, response: httpx.Response, has_token: bool) -> HubFault:
    status = response.status_code
    cause = f"{status} {httpx.codes.get_reason_phrase(status)}".strip()
    if status == httpx.codes.TOO_MANY_REQUESTS:
        advice = "Try again later." if has_token else "Try again later, or set HF_TOKEN, which raises the limit."
        return HubFault(cause, advice, may_pass=True, retry_after=_retry_after(response))
    if status == httpx.codes.REQUEST_TIMEOUT or response.is_server_error:
        advice = "The hub is in trouble: try again later."
        return HubFault(cause, advice, may_pass=True, retry_after=_retry_after(response))
    if isinstance(error, GatedRepoError):
        return HubFault(f"{cause}, as it is gated", f"Accept its terms on its page of the hub, and {SET_TOKEN}.")
    if status == httpx.codes.UNAUTHORIZED and has_token:
        advice = "The hub refuses the token in HF_TOKEN, or that of `hf auth login`. Replace it, or go without one."
        return HubFault(cause, advice)
    if status == httpx.codes.UNAUTHORIZED:
        return HubFault(cause, f"The repository is private or gone. If it is private, {SET_TOKEN}.")
    if status == httpx.codes.FORBIDDEN:
        return HubFault(cause, f"Unless a proxy or a mirror forbids it, {SET_TOKEN}.")
    advice = "Check that HF_ENDPOINT has the repository, and that HF_TOKEN may read a private one."
    if isinstance(error, RevisionNotFoundError):
        advice = "The revision that the job began with is no longer there. A new job takes the newest."
    return HubFault(cause, advice, absent=status == httpx.codes.NOT_FOUND)


def _retry_after(response: httpx.Response) -> float | None:
    value = response.headers.get("Retry-After", "").strip()
    if value.isdecimal():
        return float(value)
    if date := email.utils.parsedate_tz(value):
        return max(0.0, email.utils.mktime_tz(date) - time.time())
    limit = parse_ratelimit_headers(response.headers)
    return limit.reset_in_seconds if limit and not limit.remaining else None
