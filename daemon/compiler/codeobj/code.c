#include "daemon/compiler/codeobj/code.h"

#include "daemon/compiler/codeobj/archive.h"
#include "daemon/compiler/codeobj/readers.h"
#include "daemon/compiler/codeobj/symbol_table.h"
#include "daemon/compiler/codeobj/target.h"
#include "daemon/compiler/codeobj/trailer.h"
#include "daemon/compiler/codeobj/writable_data.h"
#include "proto/codec.h"
#include "proto/frame.h"
#include "util/text.h"

#include <elf.h>

/* This program's own header, which the linker names. */
extern const Elf64_Ehdr __ehdr_start;

static bool sections_fit(wire_bytes image, const Elf64_Ehdr *header) {
    wire_bytes table, entry;
    Elf64_Shdr section;
    if (header->e_shentsize != sizeof section || header->e_shstrndx >= header->e_shnum ||
        !span_slice(image, header->e_shoff, header->e_shnum * sizeof section, &table))
        return false;
    while (span_take(&table, sizeof section, &entry)) {
        memcpy(&section, entry.data, sizeof section);
        if (section.sh_type != SHT_NOBITS && !span_holds(image, section.sh_offset, section.sh_size))
            return false;
    }
    return true;
}

static bool segments_fit(wire_bytes image, const Elf64_Ehdr *header) {
    wire_bytes table, entry;
    Elf64_Phdr segment;
    if ((header->e_phnum > 0 && header->e_phentsize != sizeof segment) ||
        !span_slice(image, header->e_phoff, header->e_phnum * sizeof segment, &table))
        return false;
    while (span_take(&table, sizeof segment, &entry)) {
        memcpy(&segment, entry.data, sizeof segment);
        if (!span_holds(image, segment.p_offset, segment.p_filesz))
            return false;
    }
    return true;
}

/* The runtimes are given no size, and read wherever the headers point. */
static bool check_elf(wire_bytes image, Elf64_Ehdr *header, struct error *error) {
    if (image.size < sizeof *header)
        return fail_damaged(error, "the ELF file");
    memcpy(header, image.data, sizeof *header);
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB)
        return fail_code(error, "it is not a 64-bit little-endian ELF file, as device code is");
    if (header->e_type == ET_REL)
        return fail_code(error, "it is an object file, not linked device code; build it with "
                                "`hipcc --genco` or `nvcc -cubin`, without relocatable code");
    return (header->e_ehsize == sizeof *header && sections_fit(image, header) &&
            segments_fit(image, header)) ||
           fail_damaged(error, "the ELF file");
}

/* Only its description tells a CPU module from any other library, and its wave size. */
static bool check_cpu_module(const Elf64_Ehdr *header, const char *target, const char *arch,
                             struct error *error) {
    if (!target || !text_starts_with(target, "cpu"))
        return fail_code(error,
                         "it is host code that gpud did not make, and the device is %s; make a "
                         "code object with `gpuctl compile`",
                         arch);
    if (header->e_machine != __ehdr_start.e_machine)
        return fail_code(error,
                         "the code is for %s on another kind of processor (ELF machine %u), but "
                         "the device is %s on machine %u; compile it on this host",
                         target, header->e_machine, arch, __ehdr_start.e_machine);
    return target_check(target, arch, error);
}

static bool read_image(wire_bytes image, const char *described_arch, const char *arch,
                       struct symbol_builder *builder, struct error *error) {
    if (ptx_recognize(image))
        return ptx_read(image, arch, builder, error);
    if (!span_starts_with(image, ELFMAG))
        return fail_code(error, "it is not a code object: an AMDGPU ELF file or offload bundle, a "
                                "cubin, a fatbin, PTX, or what `gpuctl compile` makes");
    Elf64_Ehdr header;
    if (!check_elf(image, &header, error))
        return false;
    /* This finds the variables that a reader has no symbol for. */
    builder->has_globals = elf_has_writable_data(image, (struct constant_names){0});
    switch (header.e_machine) {
    case EM_AMDGPU:
        return amdgpu_read(image, arch, builder, error);
    case EM_CUDA:
        return cubin_read(image, arch, builder, error);
    default:
        return check_cpu_module(&header, described_arch, arch, error);
    }
}

