"""Starts Neutron without a race that stalls its connection to OVN for good.

ovsdbapp 2.11 queues a transaction, and then writes one byte to a pipe to wake the thread that commits it.
Under eventlet 0.39 that write first yields, and fails with "Second simultaneous write" if another request
is about to write too. The transaction stays queued and its byte is lost. From then on, each transaction of
that worker waits for the next one's byte, so requests take minutes.
"""

from eventlet import patcher
from neutron.cmd.eventlet.server import main
from ovsdbapp.backend.ovs_idl.linux.connection_utils import WaitQueue

__all__ = ["main"]

unpatched_os = patcher.original("os")


def wake_without_yielding(queue: WaitQueue) -> None:
    """The queue holds one transaction, so the pipe is never full and this write cannot block."""
    unpatched_os.write(queue.alertout.fileno(), b"X")


WaitQueue.alert_notify = wake_without_yielding
