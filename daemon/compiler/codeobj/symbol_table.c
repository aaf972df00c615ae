#include "daemon/compiler/codeobj/symbol_table.h"

#include "daemon/compiler/codeobj/span.h"
#include "daemon/device/backend.h"
#include "daemon/device/elf.h"
#include "proto/codec.h"
#include "util/text.h"

#include <stdlib.h>

/* A name is only for messages, and a template's can take kilobytes. */
#define NAME_LIMIT 200

#define MANAGED_SUFFIX ".managed"
#define HIDDEN_SUFFIX ".initial"

/* The CPU device's own compiler numbers what it exports, so only the source's name is known. */
static const char *known_as(const char *mangled, const char *symbol, const char *name) {
    if (mangled)
        return mangled;
    return !symbol || text_starts_with(symbol, ENTRY_PREFIX) ? name : symbol;
}

static bool shorten(wire_entry *entry, msgpack_zone *zone) {
    const wire_signature *signature = &entry->signature;
    size_t count = entry->symbol ? signature->params.count : 0;
    struct param_place *places = zone_allocate(zone, count, sizeof *places);
    const char *name = zone_text(zone, signature->name, strnlen(signature->name, NAME_LIMIT));
    const char *mangled = known_as(entry->mangled, entry->symbol, signature->name);
    for (size_t i = 0; places && i < count; i++) {
        const wire_param *param = &signature->params.items[i];
        /* The context refuses a place that reaches this far. */
        places[i] = (struct param_place){(uint16_t)MIN(param->offset, UINT16_MAX),
                                         (uint16_t)MIN(param->size, UINT16_MAX),
                                         strcmp(param->kind, "pointer") == 0};
    }
    *entry = (wire_entry){.signature = {name, ""},
                          .symbol = entry->symbol,
                          .problem = entry->problem,
                          .mangled = mangled == entry->symbol ? NULL : mangled,
                          .layout = {places, count * sizeof *places},
                          .silent = entry->silent,
                          .partial_blocks = entry->partial_blocks};
    return places && name;
}

static int compare_entries(const void *a, const void *b) {
    return strcmp(entry_symbol(a), entry_symbol(b));
}

static void rename_in_strings(char *strings, size_t size) {
    const char *end = strings + size;
    for (char *at = strings;
         (at = memmem(at, (size_t)(end - at), MANAGED_SUFFIX, sizeof MANAGED_SUFFIX));)
        memcpy(at, HIDDEN_SUFFIX, sizeof HIDDEN_SUFFIX);
}

/* A managed variable is a pointer `x`, and its initial value `x.managed`. Given that name, ROCm
 * would point `x` at memory of the context's own, and then hide `x` from the client. */
static bool hide_managed(wire_program *program, msgpack_zone *zone, struct error *error) {
    SCOPED_ELF(file);
    if (!elf_file_open(&file, program->code.data, program->code.size, SHT_DYNSYM, error))
        return false;
    char *copy = zone_text(zone, program->code.data, program->code.size);
    if (!copy)
        return fail_no_memory(error);
    for (size_t i = 0; i < file.header.e_shnum; i++) {
        GElf_Shdr section;
        elf_file_section(&file, i, &section);
        if (section.sh_type == SHT_STRTAB &&
            span_holds(program->code, section.sh_offset, section.sh_size))
            rename_in_strings(copy + section.sh_offset, section.sh_size);
    }
    program->code.data = copy;
    program->is_unwrapped = false;
    return true;
}

static bool name_variables(wire_program *program, msgpack_zone *zone, struct error *error) {
    wire_variable *variables = (wire_variable *)program->variables.items;
    bool is_amdgpu = span_starts_with(program->code, ELFMAG) &&
                     span_number(program->code, offsetof(Elf64_Ehdr, e_machine), 2) == EM_AMDGPU;
    bool has_managed = false;
    for (size_t i = 0; i < program->variables.count; i++) {
        wire_variable *variable = &variables[i];
        variable->param.name = known_as(variable->mangled, variable->symbol, variable->param.name);
        if (!is_amdgpu || !text_ends_with(variable->symbol, MANAGED_SUFFIX))
            continue;
        size_t size = strlen(variable->symbol);
        char *hidden = zone_text(zone, variable->symbol, size);
        if (!hidden)
            return fail_no_memory(error);
        rename_in_strings(hidden, size + 1);
        variable->symbol = hidden;
        has_managed = true;
    }
    return !has_managed || hide_managed(program, zone, error);
}

bool symbol_table_make(wire_program *program, msgpack_zone *zone, struct error *error) {
    wire_entry *entries = (wire_entry *)program->entries.items; /* made in our own zone */
    for (size_t i = 0; i < program->entries.count; i++)
        if (!shorten(&entries[i], zone))
            return fail_no_memory(error);
    if (program->entries.count > 0)
        qsort(entries, program->entries.count, sizeof *entries, compare_entries);
    return name_variables(program, zone, error);
}
