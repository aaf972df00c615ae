/* The compiler process: turns one `source` into a `program`, then exits.
 *
 * The headers are laid out in a directory (frontend/build_dir.c), and each source file is put
 * behind the prelude (translation_unit.c). libclang reads it, the same way for every device
 * (reading.c). That gives the signatures, and decides the route. Plain device source goes to
 * hipRTC or NVRTC (vendor_route.c). All else goes through clang's device pass and llvm/
 * (clang_route.c). */
#pragma once

/* Returns the exit status. */
int compiler_main(void);
