/* Tells code objects from source, and finds their ends from their own headers. */
#include "client/lib/api/compile/include_scan.h"
#include "gpud.h"
#include "proto/bundle.h"
#include "proto/frame.h"
#include "util/text.h"

#include <elf.h>
#include <sys/uio.h>
#include <unistd.h>

#define FATBIN_MAGIC "\x50\xed\x55\xba"
/* gpud's own files end with a description, which is a map that starts with this key, and a footer.
 * See docs/code-objects.md. */
#define DESCRIPTION_KEY "\244arch"
#define FOOTER_SIZE 20

/* For what has no stated end. No header of a real file points further. */
#define SIZE_LIMIT ((uint64_t)1 << 40)

static bool is_ptx(const void *data, size_t size) {
    struct include_scan ptx = include_scan_start(data, size);
    return include_scan_opens_with(&ptx, ".version");
}

int gpud_is_code(const void *data, uint64_t size) {
    static const char *const magics[] = {ELFMAG, BUNDLE_MAGIC, COMPRESSED_BUNDLE_MAGIC,
                                         FATBIN_MAGIC};
    if (!data)
        return false;
    for (size_t i = 0; i < COUNT_OF(magics); i++)
        if (span_starts_with((wire_bytes){data, size}, magics[i]))
            return true;
    return is_ptx(data, size);
}

/* Copies what may lie past the end of the caller's memory, and fails where a load would fault. */
static bool peek(void *to, const char *from, size_t size) {
    struct iovec local = {to, size}, remote = {(void *)from, size};
    return process_vm_readv(getpid(), &local, 1, &remote, 1, 0) == (ssize_t)size;
}

static uint64_t readable_size(const char *start, uint64_t most) {
    const uint64_t page = 4 * KIB;
    char byte;
    uint64_t size = page - (uintptr_t)start % page;
    while (size < most && peek(&byte, start + size, 1))
        size += page;
    return MIN(size, most);
}

static uint64_t description_size(const char *start) {
    char head[1 + sizeof DESCRIPTION_KEY - 1];
    if (!peek(head, start, sizeof head) || (head[0] & 0xf0) != 0x80 ||
        memcmp(head + 1, DESCRIPTION_KEY, sizeof head - 1) != 0)
        return 0;
    SCOPED_ERROR(ignored);
    struct frame_scan scan = {0};
    return frame_scan(&scan, start, FRAME_SIZE_LIMIT, &ignored) == FRAME_COMPLETE
               ? scan.size + FOOTER_SIZE
               : 0;
}

static void extend(uint64_t *end, uint64_t offset, uint64_t size) {
    *end = offset > SIZE_LIMIT || size > SIZE_LIMIT ? UINT64_MAX : MAX(*end, offset + size);
}

static uint64_t elf_size(const char *code) {
    Elf64_Ehdr header;
    Elf64_Shdr section;
    if (code[EI_CLASS] != ELFCLASS64)
        return 0;
    memcpy(&header, code, sizeof header);
    uint64_t end = sizeof header;
    extend(&end, header.e_shoff, header.e_shnum * sizeof section);
    extend(&end, header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr));
    for (size_t i = 0; i < header.e_shnum && end <= CODE_SIZE_LIMIT; i++) {
        memcpy(&section, code + header.e_shoff + i * sizeof section, sizeof section);
        if (section.sh_type != SHT_NOBITS)
            extend(&end, section.sh_offset, section.sh_size);
    }
    return end > CODE_SIZE_LIMIT ? 0 : end + description_size(code + end);
}

static uint64_t bundle_size(wire_bytes code) {
    struct bundle_table table;
    struct bundle_entry entry;
    uint64_t end = 0;
    bundle_table_open(&table, code);
    while (table.left > 0) {
        if (!bundle_table_take(&table, SIZE_LIMIT, &entry))
            return 0;
        extend(&end, entry.offset, entry.size);
    }
    return MAX(end, (uint64_t)((const char *)table.rest.data - (const char *)code.data));
}

/* Version 1 states only what it expands to, so this gives a bound. Its stream ends by itself. */
static uint64_t compressed_size(wire_bytes code) {
    struct compressed_bundle header;
    if (!compressed_bundle_read(&header, code))
        return 0;
    uint64_t bound = header.header_size + header.expanded_size + header.expanded_size / 128 + 64;
    return header.version < 2 ? readable_size(code.data, MIN(bound, CODE_SIZE_LIMIT)) : header.size;
}

uint64_t gpud_code_size(const void *code) {
    wire_bytes unbounded = {code, SIZE_LIMIT};
    if (!code)
        return 0;
    /* These comparisons stop at a short text's end, where memcmp may not. */
    if (text_starts_with(code, ELFMAG))
        return elf_size(code);
    if (text_starts_with(code, BUNDLE_MAGIC))
        return bundle_size(unbounded);
    if (text_starts_with(code, COMPRESSED_BUNDLE_MAGIC))
        return compressed_size(unbounded);
    if (text_starts_with(code, FATBIN_MAGIC))
        return span_number(unbounded, 6, 2) + span_number(unbounded, 8, 8);
    /* PTX starts with a comment or a directive. Other data need not hold a NUL at all. */
    char first = ((const char *)code)[strspn(code, " \t\r\n")];
    return (first == '/' || first == '.') && is_ptx(code, strlen(code)) ? strlen(code) : 0;
}
