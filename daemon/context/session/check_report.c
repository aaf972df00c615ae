#include "daemon/context/session/check_report.h"

#include "daemon/compiler/codeobj/demangle.h"
#include "daemon/context/session/arguments.h"
#include "daemon/context/session/buffer.h"

#include <inttypes.h>
#include <string.h>

#define LINE_LIMIT 8
/* An address this near to 0 is taken for a null pointer with an index. */
#define NULL_DISTANCE (16 * MIB)

struct report {
    const struct checked_launch *launch;
    const struct gpud_check_launch *record;
    const char *kernel;
    struct bytes text;
};

static const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

static const char *name_at(const struct report *report, uint64_t number) {
    const wire_program *program = &report->launch->function->image->program;
    return number < program->check_names.count ? program->check_names.items[number] : "";
}

/* A place may have a second line, with the call that led there. */
static void add_place(struct report *report, uint64_t site) {
    const char *place = name_at(report, gpud_check_place(site));
    if (*place)
        bytes_printf(&report->text, "%.*s", (int)strcspn(place, "\n"), place);
    else
        bytes_printf(&report->text, "an unknown line");
}

static void add_caller(struct report *report, uint64_t site) {
    const char *caller = strchr(name_at(report, gpud_check_place(site)), '\n');
    if (caller)
        bytes_printf(&report->text, " (called from %s)", caller + 1);
}

static void add_thread(struct report *report, const struct gpud_check_actor *actor) {
    bytes_printf(&report->text, "thread (%u,%u,%u) of block (%u,%u,%u)", actor->thread[0],
                 actor->thread[1], actor->thread[2], actor->block[0], actor->block[1],
                 actor->block[2]);
}

static void add_thread_and_place(struct report *report, const struct gpud_check_actor *actor,
                                 const char *action) {
    add_thread(report, actor);
    bytes_printf(&report->text, " %s at ", action);
    add_place(report, actor->site);
    add_caller(report, actor->site);
}

static const char *verb_of(uint64_t site) {
    if (!(site & GPUD_CHECK_WRITES))
        return "read";
    return site & GPUD_CHECK_READS ? "atomically wrote" : "wrote";
}

static void add_parameter(struct report *report, uint64_t start, uint64_t size) {
    const struct checked_launch *launch = report->launch;
    struct pointer_argument argument =
        arguments_find_pointer(launch->function, launch->arguments, start, size);
    if (start != 0 || argument.matches == 1)
        pointer_argument_describe(&argument, &report->text);
}

static uint64_t id_of(const struct session *session, const struct buffer *buffer) {
    for (const struct handle *handle = NULL;
         (handle = handle_table_next(&session->handles, handle, &buffer_type));)
        if (handle->object == &buffer->object)
            return handle->id;
    return buffer->ended_id;
}

/* A HIP program knows its buffers by their addresses. */
static void add_buffer(struct report *report, const struct buffer_extent *extent) {
    const struct checked_launch *launch = report->launch;
    uint64_t id = extent->buffer ? id_of(launch->session, extent->buffer) : extent->freed_id;
    if (launch->function->image->by_symbol)
        bytes_printf(&report->text, "the buffer at 0x%" PRIx64, extent->start);
    else if (id)
        bytes_printf(&report->text, "buffer %" PRIu64, id);
    else
        bytes_printf(&report->text, "an array");
    add_parameter(report, extent->start, extent->size);
}

static bool find_buffer(const struct report *report, uint64_t address, uint64_t distance,
                        struct buffer_extent *extent) {
    const struct checked_launch *launch = report->launch;
    return buffer_map_find(&launch->session->context->buffer_map, launch->version, address,
                           distance, extent);
}

/* `address` is in the object. */
static void add_object(struct report *report, uint32_t object, uint64_t address) {
    static const char *const unnamed[] = {"a buffer", "shared memory", "a local variable",
                                          "a variable"};
    const char *name = name_at(report, object >> GPUD_CHECK_NAME_SHIFT);
    struct buffer_extent extent;
    if (object == GPUD_CHECK_BUFFER && find_buffer(report, address, 0, &extent))
        add_buffer(report, &extent);
    else
        bytes_printf(&report->text, "%s", *name ? name : unnamed[object & GPUD_CHECK_KIND_MASK]);
}

