/* A snapshot's steps: what was saved comes back, and damaged data ends in an error. */
#include "tests/fuzz/fuzz.h"

#include "daemon/ipc/internal.h"
#include "daemon/ipc/snapshot.h"

#include <string.h>
#include <unistd.h>

#define OBJECT_COUNT 4

struct trial {
    struct choices steps;
    wire_bytes damage; /* replaces the data's start, unless it is empty */
    int socket;
    char objects[OBJECT_COUNT];
};

static void check(const struct trial *trial, bool holds) {
    REQUIRE(holds || trial->damage.size > 0);
}

static void step_object(struct snapshot *snapshot, struct trial *trial, char *expected) {
    char *object = snapshot->is_restoring ? NULL : expected;
    if (snapshot_ref(snapshot, &object) && snapshot->is_restoring)
        object = snapshot_add(snapshot, expected, NULL);
    check(trial, object == expected);
}

static void step(struct snapshot *snapshot, struct trial *trial, struct choices *choices) {
    uint64_t number = choose(choices, 1 << 16);
    char text[16], name[sizeof text] = "";
    snprintf(text, sizeof text, "%u", (unsigned)number);
    wire_container record = {text, "", text};
    if (!snapshot->is_restoring)
        memcpy(name, text, sizeof name);
    switch (choose(choices, 4)) {
    case 0:
        check(trial, snapshot_number(snapshot, snapshot->is_restoring ? 0 : number) == number);
        break;
    case 1:
        snapshot_name(snapshot, name, sizeof name);
        check(trial, strcmp(name, text) == 0);
        break;
    case 2:
        record.cgroup = name;
        snapshot_wire(snapshot, wire_container_type(), &record);
        check(trial, strcmp(record.cgroup, text) == 0);
        break;
    default:
        step_object(snapshot, trial, &trial->objects[number % OBJECT_COUNT]);
    }
}

static void save(struct snapshot *snapshot) {
    struct trial *trial = snapshot->owner;
    for (struct choices choices = trial->steps; choices.size > 0;)
        step(snapshot, trial, &choices);
    size_t size = MIN(trial->damage.size, bytes_size(&snapshot->data));
    if (size > 0)
        memcpy(bytes_data(&snapshot->data), trial->damage.data, size);
    int sender;
    trial->socket = snapshot_send(snapshot, &sender);
    close(sender);
}

static void restore(struct snapshot *snapshot) {
    struct trial *trial = snapshot->owner;
    REQUIRE(snapshot_receive(snapshot, trial->socket, false));
    for (struct choices choices = trial->steps; choices.size > 0;)
        step(snapshot, trial, &choices);
    snapshot_finish(snapshot);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    for (int is_damaged = 0; is_damaged < 2; is_damaged++) {
        SCOPED_ERROR(error);
        struct trial trial = {{data, size / 2}, {data + size / 2, is_damaged ? size / 2 : 0}};
        REQUIRE(snapshot_try(save, &trial, &error));
        check(&trial, snapshot_try(restore, &trial, &error));
        close(trial.socket);
    }
    return 0;
}
