"""app-manifest.yml: what set-up registers, and what `doctor` expects to find."""

from ipaddress import ip_address
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import yaml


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
    return "" if is_local else f"{public_url}/webhook"
