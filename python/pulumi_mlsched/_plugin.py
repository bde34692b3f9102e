"""Gives Pulumi the plugin, just before the program first needs it."""

import functools

from pulumi.runtime import settings
from pulumi.runtime.mocks import MockMonitor

from . import _program

# A stack's state keeps this address. Pulumi cannot download from it, so it never looks for the plugin on the internet,
# and it shows the address when the plugin is missing. Without the slash, `pulumi import` cannot print code.
_ADDRESS = "/run-mlsched-pulumi-install"


@functools.cache
def _install() -> None:
    _program.run("pulumi", "install")


def download_url() -> str:
    """The generated SDK calls this for each resource and each function, before it sends them to the engine."""
    monitor: object = settings.get_monitor()
    if monitor is not None and not isinstance(monitor, MockMonitor):
        _install()
    return _ADDRESS
