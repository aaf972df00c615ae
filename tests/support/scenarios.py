"""Short uses of the daemon that check their results, and between them call every method.

A scenario gets a client that has loaded the kernels, and a function that connects another.
"""

import contextlib
import fcntl
import os
import random
import socket
import struct

from daemon import RpcError, wait_until
from daemon_case import advanced, upload
from ring import Ring
from tenancy_case import Words, check_a_launch, code, launch

COUNT = 100
SIZE = 4 * COUNT
SOURCE = "__global__ void answer(int *place) { *place = 42; }"


def memory(client, connect):
    data = random.randbytes(SIZE)
    buffer, words = upload(client, data), Words(client, COUNT)
    client.notify("copy", 0, words.buffer, buffer, SIZE)
    client.notify("fill", 0, buffer, 9, 4)
    assert client.call("read", 0, buffer, SIZE) == b"\x09" * 4 + data[4:]
    assert [words[i] for i in range(COUNT)] == list(struct.unpack(f"{COUNT}I", data))
    assert client.call("buffer_info", buffer)["size"] == SIZE
    assert client.call("buffer_address", [buffer, 4]) == client.call("buffer_address", buffer) + 4
    client.call("free", buffer)
    client.call("free", words.buffer)
    assert client.call("read", 0, client.create("alloc", SIZE), SIZE) == bytes(SIZE)


def addresses(client, connect):
    buffer, data = client.new_id(), random.randbytes(SIZE)
    assert client.call("alloc_address", buffer, SIZE) == client.call("buffer_address", buffer)
    client.call("import_socket")
    with open(os.memfd_create("test", os.MFD_ALLOW_SEALING), "wb", buffering=0) as file, \
            socket.socket(fileno=client.descriptors.pop()) as passage:
        file.write(data)
        fcntl.fcntl(file, fcntl.F_ADD_SEALS, fcntl.F_SEAL_SHRINK)
        socket.send_fds(passage, [b"x"], [file.fileno()])
        assert client.call("read", 0, client.create("import", SIZE), SIZE) == data


def streams(client, connect):
    data = random.randbytes(SIZE)
    buffer = upload(client, data)
    first, second = client.create("stream_create"), client.create("stream_create")
    start, stop = client.create("event_create"), client.create("event_create")
    client.call("event_record", first, start)
    launch(client, "advance", [buffer, 0], COUNT, 1, stream=first, threads=COUNT, stop=stop)
    client.call("stream_wait_event", second, stop)
    launch(client, "advance", [buffer, 0], COUNT, 2, stream=second, threads=COUNT)
    client.call("streams_wait", [first, second], timeout_us=10**9)
    client.call("event_wait", stop)
    assert client.call("event_elapsed", start, stop) >= 0
    client.call("stream_hold", first, client.create("alloc", 8, host=True), 0)
    client.call("event_destroy", start)
    client.call("stream_destroy", first)
    client.call("wait_all")
    assert client.call("read", second, buffer, SIZE) == advanced(advanced(data, 1), 2)


def runs(client, connect):
    data, advance = random.randbytes(SIZE), client.kernels["advance"]
    assert client.call("run", 0, advance, [{"data": data, "out": True}, COUNT, 7],
                       threads=COUNT) == {"arrays": [advanced(data, 7)]}
    launch(client, "say", 5)
    client.call("stream_wait", 0)
    text = b"".join(params[0] for _, params in client.notifications)
    assert text == b"<5>\n" or b"output is missing" in text, text


