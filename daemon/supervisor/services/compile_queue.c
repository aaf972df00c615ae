#include "daemon/supervisor/services/compile_queue.h"

#include "daemon/ipc/file_stamp.h"
#include "daemon/ipc/log.h"
#include "daemon/ipc/sealed_file.h"
#include "daemon/supervisor/child/child.h"
#include "daemon/supervisor/core/supervisor.h"
#include "daemon/supervisor/services/cache/cache.h"
#include "util/file.h"
#include "util/text.h"

#include <fcntl.h>
#include <sys/wait.h>

/* What a compile counts for at least, against the queued work of a user's compiles. */
#define LEAST_SIZE (256 * KIB)
#define OUTPUT_LIMIT (4 * KIB)

/* In the order in which a compile passes them. */
enum stage {
    STAGE_HASHING,
    STAGE_FOLLOWING, /* an equal one is further on, and will answer it */
    STAGE_LOOKING,   /* in the cache */
    STAGE_VERIFYING, /* that the headers of what it has found there are unchanged */
    STAGE_WAITING,
    STAGE_RUNNING,
    STAGE_ENDING,
};

struct compile {
    struct compile_queue *queue;
    struct list in_all, in_leader;
    struct list followers;
    enum stage stage;
    struct compile_request request; /* its requester is NULL once it is answered or gone */
    size_t size;
    msgpack_zone *zone;
    wire_source source;
    struct sealed_file file; /* the context that sent it has charged its memory */
    struct cache_keying keying;
    struct cache_lookup lookup;
    wire_program found;
    struct work verification;
    bool is_stale;
    char *directory;
    int output; /* of its process, which a source can fill with any text */
    struct child child;
    struct rpc_call call;
};

void compile_queue_init(struct compile_queue *queue, struct cache *cache) {
    *queue = (struct compile_queue){.cache = cache};
    list_init(&queue->compiles);
}

static void compile_free(struct compile *compile) {
    compile->request.user->compiles_size -= compile->size;
    list_remove(&compile->in_all);
    list_remove(&compile->in_leader);
    cache_cancel(&compile->lookup);
    msgpack_zone_free(compile->zone);
    sealed_file_close(&compile->file);
    fd_close(&compile->output);
    free(compile->directory);
    free(compile);
}

static void answer(struct compile *compile, const void *program, const struct error *error) {
    void *requester = compile->request.requester;
    compile->request.requester = NULL;
    if (requester && compile->request.answer)
        compile->request.answer(requester, compile->request.id, program, error);
}

static void answer_all(struct compile *compile, const wire_program *program,
                       const struct error *error) {
    wire_program keyed;
    if (program) {
        keyed = *program;
        keyed.key = (wire_bytes){&compile->keying.key, sizeof compile->keying.key};
        keyed.system_headers.count = 0;
        program = &keyed;
    }
    /* An answer may lead to a cancellation, which leaves this stage alone. */
    compile->stage = STAGE_ENDING;
    answer(compile, program, error);
    for (struct compile *follower;
         (follower = list_pop(&compile->followers, struct compile, in_leader));) {
        follower->stage = STAGE_ENDING;
        answer(follower, program, error);
        compile_free(follower);
    }
}

/* For one that has no process. */
static void conclude(struct compile *compile, const void *program, const struct error *error) {
    answer_all(compile, program, error);
    compile_free(compile);
}

/* A failure is not kept, since it may be the machine's and not the source's. */
static void on_reply(struct rpc_call *call, const void *program, const struct error *error) {
    struct compile *compile = CONTAINER_OF(call, struct compile, call);
    if (program)
        cache_put(compile->queue->cache, compile->request.user, &compile->keying.key,
                  (struct label){"code", compile->source.name, compile->source.arch},
                  wire_program_type(), program);
    answer_all(compile, program, error);
}

static void run_waiting(struct compile_queue *queue);

static void log_output(const struct compile *compile, const char *how) {
    char text[OUTPUT_LIMIT];
    ssize_t size = pread(compile->output, text, sizeof text, 0);
    if (size > 0)
        log_line("warning: a compiler of user %u %s, and had written: %.*s",
                 compile->request.user->uid, how, (int)size, text);
}

static void on_compiler_exit(struct child *child, const char *how) {
    struct compile *compile = CONTAINER_OF(child, struct compile, child);
    struct compile_queue *queue = compile->queue;
    SCOPED_ERROR(error);
    const wire_source *source = &compile->source;
    if (source->precompiled)
        error_set(&error, STATUS_INVALID_CODE, "%s: the process that reads it %s", source->name,
                  how);
    else
        error_set(&error, STATUS_COMPILE_FAILED, "%s: the compiler for %s %s", source->name,
                  source->arch, how);
    /* That is how hipRTC meets the end of its memory, and a target that it does not know. */
    if (child->signal == SIGABRT || child->signal == SIGSEGV)
        error_append(&error,
                     "; it may need more than compile_memory allows, or not know that target");
    if (!child->succeeded)
        log_output(compile, how);
    answer_all(compile, NULL, &error);
    directory_remove(compile->directory);
    compile->request.user->compiles_running--;
    compile_free(compile);
    queue->running--;
    run_waiting(queue);
}

