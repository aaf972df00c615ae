#include "daemon/device/elf.h"

#include <string.h>

bool elf_file_open(struct elf_file *file, const void *data, size_t size, unsigned symbol_table,
                   struct error *error) {
    elf_version(EV_CURRENT);
    file->elf = elf_memory((char *)data, size);
    if (!file->elf || gelf_getclass(file->elf) != ELFCLASS64 ||
        !gelf_getehdr(file->elf, &file->header) ||
        elf_getshdrstrndx(file->elf, &file->section_names) != 0)
        return fail(error, STATUS_INVALID_CODE, "the code is not a 64-bit ELF file");

    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type != symbol_table)
            continue;
        file->symbols = elf_getdata(section, NULL);
        file->symbol_count = file->symbols ? file->symbols->d_size / sizeof(Elf64_Sym) : 0;
        file->symbol_names = header.sh_link;
    }
    return file->symbols ||
           fail(error, STATUS_INVALID_CODE, "the ELF file has no symbols; it may be cut short");
}

void elf_file_close(struct elf_file *file) {
    elf_end(file->elf);
    file->elf = NULL;
}

const char *elf_file_symbol(const struct elf_file *file, size_t index, GElf_Sym *symbol) {
    *symbol = (GElf_Sym){0};
    const char *name = index < file->symbol_count && gelf_getsym(file->symbols, (int)index, symbol)
                           ? elf_strptr(file->elf, file->symbol_names, symbol->st_name)
                           : NULL;
    return name ? name : "";
}

const char *elf_file_section(const struct elf_file *file, size_t index, GElf_Shdr *section) {
    *section = (GElf_Shdr){0};
    const char *name = gelf_getshdr(elf_getscn(file->elf, index), section)
                           ? elf_strptr(file->elf, file->section_names, section->sh_name)
                           : NULL;
    return name ? name : "";
}

bool elf_file_find_symbol(const struct elf_file *file, const char *name, GElf_Sym *symbol) {
    for (size_t i = 0; i < file->symbol_count; i++)
        if (strcmp(elf_file_symbol(file, i, symbol), name) == 0)
            return true;
    return false;
}

bool elf_file_next_relocation(const struct elf_file *file, struct elf_relocations *walk) {
    while (!walk->data || !gelf_getrela(walk->data, walk->index++, &walk->current)) {
        GElf_Shdr header;
        walk->section = elf_nextscn(file->elf, walk->section);
        if (!walk->section || !gelf_getshdr(walk->section, &header))
            return false;
        walk->data = header.sh_type == SHT_RELA ? elf_getdata(walk->section, NULL) : NULL;
        walk->target = header.sh_info;
        walk->index = 0;
    }
    return true;
}
