#include "daemon/compiler/language.h"

#include <string.h>

/* hipRTC has these without an #include, so sources that were written for it have none. */
static const struct {
    const char *word, *header;
} implied[] = {
    {"__half", "half.h"},
    {"__float2half", "half.h"},
    {"hip_bfloat16", "bfloat16.h"},
    {"namespace cooperative_groups", "cooperative_groups.h"},
    {"= cooperative_groups", "cooperative_groups.h"},
    {"cooperative_groups::", "cooperative_groups.h"},
};

#define ASSEMBLY "inline assembly works only on the kind of device that it was written for"
#define AMD_ONLY "AMD's builtins work only on the AMD devices that have them"
#define NVIDIA_ONLY "NVIDIA's builtins work only on NVIDIA devices"
#define TEXTURES "gpud has no textures or surfaces; pass a pointer to a buffer, and index it"
#define BRANCH "; choose by #ifdef __HIP_PLATFORM_AMD__ or __HIP_PLATFORM_NVIDIA__"

/* By the words of g++, its assembler, clang and NVRTC. */
static const struct {
    const char *symptom, *cause;
} refusals[] = {
    {"Assembler messages", ASSEMBLY BRANCH},
    {"constraint in ", ASSEMBLY BRANCH},
    {"inconsistent operand constraints", ASSEMBLY BRANCH},
    {"output constraint", ASSEMBLY BRANCH},
    {"input constraint", ASSEMBLY BRANCH},
    {"inline asm", ASSEMBLY BRANCH},
    {"asm operand", ASSEMBLY BRANCH},
    {"asm constraint", ASSEMBLY BRANCH},
    {"ptxas application ptx input", ASSEMBLY BRANCH},
    {"__builtin_amdgcn_", AMD_ONLY BRANCH},
    {"__nvvm_", NVIDIA_ONLY BRANCH},
    {"wmma", "gpud has no matrix-core library (wmma, rocWMMA)"},
    {"ReadModeElementType", TEXTURES},
    {"ReadModeNormalizedFloat", TEXTURES},
};

static bool holds(wire_bytes text, const char *word) {
    return text.size > 0 && memmem(text.data, text.size, word, strlen(word));
}

static bool source_holds(const wire_source *source, const char *word) {
    for (size_t i = 0; i < source->headers.count; i++)
        if (holds(source->headers.items[i].content, word))
            return true;
    return holds(source->text, word);
}

void language_add_implied_headers(struct bytes *unit, const wire_source *source) {
    const char *extension = strrchr(source->name, '.');
    if (extension && (strcmp(extension, ".cu") == 0 || strcmp(extension, ".cuh") == 0))
        bytes_printf(unit, "#include <gpud/cuda_source.h>\n");
    for (size_t i = 0; i < COUNT_OF(implied); i++)
        if (source_holds(source, implied[i].word))
            bytes_printf(unit, "#include <gpud/%s>\n", implied[i].header);
}

void language_explain(struct bytes *log, const wire_source *source) {
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        if (strstr(bytes_text(log), refusals[i].symptom)) {
            bytes_truncate(log, strlen(bytes_text(log)));
            bytes_printf(log, "%s: note: for %s: %s\n", source->name, source->arch,
                         refusals[i].cause);
            return;
        }
    }
}
