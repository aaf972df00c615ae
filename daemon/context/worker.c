#include "daemon/context/worker.h"

#include "daemon/device/hip.h"

#include <stdlib.h>

static uv_loop_t *worker_loop;
static int worker_device;

void worker_init(uv_loop_t *loop, int device) {
    setenv("UV_THREADPOOL_SIZE", "1", 1);
    worker_loop = loop;
    worker_device = device;
}

static void run_job(uv_work_t *work) {
    static _Thread_local bool has_device;
    struct job *job = CONTAINER_OF(work, struct job, work);
    if (!has_device)
        has_device =
            hip_check(hip.hipSetDevice(worker_device), "cannot use the device", &job->error);
    if (has_device && job->run(job, &job->error))
        error_clear(&job->error);
}

static void finish_job(uv_work_t *work, int status) {
    (void)status;
    struct job *job = CONTAINER_OF(work, struct job, work);
    /* `done` may free the job, or queue it again. */
    CLEANUP(error_clear) struct error error = job->error;
    job->done(job, error.status == STATUS_OK ? NULL : &error);
}

void worker_queue(struct job *job, bool (*run)(struct job *job, struct error *error),
                  void (*done)(struct job *job, const struct error *error)) {
    *job = (struct job){.run = run, .done = done};
    uv_queue_work(worker_loop, &job->work, run_job, finish_job);
}
