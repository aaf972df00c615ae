#include "client/lib/transport/channel.h"

#include "client/lib/transport/tree.h"

#include <sys/mman.h>
#include <sys/socket.h>

/* A socket is made and closed under this lock, so that no child keeps one open unnoticed. */
static pthread_mutex_t process_lock = PTHREAD_MUTEX_INITIALIZER;
static struct list process_channels = LIST_INITIALIZER(process_channels);
static bool watching_forks;

static void lock_process(void) {
    pthread_mutex_lock(&process_lock);
}

static void unlock_process(void) {
    pthread_mutex_unlock(&process_lock);
}

static bool is_held(pthread_mutex_t *lock) {
    return pthread_mutex_trylock(lock) != 0 || pthread_mutex_unlock(lock) != 0;
}

/* The daemon learns of the parent's death only if no child holds its socket. */
static void disown_channels(void) {
    struct channel *channel;
    while ((channel = list_pop(&process_channels, struct channel, in_process))) {
        fd_close(&channel->socket);
        poller_close(&channel->poller);
        channel->forked = true;
        channel->torn = is_held(&channel->send_lock) || is_held(&channel->state_lock);
    }
    unlock_process();
}

static void watch_forks(void) {
    watching_forks = pthread_atfork(lock_process, unlock_process, disown_channels) == 0;
}

bool channel_open(struct channel *channel, struct error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    *channel = (struct channel){
        .send_lock = PTHREAD_MUTEX_INITIALIZER,
        .state_lock = PTHREAD_MUTEX_INITIALIZER,
        .attachment = -1,
        .poller = POLLER_CLOSED,
    };
    list_init(&channel->calls);
    list_init(&channel->sleepers);

    lock_process();
    list_append(&process_channels, &channel->in_process);
    channel->socket = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool ok = channel->socket >= 0 || fail_errno(error, "cannot create a socket");
    unlock_process();
    return ok && (watching_forks || fail_no_memory(error));
}

void channel_close(struct channel *channel) {
    if (!channel->forked) {
        lock_process();
        list_remove(&channel->in_process);
        poller_close(&channel->poller);
        fd_close(&channel->socket);
        unlock_process();
        if (channel->rings)
            munmap(channel->rings, sizeof *channel->rings);
    }
    if (channel->torn)
        return;
    tree_forget(&channel->calls_by_id);
    bytes_clear(&channel->output);
    bytes_clear(&channel->unsent);
    frame_reader_clear(&channel->from_socket);
    frame_reader_clear(&channel->from_ring);
    fd_queue_clear(&channel->descriptors);
    printf_buffer_clear(&channel->printf_buffer);
    error_clear(&channel->failure);
    error_clear(&channel->interruption);
}

void *channel_map(int descriptor, size_t size, int protection, struct error *error) {
    void *memory = mmap(NULL, size, protection, MAP_SHARED, descriptor, 0);
    if (memory == MAP_FAILED) {
        error_set_errno(error, "cannot map the daemon's shared memory");
        return NULL;
    }
    madvise(memory, size, MADV_DONTFORK);
    return memory;
}

bool channel_attach_ring(struct channel *channel, struct error *error) {
    SCOPED_FD descriptor = -1;
    wire_uint capacity = 0;
    struct call call = {method_attach_ring(), .result = &capacity, .descriptor = &descriptor};
    if (!channel_call(channel, call, error))
        return false;
    if (capacity != RING_CAPACITY)
        return fail(error, STATUS_UNSUPPORTED,
                    "the daemon's ring has another layout; connect with GPUD_CONNECT_NO_RING");
    struct ring_pair *rings = channel_map(descriptor, sizeof *rings, PROT_READ | PROT_WRITE, error);
    if (!rings)
        return false;
    channel->rings = rings;
    channel->ring.in = &rings->replies;
    channel->ring.out = &rings->requests;
    return true;
}

bool channel_check_owner(const struct channel *channel, struct error *error) {
    return !channel->forked ||
           fail(error, STATUS_FORKED,
                "the connection belongs to the parent process; connect again in the child");
}

bool channel_check(const struct channel *channel, struct error *error) {
    if (!channel_check_owner(channel, error))
        return false;
    if (!channel->failed)
        return true;
    error_copy(error, &channel->failure);
    return false;
}

bool channel_check_interruption(struct channel *channel, struct error *error) {
    if (!channel->is_interrupted)
        return true;
    channel_lock(channel);
    error_copy(error, &channel->interruption);
    channel_unlock(channel);
    return false;
}
