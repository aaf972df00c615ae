"""Calls that have a timeout, or must not block, return while the daemon's processes are stopped."""

import contextlib
import ctypes as c
import os
import pathlib
import select
import signal
import socket
import tempfile
import threading
import unittest
import unittest.mock

from binding import NO_RING, U64, Ref, array, call, connect, create, failing, lib, options, struct
from daemon import PATIENCE, Daemon, Status, wait_until

POLL = NON_BLOCKING = 1
SILENT = "does not answer"
WaitOptions = struct(struct_size=c.c_size_t, flags=U64, timeout_microseconds=U64, value=U64)
StreamOptions = struct(struct_size=c.c_size_t, flags=U64)
Callback = c.CFUNCTYPE(None, c.c_int, c.c_void_p)
BRIEFLY = options(WaitOptions, timeout_microseconds=1000)


def is_stopped(pid):
    return "\nState:\tT" in pathlib.Path(f"/proc/{pid}/status").read_text()


@contextlib.contextmanager
def stopped(pid):
    """Fails if the body has ended only because the process was let go."""
    os.kill(pid, signal.SIGSTOP)
    rescue = threading.Timer(PATIENCE, os.kill, (pid, signal.SIGCONT))
    rescue.start()
    try:
        wait_until(lambda: is_stopped(pid), "the process has stopped")
        yield
        assert is_stopped(pid), "a call has waited for the stopped process"
    finally:
        rescue.cancel()
        os.kill(pid, signal.SIGCONT)


def new_stream(gpu):
    return create("stream_create", gpu, options(StreamOptions, flags=NON_BLOCKING))


def read(gpu, buffer, size):
    memory = c.create_string_buffer(size)
    call("read", gpu, memory, buffer, 0, size)
    return memory.raw


def dispatch_until(gpu, condition):
    fd = c.c_int()
    call("poll_fd", gpu, c.byref(fd))
    while not condition():
        assert select.select([fd.value], [], [], PATIENCE)[0], "the descriptor is not readable"
        call("dispatch", gpu)


