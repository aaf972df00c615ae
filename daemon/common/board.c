#include "daemon/common/board.h"

#define SHOWN_PER_LANE 4

static void describe_lane(const struct board_lane *lane, const char **separator,
                          struct bytes *text) {
    uint32_t end = lane->entry_count, finished = lane->finished, open = 0;
    while (open < MIN(end, LANE_CALL_LIMIT) &&
           (int32_t)(lane->entries[(end - open - 1) % LANE_CALL_LIMIT].call - finished) > 0)
        open++;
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
