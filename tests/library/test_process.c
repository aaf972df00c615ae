/* A connection among threads, signals and forks. */
#include "fixture.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define THREADS 6
#define ROUNDS 60

struct worker {
    pthread_t thread;
    gpud_connection *gpu;
    bool ok;
};

static void *work(void *argument) {
    struct worker *worker = argument;
    gpud_connection *gpu = worker->gpu;
    gpud_stream_options options = {sizeof options, GPUD_STREAM_NON_BLOCKING};
    gpud_stream stream = 0;
    worker->ok = gpud_stream_create(gpu, &options, &stream) == GPUD_OK;
    for (unsigned round = 0; worker->ok && round < ROUNDS; round++) {
        gpud_buffer pinned = 0;
        void *mapping = NULL;
        /* From a byte to many times what the ring or the socket holds. */
        worker->ok = round_trip(gpu, stream, ((size_t)1 << round % 22) + round) &&
                     gpud_host_alloc(gpu, 4, &pinned, &mapping) == GPUD_OK &&
                     gpud_fill_async(gpu, gpud_host(mapping), round, 32, 1, stream) == GPUD_OK &&
                     gpud_stream_wait(gpu, stream) == GPUD_OK && *(uint32_t *)mapping == round &&
                     gpud_free(gpu, pinned) == GPUD_OK;
    }
    return NULL;
}

static void threads_share_a_connection(void **state) {
    struct worker workers[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        workers[i].gpu = *state;
        assert_int_equal(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    }
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(workers[i].thread, NULL);
    for (size_t i = 0; i < THREADS; i++)
        assert_true(workers[i].ok);
}

static atomic_uint signals;

static void count_signal(int number) {
    (void)number;
    signals++;
}

static void signals_interrupt_nothing(void **state) {
    struct sigaction without_restart = {.sa_handler = count_signal};
    assert_int_equal(sigaction(SIGALRM, &without_restart, NULL), 0);
    signals = 0;
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 300}, {0, 300}}, NULL);
    bool ok = true;
    while (ok && signals < 500)
        ok = round_trip(*state, GPUD_DEFAULT_STREAM, 1000000);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    assert_true(ok);
}

/* The daemon stops reading a client that leaves its replies unread. */
static void a_sender_keeps_receiving(void **state) {
    gpud_connection *gpu = *state;
    enum {
        SLICES = 256,
        SLICE = 200000
    };
    static char data[SLICE], slices[SLICES][SLICE];
    fill_randomly(data, SLICE);
    gpud_buffer buffer = 0;
    assert_ok(gpud_alloc(gpu, SLICE, &buffer));
    for (size_t i = 0; i < SLICES; i++) {
        data[0] = (char)i;
        assert_ok(gpud_copy_async(gpu, gpud_at(buffer, 0), gpud_host(data), SLICE, 0));
        assert_ok(gpud_copy_async(gpu, gpud_host(slices[i]), gpud_at(buffer, 0), SLICE, 0));
    }
    assert_ok(gpud_stream_wait(gpu, GPUD_DEFAULT_STREAM));
    for (size_t i = 0; i < SLICES; i++) {
        data[0] = (char)i;
        assert_memory_equal(slices[i], data, SLICE);
    }
}

static unsigned count_sockets(void) {
    unsigned count = 0;
    struct stat status;
    for (int fd = 0; fd < 1024; fd++)
        count += fstat(fd, &status) == 0 && S_ISSOCK(status.st_mode);
    return count;
}

static bool child_behaves(gpud_connection *inherited, unsigned parents_sockets) {
    gpud_buffer buffer;
    gpud_connection *own = NULL;
    bool ok = count_sockets() == parents_sockets - 1 &&
              gpud_alloc(inherited, 1, &buffer) == GPUD_FORKED &&
              gpud_launch(inherited, 1, NULL, NULL, 0) == GPUD_FORKED &&
              gpud_stream_wait(inherited, GPUD_DEFAULT_STREAM) == GPUD_FORKED &&
              fixture_connect(&own) == GPUD_OK;
    /* The new connection may have the old one's descriptor and addresses. */
    gpud_disconnect(inherited);
    ok = ok && round_trip(own, GPUD_DEFAULT_STREAM, 100000);
    gpud_disconnect(own);
    return ok;
}

static void a_child_cannot_disturb_its_parent(void **state) {
    gpud_connection *gpu = *state;
    /* Large enough to start the threads that copy, which the child will lack. */
    static char data[2000000], received[sizeof data];
    fill_randomly(data, sizeof data);
    gpud_buffer buffer = 0;
    assert_ok(gpud_alloc(gpu, sizeof data, &buffer));
    assert_ok(gpud_write(gpu, buffer, 0, data, sizeof data));
    assert_ok(gpud_copy_async(gpu, gpud_host(received), gpud_at(buffer, 0), sizeof data, 0));

    unsigned sockets = count_sockets();
    pid_t child = fork();
    if (child == 0)
        _exit(!child_behaves(gpu, sockets));
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_ok(gpud_stream_wait(gpu, GPUD_DEFAULT_STREAM));
    assert_memory_equal(received, data, sizeof data);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONNECTED(a_child_cannot_disturb_its_parent),
        CONNECTED(threads_share_a_connection),
        CONNECTED(signals_interrupt_nothing),
        CONNECTED(a_sender_keeps_receiving),
    };
    return fixture_run(tests, sizeof tests / sizeof *tests);
}
