/* A client's fence page, through which the device itself tells it that work is done. */
#pragma once

struct fences;

/* Takes NULL. */
void fences_free(struct fences *fences);