void compile_queue_kill(struct compile_queue *queue) {
    list_for_each(compile, &queue->compiles, struct compile, in_all)
        if (compile->directory && compile->child.was_spawned && !compile->child.exited) {
            siginfo_t ended;
            uv_process_kill(&compile->child.process, SIGKILL);
            waitid(P_PID, (id_t)compile->child.process.pid, &ended, WEXITED | WNOWAIT);
            directory_remove(compile->directory);
        }
}

static bool create_files(struct compile *compile, struct error *error) {
    const char *root = getenv("TMPDIR");
    root = root && *root == '/' ? root : "/tmp";
    SCOPED_TEXT output = text_format("%s/gpud-output-XXXXXX", root);
    compile->directory = text_format("%s/gpud-compile-XXXXXX", root);
    if (!output || !compile->directory)
        return fail_no_memory(error);
    compile->output = mkostemp(output, O_CLOEXEC);
    if (compile->output < 0)
        return fail_errno(error, "cannot create %s", output);
    unlink(output);
    return mkdtemp(compile->directory) || fail_errno(error, "cannot create %s", compile->directory);
}

static bool run(struct compile *compile, struct error *error) {
    static const struct child_handlers handlers = {.on_exit = on_compiler_exit};
    if (!create_files(compile, error))
        return false;

    struct supervisor *supervisor = compile->request.user->supervisor;
    compile->stage = STAGE_RUNNING;
    compile->queue->running++;
    compile->request.user->compiles_running++;
    const struct daemon_policy *policy = policy_daemon(supervisor->policy);
    compile->call.on_reply = on_reply;
    child_spawn(&compile->child, supervisor->loop, "compiler", compile->output, &handlers);
    child_set_deadline(&compile->child, policy->compile_time_us / 1000,
                       "was stopped at its time limit (compile_time)");
    struct build_params params = {compile->source, compile->directory, policy->compile_memory};
    if (params.source.in_file)
        params.source.text.size = 0;
    child_request(&compile->child, &compile->call, method_build(), &params, compile->file.fd);
    return true;
}

/* The oldest of the user who has the fewest running. */
static struct compile *next_to_run(struct compile_queue *queue) {
    /* More than the cores, so that a few slow compiles do not hold up the quick ones. */
    bool full = queue->running >= sysconf(_SC_NPROCESSORS_ONLN) + 2;
    struct compile *next = NULL;
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a freed compile has left the list */
    list_for_each(compile, &queue->compiles, struct compile, in_all) {
        const struct user *user = compile->request.user;
        if (compile->stage == STAGE_WAITING && user->compiles_running < user->limits.compiles &&
            (!next || user->compiles_running < next->request.user->compiles_running))
            next = compile;
    }
    /* No user has to wait for the others to get a first one. */
    return next && (!full || next->request.user->compiles_running == 0) ? next : NULL;
}

static void run_waiting(struct compile_queue *queue) {
    for (struct compile *compile; (compile = next_to_run(queue));) {
        SCOPED_ERROR(error);
        if (!run(compile, &error))
            conclude(compile, NULL, &error);
    }
}

static void verify(struct work *work) {
    struct compile *compile = CONTAINER_OF(work, struct compile, verification);
    const wire_program *found = &compile->found;
    compile->is_stale =
        file_stamp(found->system_headers.items, found->system_headers.count) != found->system_stamp;
}

static void on_verified(struct work *work) {
    struct compile *compile = CONTAINER_OF(work, struct compile, verification);
    if (!compile->is_stale || (!compile->request.requester && list_empty(&compile->followers))) {
        conclude(compile, &compile->found, NULL);
        return;
    }
    compile->stage = STAGE_WAITING;
    run_waiting(compile->queue);
}

static void on_looked_up(struct cache_lookup *lookup, const void *program) {
    struct compile *compile = CONTAINER_OF(lookup, struct compile, lookup);
    struct compile_queue *queue = compile->queue;
    SCOPED_ERROR(miss);
    if (program && ((const wire_program *)program)->system_headers.count == 0) {
        conclude(compile, program, NULL);
        return;
    }
    compile->stage = STAGE_VERIFYING;
    if (program &&
        wire_clone(wire_program_type(), program, &compile->found, compile->zone, &miss) &&
        cache_queue_work(queue->cache, compile->request.user, &compile->verification, verify,
                         on_verified))
        return;
    compile->stage = STAGE_WAITING;
    run_waiting(queue);
}

