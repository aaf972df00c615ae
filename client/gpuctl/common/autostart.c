#include "common/autostart.h"

#include "common/arena.h"
#include "common/failure.h"
#include "common/output.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PAUSE_MICROSECONDS = 10000,
    MAX_PAUSES = 3000,
    MAX_HANG_UPS = 20, /* a daemon that is leaving or failing drops those who have connected */
    LOG_TAIL_BYTES = 4096
};

struct daemon {
    char socket[PATH_MAX];
    const char *log;
    pid_t pid; /* 0 unless one that we started is running */
};

static bool is_file(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

/* Returns the installed unit's name, or NULL. $SYSTEMD_UNIT_PATH means what it does to systemd. */
static const char *find_system_unit(void) {
    static const char *const units[] = {"gpud.socket", "gpud.service"};
    const char *directories =
        "/etc/systemd/system:/run/systemd/system:/usr/local/lib/systemd/system:"
        "/usr/lib/systemd/system:/lib/systemd/system";
    const char *chosen = getenv("SYSTEMD_UNIT_PATH");
    if (chosen && *chosen)
        directories =
            arena_printf("%s%s", chosen, chosen[strlen(chosen) - 1] == ':' ? directories : "");
    for (size_t i = 0; i < COUNT_OF(units); i++)
        for (char *rest = arena_printf("%s", directories); rest;)
            if (is_file(arena_printf("%s/%s", strsep(&rest, ":"), units[i])))
                return units[i];
    return NULL;
}

const char *own_program_find(const char *name) {
    static const char *const places[] = {".", "../sbin", "../libexec/gpud"};
    char self[PATH_MAX];
    const char *directory = realpath("/proc/self/exe", self) ? dirname(self) : NULL;
    for (size_t i = 0; directory && i < COUNT_OF(places); i++) {
        const char *path = arena_printf("%s/%s/%s", directory, places[i], name);
        if (is_file(path) && access(path, X_OK) == 0)
            return path;
    }
    return name;
}

/* The daemon outlives us, so it gets nothing that would keep a terminal, pipe or mount busy. */
static int spawn_detached(char *const *arguments, const char *log, pid_t *pid) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log,
                                     O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, 0600);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    posix_spawn_file_actions_addchdir_np(&actions, "/");

    sigset_t all, none;
    sigfillset(&all);
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);

    int error = posix_spawnp(pid, arguments[0], &actions, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

static bool daemon_start(struct daemon *daemon) {
    const char *idle = getenv("GPUD_IDLE_EXIT");
    if (!idle || !*idle)
        idle = "60";
    const char *argv[] = {
        own_program_find("gpud"), "--socket", daemon->socket, "--idle-exit", idle, NULL};
    signal(SIGCHLD, SIG_DFL); /* were it ignored, waitpid() would never see the daemon fail */
    int error = spawn_detached((char *const *)argv, daemon->log, &daemon->pid);
    if (error)
        return fail("no daemon answers, and %s cannot be started: %s; put gpud beside gpuctl or in "
                    "PATH, or name a running daemon with --socket",
                    argv[0], strerror(error));
    output_note("gpuctl: started gpud (pid %d) on %s; it leaves after %s idle seconds", daemon->pid,
                daemon->socket, idle);
    return true;
}

/* A daemon holds this lock from before it listens until after it has stopped. */
static bool daemon_holds_lock(const struct daemon *daemon) {
    int fd = open(arena_printf("%s.lock", daemon->socket), O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool held = flock(fd, LOCK_SH | LOCK_NB) < 0;
    close(fd);
    return held;
}

static const char *daemon_log_tail(const struct daemon *daemon) {
    char *text = arena_calloc(LOG_TAIL_BYTES + 1, 1);
    FILE *file = fopen(daemon->log, "re");
    if (file) {
        fseek(file, -LOG_TAIL_BYTES, SEEK_END); /* a shorter log is read from its start */
        text[fread(text, 1, LOG_TAIL_BYTES, file)] = '\0';
        fclose(file);
    }
    return text;
}

/* Starts a daemon once the socket is free for it, and fails when ours has. */
static bool daemon_ensure_running(struct daemon *daemon) {
    int status;
    if (daemon->pid && waitpid(daemon->pid, &status, WNOHANG) == daemon->pid) {
        daemon->pid = 0;
        if (status != 0 && !daemon_holds_lock(daemon))
            return fail("gpud ended as it started; %s says:\n%s", daemon->log,
                        daemon_log_tail(daemon));
    }
    return daemon->pid || daemon_holds_lock(daemon) || daemon_start(daemon);
}

static bool is_hang_up(gpud_status status) {
    return status == GPUD_DISCONNECTED || status == GPUD_CONTEXT_LOST;
}

bool autostart_is_needed(gpud_status status) {
    return status == GPUD_NO_DAEMON || is_hang_up(status);
}

static bool daemon_await(struct daemon *daemon, daemon_attempt *attempt,
                         const gpud_connect_options *options, void *result) {
    for (int pauses = 0, hang_ups = 0; pauses < MAX_PAUSES; pauses++) {
        gpud_status status = attempt(options, result);
        if (is_hang_up(status) ? ++hang_ups > MAX_HANG_UPS : status != GPUD_NO_DAEMON)
            return succeeds(status);
        if (!daemon_ensure_running(daemon))
            return false;
        usleep(PAUSE_MICROSECONDS);
    }
    return fail("gpud does not answer at %s; see %s", daemon->socket, daemon->log);
}

bool autostart_connect(daemon_attempt *attempt, const gpud_connect_options *options, void *result) {
    gpud_status status = attempt(options, result);
    if (!autostart_is_needed(status))
        return succeeds(status);
    const char *unit = find_system_unit();
    if (unit) {
        failure_set_status(status);
        failure_append("\ngpud is installed as a system service: sudo systemctl start %s", unit);
        return false;
    }

    struct daemon daemon = {0};
    if (!succeeds(gpud_user_socket(daemon.socket, sizeof daemon.socket)))
        return false;
    const char *directory = dirname(arena_printf("%s", daemon.socket));
    if (options->socket)
        snprintf(daemon.socket, sizeof daemon.socket, "%s", options->socket);
    daemon.log =
        arena_printf("%.*s.log", (int)(strlen(daemon.socket) - strlen(".sock")), daemon.socket);

    /* Whoever gets this lock second finds the daemon of the first. */
    const char *lock_path = arena_printf("%s/start.lock", directory);
    int lock = open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (lock < 0)
        return fail_errno("cannot open %s", lock_path);
    bool reached = flock(lock, LOCK_EX) == 0 ? daemon_await(&daemon, attempt, options, result)
                                             : fail_errno("cannot lock %s", lock_path);
    close(lock);
    return reached;
}