static void mark_templates(wire_program *program) {
    wire_entry *entries = (wire_entry *)program->entries.items; /* decoded into our own zone */
    for (size_t i = 0; i < program->entries.count; i++)
        if (entries[i].signature.is_template)
            entries[i].problem = "a code object holds only the instances that it was compiled "
                                 "with; name the instance when compiling";
}

static bool may_print(wire_bytes image) {
    static const char *const signs[] = {"printf", "__assertfail", "hostcall"};
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (memmem(image.data, image.size, signs[i], strlen(signs[i])))
            return true;
    return false;
}

/* Its address is in each object of its class. */
static bool has_vtable(wire_bytes image) {
    return memmem(image.data, image.size, "\0_ZTV", strlen("_ZTV") + 1) != NULL;
}

bool code_unwrap(wire_bytes *code, const char *arch, msgpack_zone *zone, struct error *error) {
    return bundle_unwrap(code, arch, zone, error) && fatbin_unwrap(code, arch, zone, error);
}

static bool inspect(const wire_source *source, wire_program *program, msgpack_zone *zone,
                    struct error *error) {
    CLEANUP(symbol_builder_clear)
    struct symbol_builder builder = {.zone = zone, .by_symbol = source->by_symbol};
    wire_bytes code = source->text;
    const char *arch = source->arch;
    struct description description = {0};
    if (code.size == 0)
        return fail_code(error, "the code object is empty");
    if (!code_unwrap(&code, arch, zone, error) || !trailer_take(&code, &description, zone, error) ||
        !read_image(code, description.arch, arch, &builder, error))
        return false;
    if (description.arch)
        mark_templates(&description.program);
    else if (!symbol_builder_finish(&builder, &description.program, error))
        return false;
    *program = description.program;
    program->code = code;
    program->log = "";
    program->lists_all_state |= !elf_has_unlisted_data(program, (struct constant_names){0});
    program->stores_addresses |= program->foreign && has_vtable(code);
    program->is_unwrapped = true;
    program->prints_to_runtime = program->foreign && may_print(code);
    return true;
}

bool code_inspect(const wire_source *source, wire_program *program, msgpack_zone *zone,
                  struct error *error) {
    return inspect(source, program, zone, error) || fail_within(error, "%s: ", source->name);
}

static bool check_reply_size(const wire_source *source, const wire_program *program,
                             struct error *error) {
    SCOPED_BYTES(reply);
    SCOPED_ERROR(ignored);
    struct frame_scan scan = {0};
    if (program->code.size > PAYLOAD_LIMIT)
        return fail_code(error, "its code for %s takes %zu bytes, and the limit is %zu; split it",
                         source->arch, program->code.size, PAYLOAD_LIMIT);
    msgpack_packer packer = encode_packer(&reply);
    encode_value(&packer, wire_program_type(), program);
    if (reply.failed)
        return fail_no_memory(error);
    /* With room for what goes around it. */
    return (frame_scan(&scan, bytes_data(&reply), bytes_size(&reply), &ignored) == FRAME_COMPLETE &&
            scan.size < FRAME_SIZE_LIMIT - KIB && scan.values < FRAME_VALUE_LIMIT - KIB) ||
           fail(error, STATUS_OVER_LIMIT,
                "its %zu kernels are more than a message can describe; %s", program->entries.count,
                source->by_symbol ? "split it" : "load it by symbol");
}

bool code_prepare_reply(const wire_source *source, wire_program *program, msgpack_zone *zone,
                        struct error *error) {
    bool ok = !source->by_symbol || symbol_table_make(program, zone, error);
    program->is_unwrapped &= source->in_file;
    if (program->is_unwrapped) {
        program->code_size = program->code.size;
        program->code.size = 0;
    }
    return (ok && check_reply_size(source, program, error)) ||
           fail_within(error, "%s: ", source->name);
}

bool code_attach_description(const char *arch, wire_program *program, msgpack_zone *zone,
                             struct error *error) {
    SCOPED_BYTES(file);
    bytes_append(&file, program->code.data, program->code.size);
    trailer_write(&file, &(struct description){arch, *program});
    const char *kept = file.failed ? NULL : zone_text(zone, bytes_data(&file), bytes_size(&file));
    if (!kept)
        return fail_no_memory(error);
    program->code = (wire_bytes){kept, bytes_size(&file)};
    return true;
}