static struct compile *find_leader(struct compile_queue *queue, const struct user *user,
                                   const struct digest *key) {
    list_for_each(compile, &queue->compiles, struct compile, in_all)
        if (compile->stage >= STAGE_LOOKING && compile->stage <= STAGE_RUNNING &&
            compile->request.user == user && digest_equal(&compile->keying.key, key))
            return compile;
    return NULL;
}

static void on_keyed(struct cache_keying *keying, const struct digest *key) {
    struct compile *compile = CONTAINER_OF(keying, struct compile, keying);
    struct compile_queue *queue = compile->queue;
    if (!key || !compile->request.requester) {
        conclude(compile, NULL, &(struct error){STATUS_OUT_OF_MEMORY, NULL});
        return;
    }
    struct compile *leader = find_leader(queue, compile->request.user, key);
    compile->stage = leader ? STAGE_FOLLOWING : STAGE_LOOKING;
    if (leader)
        list_append(&leader->followers, &compile->in_leader);
    else
        cache_get(queue->cache, compile->request.user, key, &compile->lookup);
}

static bool map_text(struct compile *compile, struct error *error) {
    int *fd = compile->request.file;
    bool ok = sealed_file_open(&compile->file, fd ? fd_take(fd) : -1, error);
    compile->source.text = compile->file.content;
    return ok;
}

void compile_queue_add(struct compile_queue *queue, const wire_source *source,
                       struct compile_request request) {
    struct user *user = request.user;
    SCOPED_ERROR(error);
    error_set_no_memory(&error);
    size_t size = MAX(source_size(source), LEAST_SIZE);
    bool fits = user->compiles_size == 0 ||
                user_check_quota(user, "bytes of compiles (queued_work)", user->limits.queued_work,
                                 user->compiles_size, size, &error);
    struct compile *compile = fits ? malloc(sizeof *compile) : NULL;
    if (!compile) {
        request.answer(request.requester, request.id, NULL, &error);
        return;
    }
    *compile = (struct compile){
        .queue = queue,
        .request = request,
        .size = size,
        .file = SEALED_FILE_CLOSED,
        .output = -1,
        .zone = msgpack_zone_new(KIB),
        .keying = {&compile->source, on_keyed},
        .lookup = {wire_program_type(), on_looked_up},
    };
    user->compiles_size += size;
    list_init(&compile->in_leader);
    list_init(&compile->followers);
    list_append(&queue->compiles, &compile->in_all);
    if (compile->zone &&
        wire_clone(wire_source_type(), source, &compile->source, compile->zone, &error) &&
        (!source->in_file || map_text(compile, &error)))
        cache_key_code(queue->cache, user, &compile->keying);
    else
        conclude(compile, NULL, &error);
}

static void abandon(struct compile *compile) {
    if (compile->stage == STAGE_RUNNING) {
        compile->stage = STAGE_ENDING;
        child_set_deadline(&compile->child, 0, "was cancelled");
    } else if (compile->stage == STAGE_LOOKING || compile->stage == STAGE_WAITING) {
        compile_free(compile);
    }
}

/* With `client` 0 it cancels all the requester's, and answers none. */
void compile_queue_cancel_client(struct compile_queue *queue, const void *requester,
                                 uint64_t client) {
    list_for_each(compile, &queue->compiles, struct compile, in_all) {
        if (compile->request.requester != requester ||
            (client && compile->request.client != client))
            continue;
        if (client)
            answer(compile, NULL, &(struct error){STATUS_CANCELLED, NULL});
        compile->request.requester = NULL;
        if (compile->stage == STAGE_FOLLOWING)
            compile_free(compile);
    }
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a freed compile has left the list */
    list_for_each(compile, &queue->compiles, struct compile, in_all)
        if (!compile->request.requester && list_empty(&compile->followers))
            abandon(compile);
}

void compile_queue_move(struct compile_queue *queue, const void *from, void *to) {
    list_for_each(compile, &queue->compiles, struct compile, in_all) {
        if (compile->request.requester != from)
            continue;
        compile->request.requester = to;
        compile->request.answer = NULL;
        const struct compile *leader =
            compile->stage == STAGE_FOLLOWING
                ? find_leader(queue, compile->request.user, &compile->keying.key)
                : NULL;
        if (leader && leader->request.requester == to)
            compile_free(compile);
    }
}

void compile_queue_cancel(struct compile_queue *queue, const void *requester) {
    compile_queue_cancel_client(queue, requester, 0);
}
