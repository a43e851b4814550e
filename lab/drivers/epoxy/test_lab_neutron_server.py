"""Run by `lab test`, since it needs the lab's packages."""

import unittest

import eventlet
import lab_neutron_server  # noqa: F401
from ovsdbapp.backend.ovs_idl.connection import TransactionQueue


class TransactionQueueTest(unittest.TestCase):
    def test_two_requests_in_one_turn_of_the_event_loop_both_wake_the_connection(self) -> None:
        queue = TransactionQueue(1)

        threads = [
            eventlet.spawn(queue.put, "first"),
            eventlet.spawn(queue.get_nowait),
            eventlet.spawn(queue.put, "second"),
        ]
        results = [thread.wait() for thread in threads]

        self.assertEqual(results, [None, "first", None])
        self.assertEqual(queue.get_nowait(), "second")
