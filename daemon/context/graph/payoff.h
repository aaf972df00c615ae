/* The account of whether automatic graphs pay: the time that they have saved the submitting thread,
 * less what they have cost it. Once that is used up they pause, for longer each time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Zeroed, it is new. All times are in nanoseconds. */
struct payoff {
    uint64_t plain_launch; /* about the median */
    uint64_t loss;         /* since they last broke even */
    uint64_t pause, paused_until;
};

static inline bool payoff_is_paused(const struct payoff *payoff, uint64_t now) {
    return now < payoff->paused_until;
}

void payoff_note_plain(struct payoff *payoff, uint64_t took);
/* With no `launches` it was built. */
void payoff_note_graph(struct payoff *payoff, unsigned launches, uint64_t took, uint64_t now);
/* The driver has refused a graph. */
void payoff_note_refusal(struct payoff *payoff, uint64_t now);