static void add_example(struct report *report, const struct gpud_check_finding *finding) {
    bytes_printf(&report->text, "; ");
    add_thread(report, &finding->actor);
    bytes_printf(&report->text, " %s %" PRIu64 " byte%s at offset %" PRId64,
                 verb_of(finding->actor.site), finding->bytes, plural(finding->bytes),
                 (int64_t)finding->offset);
    add_caller(report, finding->actor.site);
}

/* For a pointer into no live buffer. Returns true if it was shifted off one, for which the finding
 * then stands. */
static bool add_stray(struct report *report, struct gpud_check_finding *finding) {
    uint64_t pointer = finding->base, address = pointer + finding->offset;
    struct buffer_extent extent;
    bool is_near = pointer >= NULL_DISTANCE && (find_buffer(report, pointer, GUARD_SIZE, &extent) ||
                                                find_buffer(report, address, GUARD_SIZE, &extent));
    if (is_near) {
        finding->base = extent.start;
        finding->size = extent.size;
        finding->offset = address - extent.start;
    }
    if (is_near && extent.buffer) {
        if (extent.start != pointer)
            finding->reach =
                address < extent.start ? -finding->offset : finding->offset + finding->bytes;
        return true;
    }
    bytes_printf(&report->text, "%s ", verb_of(finding->actor.site));
    if (is_near) {
        add_buffer(report, &extent);
        bytes_printf(&report->text, " after it was freed");
    } else {
        if (pointer == 0)
            bytes_printf(&report->text, "through a null pointer");
        else
            bytes_printf(&report->text, "through the pointer 0x%" PRIx64, pointer);
        add_parameter(report, pointer, 0);
        bytes_printf(&report->text, "%s", pointer ? ", which points into no buffer" : "");
    }
    return false;
}

static void add_bad_address(struct report *report, struct gpud_check_finding finding) {
    struct bytes *text = &report->text;
    const char *verb = verb_of(finding.actor.site);
    if (finding.object == GPUD_CHECK_BUFFER && finding.size == 0 && !add_stray(report, &finding)) {
        add_example(report, &finding);
        return;
    }
    if (finding.actor.site & GPUD_CHECK_MAY_BE_FREED && finding.size == 0 && finding.base) {
        bytes_printf(text, "%s ", verb);
        add_object(report, finding.object, finding.base);
        bytes_printf(text, " after it was freed");
    } else if (finding.offset <= finding.size && finding.bytes <= finding.size - finding.offset) {
        bytes_printf(text, "%s at a misaligned address in ", verb);
        add_object(report, finding.object, finding.base);
        bytes_printf(text, ", where the type needs a multiple of %u",
                     gpud_check_alignment(finding.actor.site));
        if (finding.size == UINT64_MAX) /* the object's start is not known */
            finding.offset %= 256;
    } else {
        /* NVIDIA computes addresses in shared memory with 32 bits. */
        if ((finding.object & GPUD_CHECK_KIND_MASK) == GPUD_CHECK_SHARED &&
            finding.offset >> 31 == 1) {
            finding.offset -= 4 * GIB;
            finding.reach = -finding.offset;
        }
        bool is_before = (int64_t)finding.offset < 0;
        uint64_t distance = is_before ? finding.reach : finding.reach - finding.size;
        bytes_printf(text, "%s %s%" PRIu64 " byte%s %s of ", verb,
                     report->record->error_count > GPUD_CHECK_ERROR_LIMIT ? "at least " : "",
                     distance, plural(distance), is_before ? "before the start" : "past the end");
        add_object(report, finding.object, finding.base);
        bytes_printf(text, ", which has %" PRIu64 " byte%s", finding.size, plural(finding.size));
    }
    add_example(report, &finding);
}

static void add_race(struct report *report, const struct gpud_check_finding *finding) {
    struct bytes *text = &report->text;
    const struct gpud_check_actor *actor = &finding->actor, *other = &finding->other;
    bytes_printf(text, "has a race in ");
    add_object(report, finding->object, finding->base);
    bytes_printf(text, ": ");
    add_thread(report, actor);
    add_caller(report, actor->site);
    if (finding->problem == GPUD_CHECK_RACE) {
        bytes_printf(text, " %s what ", verb_of(actor->site));
        add_thread_and_place(report, other, verb_of(other->site));
        bytes_printf(text, ", with no barrier between; add __syncthreads(), or use an atomic");
    } else if (finding->problem == GPUD_CHECK_LOST_UPDATE) {
        bytes_printf(text, " updated the word that ");
        add_thread_and_place(report, other, "updated");
        bytes_printf(text, ", so an update can be lost; use an atomic, such as atomicAdd");
    } else {
        bytes_printf(text, " and ");
        add_thread(report, other);
        bytes_printf(text, " wrote different values to one word, so either may remain; give each "
                           "thread a word of its own, or use atomicExch if any will do");
    }
}

