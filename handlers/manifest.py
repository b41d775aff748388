"""app-manifest.yml: what set-up registers, and what `doctor` expects to find."""

import re
from ipaddress import ip_address
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import yaml

_PRIVATE_DOMAINS = ("localhost", "local", "localdomain", "internal", "lan", "home", "corp", "arpa")


def manifest() -> dict[str, Any]:
    """A wheel carries the file beside this one, and a checkout has it at its root."""
    in_wheel = Path(__file__).with_name("app-manifest.yml")
    path = in_wheel if in_wheel.exists() else in_wheel.parents[1] / in_wheel.name
    return dict(yaml.safe_load(path.read_bytes()))


def hook_url(public_url: str) -> str:
    """Where GitHub should deliver. Empty with no address, or one that means "this machine"."""
    host = urlsplit(public_url).hostname or "localhost"
    try:
        is_local = ip_address(host).is_loopback or ip_address(host).is_unspecified
    except ValueError:
        is_local = host.rpartition(".")[2] == "localhost"
    return "" if is_local else f"{home_url(public_url)}/webhook"


def home_url(public_url: str) -> str:
    """The server's own address, though the setting may hold the webhook's."""
    return re.sub(r"(?<!/)/webhooks?$", "", public_url, flags=re.IGNORECASE)


def address_warnings(public_url: str) -> list[str]:
    """What is doubtful about CHRONOS_PUBLIC_URL."""
    warnings, host = [], urlsplit(public_url).hostname or ""
    if home_url(public_url) != public_url:
        warnings.append(
            "`CHRONOS_PUBLIC_URL` should not end in `/webhook`, which Chronos adds by itself. "
            f"It is read as `{home_url(public_url)}`."
        )
    if path := urlsplit(home_url(public_url)).path:
        warnings.append(
            f"`CHRONOS_PUBLIC_URL` has the path `{path}`. The pages work only at the root of a "
            "host, and webhooks only if a proxy removes that path."
        )
    if public_url and _is_private(host):
        warnings.append(
            f"`CHRONOS_PUBLIC_URL` names `{host}`, a private address. Unless GitHub runs in the "
            "same network, no webhook will arrive. Unset it, and Chronos polls more often."
        )
    return warnings


def _is_private(host: str) -> bool:
    try:
        return not ip_address(host).is_global
    except ValueError:
        return "." not in host or host.rpartition(".")[2] in _PRIVATE_DOMAINS
