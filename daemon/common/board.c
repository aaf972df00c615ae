#include "daemon/common/board.h"

#include "daemon/common/internal.h"

#include <string.h>
#include <sys/socket.h>

#define SHOWN_PER_LANE 4

static _Atomic bool is_handed_in;

void board_hand_in(void) {
    is_handed_in = true;
    shutdown(PARENT_FD, SHUT_WR);
}

bool board_is_handed_in(void) {
    return is_handed_in;
}

/* How many of the entries before `end` are unfinished. */
static uint32_t count_open(const struct board_lane *lane, uint32_t end) {
    uint32_t finished = lane->finished, open = 0;
    while (open < MIN(end, LANE_CALL_LIMIT) &&
           (int32_t)(lane->entries[(end - open - 1) % LANE_CALL_LIMIT].call - finished) > 0)
        open++;
    return open;
}

static void describe_lane(const struct board_lane *lane, const char **separator,
                          struct bytes *text) {
    uint32_t end = lane->entry_count, open = count_open(lane, end);
    for (uint32_t i = 0; i < MIN(open, SHOWN_PER_LANE); i++) {
        const struct board_entry *entry = &lane->entries[(end - open + i) % LANE_CALL_LIMIT];
        bytes_printf(text, "%s%.*s (process %d)", *separator, (int)sizeof entry->label,
                     entry->label, (int)lane->pid);
        *separator = ", ";
    }
    if (open > SHOWN_PER_LANE)
        bytes_printf(text, " and %u more of that process", open - SHOWN_PER_LANE);
}

void board_describe(const struct board *board, struct bytes *text) {
    const char *separator = "; unfinished: ";
    for (size_t i = 0; i < LANE_COUNT; i++)
        describe_lane(&board->lanes[i], &separator, text);
}

void board_list_fields(const struct board *board, struct words *fields) {
    for (const struct board_lane *lane = board->lanes; lane < board->lanes + LANE_COUNT; lane++) {
        uint32_t end = lane->entry_count, open = count_open(lane, end);
        if (open == 0)
            continue;
        char label[sizeof lane->entries->label + 1] = "";
        memcpy(label, lane->entries[(end - open) % LANE_CALL_LIMIT].label, sizeof label - 1);
        words_printf(fields, "GPUD_PID=%d", (int)lane->pid);
        /* A kernel's label quotes its name, and a copy's has none. */
        const char *quote = strchr(label, '\'');
        if (quote)
            words_printf(fields, "GPUD_KERNEL=%.*s", (int)strcspn(quote + 1, "'"), quote + 1);
    }
}
