"""`local_only: true`: which judges may see the data."""

import ipaddress
from collections.abc import Iterable, Mapping
from urllib.parse import urlsplit

from voirdire.errors import InputError
from voirdire.settings.judge import Judge

# Servers print 0.0.0.0 as their address, and a call to it stays on this machine.
_PRIVATE = ("0.0.0.0/32", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7")


def is_loopback(host: str) -> bool:
    return host == "localhost" or _within(host, ("127.0.0.0/8", "::1/128"))


def is_inside(host: str, allowed: Iterable[str]) -> bool:
    """Names are not looked up: what one resolves to can change between check and call."""
    named = host.lower() in (name.lower() for name in allowed)
    return named or is_loopback(host) or _within(host, _PRIVATE)


def _within(host: str, networks: Iterable[str]) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return False
    return any(address in ipaddress.ip_network(network) for network in networks)


def is_vendors(judge: Judge) -> bool:
    """Ollama forwards the models that it tags `cloud` to its maker's servers."""
    return judge.hosted or judge.model.endswith((":cloud", "-cloud"))


def hosts_outside(judge: Judge, allowed: Iterable[str] = ()) -> list[str]:
    hosts = (urlsplit(url).hostname or "" for url in judge.addresses())
    return [host for host in hosts if not is_inside(host, allowed)]


def refuse_outside_judges(judges: Mapping[str, Judge], allowed: list[str]) -> None:
    problems = []
    for name, judge in judges.items():
        if is_vendors(judge):
            problems.append(f"the judge {name!r} is hosted by a vendor")
            continue
        for host in hosts_outside(judge, allowed):
            where = "neither a loopback nor a private address, nor in allow_hosts"
            problems.append(f"the judge {name!r} is at {host}, which is {where}")
    if problems:
        raise InputError(f"local_only is set, but {'; '.join(problems)}. Nothing was sent.")
