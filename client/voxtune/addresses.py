"""What a HOST:PORT says about where it leads. This needs no gRPC."""

import ipaddress


def is_loopback(address: str) -> bool:
    host = address.rpartition(":")[0].strip("[]")
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
