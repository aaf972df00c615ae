/* Clang's device pass makes bitcode of each unit, as it does for gpud-cc, and llvm/ finishes that.
 * The front end's kernels and variables are found there by their mangled names. */
#pragma once

#include "daemon/compiler/build.h"

bool clang_route_build(struct build *build, wire_program *program, struct error *error);
/* Asks llvm/stored_address.h about a single unit, and makes no code. True if that fails. */
bool clang_route_finds_stored_address(struct build *build);