static void add_unset_read(struct report *report, const struct gpud_check_finding *finding) {
    struct bytes *text = &report->text;
    bytes_printf(text, "read uninitialized memory in ");
    add_object(report, finding->object, finding->base);
    bytes_printf(text, ": ");
    add_thread(report, &finding->actor);
    add_caller(report, finding->actor.site);
    bytes_printf(text, " read %" PRIu64 " byte%s that nothing wrote", finding->bytes,
                 plural(finding->bytes));
}

static void add_missed_barrier(struct report *report, const struct gpud_check_finding *finding) {
    struct bytes *text = &report->text;
    const struct gpud_check_actor *actor = &finding->actor, *other = &finding->other;
    bytes_printf(text, "has a barrier that not all threads reach: ");
    add_thread(report, actor);
    add_caller(report, actor->site);
    bytes_printf(text, " waited there, but ");
    if (finding->problem == GPUD_CHECK_OTHER_BARRIER) {
        add_thread_and_place(report, other, "waited at another");
    } else if (other->site != actor->site) {
        add_thread_and_place(report, other, "went on without it");
    } else {
        add_thread(report, other);
        bytes_printf(text, " went round it; make the condition the same for the whole block, or "
                           "move the barrier out of it");
    }
}

/* A read that comes too early finds nothing written. The race is the better account of that. */
static bool is_explained(const struct gpud_check_launch *record,
                         const struct gpud_check_finding *read) {
    unsigned place = gpud_check_place(read->actor.site);
    for (size_t i = 0; i < GPUD_CHECK_FINDINGS && read->problem == GPUD_CHECK_UNSET_READ; i++) {
        const struct gpud_check_finding *race = &record->findings[i];
        if (race->key && race->problem == GPUD_CHECK_RACE && race->object == read->object &&
            (place == gpud_check_place(race->actor.site) ||
             place == gpud_check_place(race->other.site)))
            return true;
    }
    return false;
}

static void add_finding(struct report *report, const struct gpud_check_finding *finding) {
    if (bytes_size(&report->text) > 0)
        bytes_printf(&report->text, "\n");
    add_place(report, finding->actor.site);
    bytes_printf(&report->text, ": kernel '%s' ", report->kernel);
    if (finding->problem == GPUD_CHECK_BAD_ADDRESS)
        add_bad_address(report, *finding);
    else if (finding->problem == GPUD_CHECK_UNSET_READ)
        add_unset_read(report, finding);
    else if (finding->problem >= GPUD_CHECK_SKIPPED_BARRIER)
        add_missed_barrier(report, finding);
    else
        add_race(report, finding);
}

/* A skipped access, or a missed barrier, may be the cause of the rest. */
static unsigned rank_of(const struct gpud_check_finding *finding) {
    if (finding->problem == GPUD_CHECK_BAD_ADDRESS)
        return 0;
    return finding->problem >= GPUD_CHECK_SKIPPED_BARRIER ? 1 : 2;
}

void check_report(const struct checked_launch *launch, const struct gpud_check_launch *record,
                  struct error *error) {
    if (!record->findings[0].key)
        return;
    CLEANUP(demangled_clear) struct demangled kernel;
    demangled_init(&kernel, launch->function->info.signature.name);
    struct report report = {launch, record, kernel.name};
    unsigned count = 0;
    for (unsigned rank = 0; rank <= 2; rank++) {
        for (size_t i = 0; i < GPUD_CHECK_FINDINGS; i++) {
            const struct gpud_check_finding *finding = &record->findings[i];
            if (finding->key && rank_of(finding) == rank && !is_explained(record, finding) &&
                count++ < LINE_LIMIT)
                add_finding(&report, finding);
        }
    }
    if (count > LINE_LIMIT)
        bytes_printf(&report.text, "\nand more");
    if (!gpud_check_place(record->findings[0].actor.site))
        bytes_printf(&report.text, "\nthe code has no line numbers; build it again with gpud-cc");
    error_set(error, STATUS_OVERRUN, "%s", bytes_text(&report.text));
    bytes_clear(&report.text);
}