def graphs(client, connect):
    data = random.randbytes(SIZE)
    buffer, stream = upload(client, data), client.create("stream_create")
    client.call("stream_wait", 0)
    client.call("capture_begin", stream)
    launch(client, "advance", [buffer, 0], COUNT, 1, stream=stream, threads=COUNT)
    graph = client.create("capture_end", stream)
    instance = client.create("graph_instantiate", graph)
    client.call("graph_update", instance, 0, [[buffer, 0], COUNT, 2])
    assert client.call("graph_info", instance) == {"nodes": ["kernel 'advance'"]}
    client.notify("graph_launch", 0, graph)
    client.notify("graph_launch", 0, instance)
    client.notify("graph_launch", 0, graph, args=[[[buffer, 0], COUNT, 3]])
    client.call("graph_destroy", graph)
    assert client.call("read", 0, buffer, SIZE) == advanced(advanced(advanced(data, 1), 2), 3)


def sharing(client, connect):
    data, other = random.randbytes(SIZE), connect(check=True)
    buffer, event = client.create("alloc", SIZE), client.create("event_create")
    client.call("publish", buffer, "data", label="words", persistent=True)
    client.call("publish", event, "ready")
    opened = other.create("buffer_open", "data")
    other.call("stream_wait_event", 0, other.create("event_open", "ready"), value=1)
    client.call("write", 0, buffer, data)
    client.call("event_record", 0, event)
    client.call("stream_wait", 0)
    assert other.call("read", 0, opened, SIZE) == data
    listed = connect(control=True).call("shares")["shares"]
    assert {share["name"] for share in listed} <= {"data", "ready"}
    client.call("unpublish", "data")
    for share in listed:
        if share["name"] == "ready":
            connect(control=True).call("remove_share", share["id"])