class OverRing(unittest.TestCase):
    flags = 0

    @classmethod
    def setUpClass(cls):
        cls.daemon = Daemon().__enter__()
        cls.addClassCleanup(cls.daemon.__exit__, None)

    def setUp(self):
        self.gpu = self.enter(connect(self.daemon.socket, self.flags))
        with self.daemon.connect() as client:
            self.context = client.welcome["pid"]
        self.statuses = []
        self.callback = Callback(lambda status, _: self.statuses.append(status))

    def enter(self, manager):
        stack = contextlib.ExitStack()
        self.addCleanup(stack.close)
        return stack.enter_context(manager)

    def check_every_wait_returns(self, event):
        gpu, streams = self.gpu, array(U64, [0])
        polling = options(WaitOptions, flags=POLL)
        for status, name, *arguments in [
                (Status.TIMED_OUT, "stream_wait_for", 0, 1000),
                (Status.TIMED_OUT, "stream_wait_for", 0, 0),
                (Status.TIMED_OUT, "streams_wait", streams, 1, BRIEFLY, None),
                (Status.TIMED_OUT, "wait_all", BRIEFLY),
                (Status.TIMED_OUT, "event_wait", event, BRIEFLY),
                (Status.NOT_READY, "stream_query", 0),
                (Status.NOT_READY, "event_query", event),
                (Status.NOT_READY, "streams_wait", streams, 1, polling, None),
                (Status.NOT_READY, "wait_all", polling),
                (Status.NOT_READY, "event_wait", event, polling)]:
            with failing(status, SILENT):
                call(name, gpu, *arguments)
        call("stream_notify", gpu, 0, self.callback, None)
        call("event_notify", gpu, event, 0, self.callback, None)
        call("dispatch", gpu)
        output = c.c_void_p()
        call("output_take", gpu, c.byref(output))
        lib.gpud_info_free(output)

    def test_waits_return_beside_a_blocked_sender_and_a_sleeper(self):
        gpu, size, count = self.gpu, 100_000, 40
        data = os.urandom(size * count)
        source = c.create_string_buffer(data)
        buffer, event = create("alloc", gpu, len(data)), create("event_create", gpu, None)
        sent = []

        def upload():
            for at in range(0, len(data), size):
                call("copy_async", gpu, Ref(buffer, at), Ref(0, c.addressof(source) + at), size, 0)
                sent.append(at)

        threads = [threading.Thread(target=call, args=("wait_all", gpu, None)),
                   threading.Thread(target=upload)]
        with stopped(self.context):
            for thread in threads:
                thread.start()
            self.check_every_wait_returns(event)
            self.assertLess(len(sent), count)
        for thread in threads:
            thread.join()
        dispatch_until(gpu, lambda: len(self.statuses) == 2)
        self.assertEqual(self.statuses, [0, 0])
        self.assertTrue(read(gpu, buffer, len(data)) == data)

    def test_an_event_loop_sends_what_has_found_no_room(self):
        gpu, count = self.gpu, 20_000
        event = create("event_create", gpu, None)
        with stopped(self.context):
            for _ in range(count):
                call("event_notify", gpu, event, 0, self.callback, None)
            self.check_every_wait_returns(event)
        dispatch_until(gpu, lambda: len(self.statuses) == count + 2)
        self.assertEqual(set(self.statuses), {0})
        call("wait_all", gpu, None)

    def test_a_call_follows_what_has_found_no_room(self):
        gpu, count = self.gpu, 20_000
        with stopped(self.context):
            for _ in range(count):
                call("stream_notify", gpu, 0, self.callback, None)
        call("stream_wait_for", gpu, 0, PATIENCE * 1_000_000)
        with stopped(self.context):
            for _ in range(count):
                call("stream_notify", gpu, 0, self.callback, None)
        call("wait_all", gpu, None)
        call("dispatch", gpu)
        self.assertEqual(self.statuses, [0] * 2 * count)

    def test_the_error_of_a_wait_that_timed_out_is_returned_once(self):
        gpu = self.gpu
        buffer, other = create("alloc", gpu, 4), new_stream(gpu)

        def notify():
            self.statuses.clear()
            call("stream_notify", gpu, 0, self.callback, None)
            dispatch_until(gpu, lambda: self.statuses)
            return self.statuses[0]

        def status_of(name, *arguments):
            return lambda: getattr(lib, "gpud_" + name)(gpu, *arguments)

        memory = c.create_string_buffer(4)
        on_stream, on_all = ("stream_wait_for", 0, 1000), ("wait_all", BRIEFLY)
        wait = status_of("stream_wait", U64(0))
        for first, second in [
                (on_stream, wait), (on_all, wait), (on_stream, notify),
                (on_stream, status_of("wait_all", None)),
                (on_stream, status_of("stream_wait_for", U64(0), U64(PATIENCE * 1_000_000))),
                (on_stream, status_of("read", memory, U64(buffer), U64(0), U64(4))),
                (("streams_wait", array(U64, [other, 0]), 2, BRIEFLY, None), wait)]:
            with stopped(self.context):
                call("fill_async", gpu, Ref(buffer, 0), 0, 8, 5, 0)
                with failing(Status.TIMED_OUT, SILENT):
                    call(first[0], gpu, *first[1:])
            self.assertEqual([second(), second()], [Status.OUT_OF_RANGE, 0], first[0])

    def test_such_an_error_stays_with_its_stream(self):
        gpu = self.gpu
        buffer, failed, other = create("alloc", gpu, 4), new_stream(gpu), new_stream(gpu)
        with stopped(self.context):
            call("fill_async", gpu, Ref(buffer, 0), 0, 8, 5, failed)
            with failing(Status.TIMED_OUT, SILENT):
                call("stream_wait_for", gpu, failed, 1000)
        call("stream_wait", gpu, other)
        with failing(Status.OUT_OF_RANGE):
            call("stream_wait", gpu, failed)
        call("wait_all", gpu, None)

    def test_a_connect_times_out(self):
        old, devices = self.gpu.value, c.c_void_p()
        environment = {"GPUD_CONNECT_TIMEOUT": "1", "GPUD_SOCKET": self.daemon.socket}
        with unittest.mock.patch.dict(os.environ, environment):
            with stopped(self.context), failing(Status.TIMED_OUT, "stopped"):
                call("reconnect", c.byref(self.gpu))
            with stopped(self.daemon.process.pid), failing(Status.TIMED_OUT, "stopped"):
                if self.flags:
                    call("device_list", None, c.byref(devices))
                else:
                    call("connect", None, c.byref(c.c_void_p()))
        self.assertEqual(self.gpu.value, old)
        call("wait_all", self.gpu, None)
        call("reconnect", c.byref(self.gpu))
        call("wait_all", self.gpu, None)


class OverSocket(OverRing):
    flags = NO_RING


class Limit(unittest.TestCase):
    def test_it_covers_a_full_backlog(self):
        with tempfile.TemporaryDirectory() as directory, \
                socket.create_server(f"{directory}/s", family=socket.AF_UNIX, backlog=0), \
                socket.socket(socket.AF_UNIX) as earlier, \
                unittest.mock.patch.dict(os.environ, GPUD_CONNECT_TIMEOUT="1"):
            earlier.connect(f"{directory}/s")
            with failing(Status.TIMED_OUT, "GPUD_CONNECT_TIMEOUT"), connect(f"{directory}/s"):
                pass

    def test_it_ends_with_the_connect(self):
        with Daemon() as daemon, daemon.connect(), \
                unittest.mock.patch.dict(os.environ, GPUD_CONNECT_TIMEOUT="4"), \
                connect(daemon.socket) as gpu:
            event = create("event_create", gpu, None)
            call("publish", gpu, event, b"never", None)
            with failing(Status.TIMED_OUT):
                call("event_wait", gpu, event,
                     options(WaitOptions, timeout_microseconds=4_100_000, value=1))
            call("wait_all", gpu, None)

    def test_the_supervisor_times_out_sooner_on_a_context_that_has_started(self):
        with Daemon() as daemon, daemon.connect() as client:
            with stopped(client.welcome["pid"]), \
                    failing(Status.TIMED_OUT, "context 'default'"), connect(daemon.socket):
                pass
            with connect(daemon.socket) as gpu:
                call("wait_all", gpu, None)

    def test_a_bad_one_is_refused(self):
        with tempfile.TemporaryDirectory() as directory:
            for text in "0", "-1", "1.5", "soon", "9" * 30:
                with unittest.mock.patch.dict(os.environ, GPUD_CONNECT_TIMEOUT=text), \
                        failing(Status.INVALID_ARGUMENT, "whole number"), connect(f"{directory}/s"):
                    pass


if __name__ == "__main__":
    unittest.main()
