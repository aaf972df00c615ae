/* Finds the word that a misspelt one was meant to be. */
#pragma once

#include <stddef.h>

/* The edits that lead from one to the other, case aside. Only the start of a long word counts. */
size_t spelling_distance(const char *written, const char *known);
