"""Published buffers and events, and the processes that they keep alive."""

import os
import random
import signal
import time
import unittest

from daemon import Daemon, Status, wait_until
from daemon_case import Case, SharedDaemonCase, is_running, upload


def names(control):
    return [share["name"] for share in control.call("shares")["shares"]]


class Shares(SharedDaemonCase):
    def test_work_behind_a_hold_is_cancelled_when_its_client_leaves(self):
        publisher = self.connect()
        event = publisher.create("event_create")
        publisher.call("publish", event, "held")
        opened = self.client.create("event_open", "held")
        publisher.call("stream_hold", 0, publisher.create("alloc", 8, host=True), 1)
        publisher.call("event_record", 0, event)
        publisher.call("goodbye")
        publisher.close()
        with self.assert_fails(Status.CANCELLED, "without releasing its stream"):
            self.client.call("event_wait", opened, value=1)

    def test_a_parked_wait_for_a_count_ends_with_its_record_or_its_publisher(self):
        publisher = self.connect()
        event = publisher.create("event_create")
        publisher.call("publish", event, "count")
        opened = self.client.create("event_open", "count")
        first, second = (self.client.request("event_wait", opened, value=n) for n in (1, 2))
        self.assert_usable(self.client)
        publisher.notify("event_record", 0, event)
        self.client.result(first)
        publisher.close()
        with self.assert_fails(Status.CANCELLED, "publisher"):
            self.client.result(second)

    def test_a_client_that_leaves_while_it_waits_harms_nothing(self):
        event = self.client.create("event_create")
        self.client.call("publish", event, "abandoned")
        with self.daemon.connect() as impatient:
            opened = impatient.create("event_open", "abandoned")
            impatient.request("event_wait", opened, value=1)
            impatient.call("stream_wait_event", 0, opened, value=1)
        self.assert_usable(self.client)
        self.client.notify("event_record", 0, event)
        self.client.call("event_wait", event, value=1)

    def test_a_published_host_buffer_shows_nothing_else_of_its_publisher(self):
        secret, shared = (self.client.create("alloc", 100, host=True) for _ in range(2))
        data = random.randbytes(100)
        self.client.notify("write", 0, secret, b"secret" * 10)
        self.client.notify("write", 0, shared, data)
        self.client.call("stream_wait", 0)
        self.client.call("publish", shared, "pinned")
        other = self.connect()
        place = other.call("map", other.create("buffer_open", "pinned"))
        content = os.pread(other.descriptors[0], os.fstat(other.descriptors[0]).st_size, 0)
        self.assertEqual(content[place["offset"]:][:place["size"]], data)
        self.assertNotIn(b"secret", content)

    def test_names_end_with_their_context(self):
        control = self.connect(control=True)
        owner = self.connect(context="doomed")
        owner.call("publish", owner.create("alloc", 1), "lost")
        wait_until(lambda: "lost" in names(control), "the name is listed")
        os.kill(owner.welcome["pid"], signal.SIGKILL)
        wait_until(lambda: "lost" not in names(control), "the name is gone")
        with self.assert_fails(Status.NOT_FOUND, "lost"):
            self.connect(context="doomed").create("buffer_open", "lost")


class Persistence(Case):
    def test_a_persistent_buffer_keeps_an_idle_daemon_until_it_is_removed(self):
        data = random.randbytes(1000)
        with Daemon("--idle-exit", "2") as daemon:
            with daemon.connect() as client:
                client.call("publish", upload(client, data), "kept", persistent=True)
                client.call("stream_wait", 0)
                context = client.welcome["pid"]
            time.sleep(3)
            self.assertTrue(is_running(context))
            with daemon.connect() as client:
                opened = client.create("buffer_open", "kept")
                self.assertEqual(client.call("read", 0, opened, len(data)), data)
                client.call("unpublish", "kept")
            self.assertEqual(daemon.wait(), 0)

    def test_a_name_that_is_not_persistent_keeps_nothing(self):
        with Daemon("--idle-exit", "2") as daemon:
            with daemon.connect() as client:
                client.call("publish", client.create("alloc", 1), "passing")
            self.assertEqual(daemon.wait(), 0)


if __name__ == "__main__":
    unittest.main()
