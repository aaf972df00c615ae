#include "util/amdgpu.h"

#include "util/bytes.h"
#include "util/descriptor.h"
#include "util/library.h"
#include "util/text.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* From libdrm's amdgpu.h and amdgpu_drm.h. */
enum {
    HANDLE_DMA_BUF = 2,
    OPERATION_MAP = 1,
    OPERATION_UNMAP = 2,
    PAGE_READABLE = 2,
};

struct imported {
    void *object;
    uint64_t size;
};

struct libdrm {
    int (*open)(int fd, uint32_t *major, uint32_t *minor, void **device);
    int (*close)(void *device);
    int (*import)(void *device, int type, uint32_t handle, struct imported *imported);
    int (*release)(void *object);
    int (*operate)(void *device, void *object, uint64_t offset, uint64_t size, uint64_t address,
                   uint64_t flags, uint32_t operation);
};

static unsigned read_property(const char *properties, const char *line_start) {
    const char *line = strstr(properties, line_start);
    return line ? (unsigned)strtoul(line + strlen(line_start), NULL, 10) : 0;
}

size_t amdgpu_find_nodes(const char *pci_address, struct amdgpu_node nodes[AMDGPU_NODE_LIMIT]) {
    glob_t files;
    size_t count = 0;
    if (glob(AMDGPU_TOPOLOGY, 0, NULL, &files) != 0)
        return 0;
    for (size_t i = 0; i < files.gl_pathc && count < AMDGPU_NODE_LIMIT; i++) {
        SCOPED_BYTES(file);
        SCOPED_ERROR(forbidden);
        bytes_read_file(&file, files.gl_pathv[i], MIB, &forbidden);
        const char *properties = bytes_text(&file);
        unsigned location = read_property(properties, "\nlocation_id ");
        char card[32];
        snprintf(card, sizeof card, "%04x:%02x:%02x.", read_property(properties, "\ndomain "),
                 location >> 8, location >> 3 & 0x1f);
        if (!read_property(properties, "\nsimd_count ") || !text_starts_with(pci_address, card))
            continue;
        struct amdgpu_node *node = &nodes[count++];
        node->dies = read_property(properties, "\nnum_xcc ");
        snprintf(node->path, sizeof node->path, "/dev/dri/renderD%u",
                 read_property(properties, "\ndrm_render_minor "));
    }
    globfree(&files);
    return count;
}

/* libdrm hands out the runtime's own device and object again, and counts their users. Unmapping
 * fails for another partition, whose address space does not have the mapping. */
static bool map_read_only(const struct libdrm *drm, const char *node, int fd, uint64_t address,
                          size_t size) {
    SCOPED_FD opened = open(node, O_RDWR | O_CLOEXEC);
    uint32_t major, minor;
    void *device;
    if (opened < 0 || drm->open(opened, &major, &minor, &device) != 0)
        return false;
    struct imported imported = {NULL};
    bool ok =
        drm->import(device, HANDLE_DMA_BUF, (uint32_t)fd, &imported) == 0 &&
        drm->operate(device, imported.object, 0, size, address, 0, OPERATION_UNMAP) == 0 &&
        drm->operate(device, imported.object, 0, size, address, PAGE_READABLE, OPERATION_MAP) == 0;
    if (imported.object)
        drm->release(imported.object);
    drm->close(device);
    return ok;
}

bool amdgpu_forbid_writes(const char *pci_address, int fd, uint64_t address, size_t size) {
    static const struct library_symbol symbols[] = {
        {"amdgpu_device_initialize", offsetof(struct libdrm, open)},
        {"amdgpu_device_deinitialize", offsetof(struct libdrm, close)},
        {"amdgpu_bo_import", offsetof(struct libdrm, import)},
        {"amdgpu_bo_free", offsetof(struct libdrm, release)},
        {"amdgpu_bo_va_op_raw", offsetof(struct libdrm, operate)},
    };
    void *library = dlopen("libdrm_amdgpu.so.1", RTLD_NOW | RTLD_NOLOAD);
    if (!library)
        return false;
    SCOPED_ERROR(error);
    struct libdrm drm;
    struct amdgpu_node nodes[AMDGPU_NODE_LIMIT];
    size_t count = library_bind(library, symbols, COUNT_OF(symbols), &drm, &error)
                       ? amdgpu_find_nodes(pci_address, nodes)
                       : 0;
    bool ok = false;
    for (size_t i = 0; i < count && !ok; i++)
        ok = map_read_only(&drm, nodes[i].path, fd, address, size);
    dlclose(library);
    return ok;
}
