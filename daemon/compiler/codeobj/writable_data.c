#include "daemon/compiler/codeobj/writable_data.h"

#include "daemon/compiler/codeobj/demangle.h"
#include "daemon/device/elf.h"
#include "util/text.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

static bool starts_with_any(const char *text, const char *const *prefixes) {
    while (*prefixes && !text_starts_with(text, *prefixes))
        prefixes++;
    return *prefixes != NULL;
}

/* The prelude's two variables for printing change only in code that has an `output_symbol`. */
bool symbol_is_never_written(const char *symbol) {
    static const char *const prefixes[] = {"$str",          "__unnamed_",     "__cudart_",
                                           "__hip_cuid_",   "__gpud_entry_",  "__gpud_wave_size",
                                           "__gpud_output", "__gpud_writers", NULL};
    return starts_with_any(symbol, prefixes);
}

/* Turns `(anonymous namespace)::f<int>(int *)::table` into `f::table`. */
static void append_plain_name(struct bytes *out, const char *name) {
    static const char anonymous[] = "(anonymous namespace)::";
    /* NVRTC puts a namespace's internal names in a namespace of its own. */
    const char *separator = strstr(name, "::");
    if (separator && text_starts_with(name, "_INTERNAL_"))
        name = separator + strlen("::");
    for (int depth = 0; *name; name++) {
        if (text_starts_with(name, anonymous))
            name += strlen(anonymous) - 1;
        else if (*name == '(' || *name == '<')
            depth++;
        else if (*name == ')' || *name == '>')
            depth--;
        else if (depth == 0)
            bytes_append(out, name, 1);
    }
}

static bool is_constant(const char *symbol, struct constant_names constants) {
    if (symbol_is_never_written(symbol))
        return true;
    CLEANUP(demangled_clear) struct demangled demangled;
    demangled_init(&demangled, symbol);
    SCOPED_BYTES(name);
    append_plain_name(&name, demangled.name);
    for (size_t i = 0; i < constants.count; i++)
        if (strcmp(constants.items[i], bytes_text(&name)) == 0)
            return !name.failed;
    return false;
}

/* Shared memory lasts only as long as a block; on the CPU device it is thread-local. The other
 * exceptions are written by the loader alone. */
static bool holds_variables(const char *name, const GElf_Shdr *section) {
    static const char *const exceptions[] = {".nv.shared.", ".data.rel.ro",   ".dynamic",
                                             ".got",        ".relro_padding", NULL};
    return (section->sh_flags & SHF_WRITE) && !(section->sh_flags & SHF_TLS) &&
           !starts_with_any(name, exceptions);
}

static int compare_symbols(const void *a, const void *b) {
    return strcmp(a, b);
}

/* Data need not have a symbol, so the constants must also fill their sections, but for padding. */
static bool has_other_data(wire_bytes image, struct constant_names constants, void *const *listed) {
    SCOPED_ERROR(error);
    SCOPED_ELF(file);
    if (!elf_file_open(&file, image.data, image.size, SHT_SYMTAB, &error)) {
        elf_file_close(&file);
        if (!elf_file_open(&file, image.data, image.size, SHT_DYNSYM, &error))
            return true;
    }
    size_t count = file.header.e_shnum;
    uint64_t *explained = count ? calloc(count, sizeof *explained) : NULL;
    bool found = !explained;
    GElf_Shdr section;
    for (size_t i = 0; !found && i < file.symbol_count; i++) {
        GElf_Sym symbol;
        const char *name = elf_file_symbol(&file, i, &symbol);
        if (symbol.st_size == 0 || symbol.st_shndx >= count ||
            !holds_variables(elf_file_section(&file, symbol.st_shndx, &section), &section))
            continue;
        found = !tfind(name, listed, compare_symbols) && !is_constant(name, constants);
        explained[symbol.st_shndx] += ROUND_UP(symbol.st_size, MAX(section.sh_addralign, 1));
    }
    for (size_t i = 0; !found && i < count; i++)
        found = holds_variables(elf_file_section(&file, i, &section), &section) &&
                section.sh_size > explained[i];
    free(explained);
    return found;
}

bool elf_has_writable_data(wire_bytes image, struct constant_names constants) {
    return has_other_data(image, constants, &(void *){NULL});
}

static void keep_symbol(void *symbol) {
    (void)symbol;
}

bool elf_has_unlisted_data(const wire_program *program, struct constant_names constants) {
    void *listed = NULL;
    for (size_t i = 0; i < program->variables.count; i++)
        tsearch(program->variables.items[i].symbol, &listed, compare_symbols);
    bool found = has_other_data(program->code, constants, &listed);
    tdestroy(listed, keep_symbol);
    return found;
}