def fast_path(client, connect):
    other = connect()
    assert other.call("map_fences") > 0
    other.call("fence", 0, 0)
    with Ring(other) as ring:
        ring.write(b"\x94\x00\x01\xabdevice_info\x90")
        wait_until(lambda: ring.words[ring.replies // 4] or has_ended(other), "an answer comes")


def has_ended(client):
    client.socket.settimeout(0)
    try:
        return not client.receive()
    except BlockingIOError:
        return False


def code_file(client, content):
    file = client.create("code_file", len(content))
    with open(client.descriptors.pop(), "wb") as stream:
        stream.write(content)
        stream.flush()
        fcntl.fcntl(stream, fcntl.F_ADD_SEALS, fcntl.F_SEAL_WRITE)
    return file


def code_files(client, connect):
    assert client.call("choose_code", ["gfx900", "cpu"]) == 1
    module = client.create("load_file", code_file(client, code()), by_symbol=True)
    assert "advance" in client.call("symbols", module)["symbols"]
    data = random.randbytes(SIZE)
    assert client.call("run", 0, client.create("kernel", module, "advance"),
                       [{"data": data, "out": True}, struct.pack("I", COUNT), struct.pack("I", 7)],
                       threads=COUNT) == {"arrays": [advanced(data, 7)]}
    client.call("unload", module)


def modules(client, connect):
    module = client.create("load", code())
    kernel = client.create("kernel", module, "advance")
    assert client.call("kernel_info", kernel)["signature"]["name"] == "advance"
    assert client.call("occupancy", kernel, 64) > 0
    variable = client.create("global", module, "variable")
    assert client.call("read", 0, variable, 4) == struct.pack("I", 7)
    client.kernels["advance"] = kernel
    check_a_launch(client)
    client.call("unload", module)


def compiling(client, connect):
    kernel = client.create("kernel", client.create("compile", SOURCE), "")
    assert client.call("run", 0, kernel, [{"size": 4, "out": True}], threads=1) == {
        "arrays": [struct.pack("i", 42)]}


def building(client, connect):
    assert connect(control=True).call("build_code", "cpu", SOURCE)["code"].startswith(b"\x7fELF")


def administration(client, connect):
    victim, control = connect(name="victim"), connect(control=True)
    victim.call("goodbye")
    assert victim.call("device_info")["id"] == control.call("devices")["devices"][0]["id"]
    victim.call("set_pid", 1)
    assert victim.call("api_info") == control.call("api_info")
    listed = control.call("clients")["clients"]
    assert len(listed) == 2 and listed[1]["name"] == "victim"
    control.call("evict", listed[1]["id"])
    victim.read_to_end()
    assert connect(isolate=True).welcome["pid"] != client.welcome["pid"]


def operating(client, connect):
    control = connect(control=True)
    assert control.call("status")["clients"] == 1
    assert control.call("device_nodes")["nodes"] == []
    assert "gpud_user_clients{" in control.call("metrics")
    control.call("hold")
    try:
        control.call("drain")
        assert control.call("status")["devices"][0]["drained"]
    finally:
        # Twice, as the allocation that fails may be one of these.
        with contextlib.suppress(RpcError, EOFError, ConnectionError):
            control.call("resume")
        connect(control=True).call("resume")


def caching(client, connect):
    control = connect(control=True)
    client.create("load", code())
    assert {entry["kind"] for entry in control.call("cache_list")["entries"]} == {"code"}
    control.call("cache_clear", all_users=True)
    assert control.call("cache_list")["entries"] == []


def convolving(client, connect):
    def row(length):
        return {"type": "f32", "lengths": [1, 1, 1, length]}

    problem = {"convolution": {"dimensions": 2}, "input": row(3), "weights": row(2),
               "output": row(2)}
    for no_cache in (True, False):
        assert len(client.call("convolution_find", problem, 0, no_cache=no_cache)["algorithms"]) > 1
    data = upload(client, struct.pack("3f", 1, 2, 3))
    sums, most = client.create("alloc", 8), client.create("alloc", 4)
    plan = client.create("convolution_plan", problem, algorithm="gpud-tiled")
    pooling = client.create("pooling_plan", {"mode": "max", "window": [1, 2]}, row(2), row(1))
    assert client.call("plan_info", plan)["algorithm"] == "gpud-tiled"
    client.notify("convolution_forward", 0, plan, data, data, sums)
    client.notify("pooling_forward", 0, pooling, sums, most)
    client.call("plan_destroy", plan)
    assert client.call("read", 0, most, 4) == struct.pack("f", 8)
    product = client.create("matmul_plan", *({"type": "f32", "lengths": lengths}
                                             for lengths in ([1, 3], [3, 1], [1, 1])))
    client.notify("matmul_forward", 0, product, data, data, most)
    assert client.call("read", 0, most, 4) == struct.pack("f", 14)


def lending(client, connect):
    data = random.randbytes(SIZE)
    buffer = client.create("alloc", SIZE)
    client.call("write", 0, buffer, data)
    client.call("publish", buffer, "fixed", read_only=True)
    assert client.call("buffer_export", buffer)["size"] == SIZE
    other = connect(context="other")
    assert other.call("read", 0, other.create("buffer_open", "fixed"), SIZE) == data


def replacing(client, connect):
    data = random.randbytes(SIZE)
    buffer = client.create("alloc", SIZE)
    client.call("allow_recovery")
    client.call("write", 0, buffer, data)
    control = connect(control=True)
    control.call("restart", contexts=True)
    wait_until(lambda: not control.call("status").get("restarting"), "it is replaced")
    assert client.call("recover")["dropped"] == 0
    assert client.call("read", 0, buffer, SIZE) == data


def profiling(client, connect):
    control = connect(control=True)
    profile = control.call("profile_start", running=True)["id"]
    control.call("clients")
    data = random.randbytes(SIZE)
    assert client.call("read", 0, upload(client, data), SIZE) == data
    client.close()
    wait_until(lambda: not control.call("clients")["clients"], "it has gone")
    assert control.call("profile_read", profile, end=True)["clients"] == 0


def fault(client, connect):
    client.call("launch", 0, client.kernels["store"], [None], grid=1, block=1)
    client.call("stream_wait", 0)
    raise AssertionError("a wait reported success for a kernel that has crashed")


SCENARIOS = (memory, addresses, streams, runs, graphs, sharing, fast_path, modules, code_files,
             compiling, building, administration, operating, caching, convolving, lending,
             replacing, profiling, fault)
