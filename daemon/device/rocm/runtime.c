/* ROCm fills the HIP table straight from libamdhip64. */
#include "daemon/device/rocm/rocm.h"

#include "daemon/device/exportable.h"
#include "daemon/device/selector.h"
#include "util/amdgpu.h"
#include "util/library.h"
#include "util/run.h"
#include "util/text.h"

#include <dlfcn.h>
#include <glob.h>
#include <link.h>
#include <stdalign.h>
#include <string.h>

static hipError_t (*get_properties)(void *properties, int device);
static hipError_t (*get_uuid)(char uuid[UUID_BYTES], int device);
static hipError_t (*get_pci_address)(char *address, int size, int device);
static hipError_t (*get_attribute)(int *value, hipDeviceAttribute_t attribute, int device);
static hipError_t (*take_last_error)(void);
static size_t arch_offset;

/* From ROCm 7 on an error stays until it is read, and MIOpen would take it for its own. */
static hipError_t try_attribute(int *value, hipDeviceAttribute_t attribute, int device) {
    hipError_t result = get_attribute(value, attribute, device);
    take_last_error();
    return result;
}

/* The compute driver lists processors too; a GPU is a node with SIMD units. */
static bool hardware_present(void) {
    glob_t nodes;
    if (glob(AMDGPU_TOPOLOGY, 0, NULL, &nodes) != 0)
        return false;
    bool found = false;
    for (size_t i = 0; i < nodes.gl_pathc && !found; i++) {
        SCOPED_BYTES(properties);
        SCOPED_ERROR(error);
        /* A node that a device cgroup forbids cannot be read. */
        found = !bytes_read_file(&properties, nodes.gl_pathv[i], MIB, &error) ||
                !strstr(bytes_text(&properties), "\nsimd_count 0\n");
    }
    globfree(&nodes);
    return found;
}

static bool check_vendor(void *library, struct error *error) {
    struct link_map *map;
    return dlinfo(library, RTLD_DI_LINKMAP, (void *)&map) < 0 ||
           !run_is_drop_in_file(map->l_name) ||
           fail(error, STATUS_DEVICE_ERROR,
                "%s is gpud's own library, and not ROCm's; take its directory out of ld.so.conf",
                map->l_name);
}

static bool find_pci_address(int device, char address[PCI_ADDRESS_SIZE]) {
    char text[32] = "";
    return get_pci_address && get_pci_address(text, sizeof text - 1, device) == hipSuccess &&
           pci_address_parse(text, address);
}

static bool forbid_writes(int device, int fd, char *address, size_t size) {
    char card[PCI_ADDRESS_SIZE];
    return find_pci_address(device, card) &&
           amdgpu_forbid_writes(card, fd, (uintptr_t)address, size);
}

static bool load(unsigned wave_size, struct error *error) {
    static const char *const names[] = {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5",
                                        NULL};
    static const struct library_symbol symbols[] = {
#define HIP_FUNCTION(result, name, parameters) {#name, offsetof(struct hip, name)},
#include "daemon/device/hip_functions.def"
#undef HIP_FUNCTION
    };
    (void)wave_size;

    /* Each of our streams gets a queue of its own, so that we can count them and choose who shares.
     */
    setenv("GPU_MAX_HW_QUEUES", "32", 0);
    void *library = library_open(&(struct library_search){names, "ROCM_PATH", "/opt/rocm"}, error);
    if (!library || !check_vendor(library, error) ||
        !library_bind(library, symbols, COUNT_OF(symbols), &hip, error) ||
        !rocm_check_temporary_directory(error))
        return false;

    library_find(library, "hipModuleLaunchCooperativeKernel",
                 &hip.hipModuleLaunchCooperativeKernel);

    get_attribute = hip.hipDeviceGetAttribute;
    if (library_find(library, "hipGetLastError", &take_last_error))
        hip.hipDeviceGetAttribute = try_attribute;

    exportable_install(library, "hip", forbid_writes);
    /* Before 6.0 it has only its C++ name. */
    if (!library_find(library, "hipExtModuleLaunchKernel", &hip.hipExtModuleLaunchKernel))
        library_find(library,
                     "_Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_"
                     "P11ihipEvent_tS6_j",
                     &hip.hipExtModuleLaunchKernel);

    library_find(library, "hipDeviceGetUuid", &get_uuid);
    library_find(library, "hipDeviceGetPCIBusId", &get_pci_address);

    arch_offset = ROCM6_ARCH_OFFSET;
    if (library_find(library, "hipGetDevicePropertiesR0600", &get_properties))
        return true;
    arch_offset = ROCM5_ARCH_OFFSET;
    return library_bind(library, &(struct library_symbol){"hipGetDeviceProperties", 0}, 1,
                        &get_properties, error);
}

static hipError_t get_arch(char arch[ARCH_SIZE], int device) {
    alignas(max_align_t) char properties[4 * ROCM6_PROPERTIES_SIZE] = {0};
    hipError_t result = get_properties(properties, device);
    snprintf(arch, ARCH_SIZE, "%.*s", ARCH_SIZE - 1, properties + arch_offset);
    return result;
}

/* The UUID's bytes are the digits that rocminfo shows, or XX for a card without one. */
static void identify(int device, struct device_identity *identity) {
    char uuid[UUID_BYTES + 1] = "";
    if (get_uuid && get_uuid(uuid, device) == hipSuccess &&
        strspn(uuid, "0123456789abcdefABCDEF") == UUID_BYTES)
        snprintf(identity->uuid, sizeof identity->uuid, "GPU-%s", uuid);
    struct amdgpu_node nodes[AMDGPU_NODE_LIMIT];
    size_t count = find_pci_address(device, identity->pci_address)
                       ? amdgpu_find_nodes(identity->pci_address, nodes)
                       : 0;
    if (count > 0)
        identity->dies = nodes[count - 1].dies;
    /* A partition's node stays unknown. */
    if (count == 1)
        snprintf(identity->node, sizeof identity->node, "%s", nodes->path);
}

static bool owns_arch(const char *arch) {
    return text_starts_with(arch, "gfx");
}

static void target_macros(const char *arch, struct strv *macros) {
    int name_size = (int)strcspn(arch, ":");
    strv_add(macros, "-DGPUD_TARGET_ROCM");
    char name[ARCH_SIZE];
    snprintf(name, sizeof name, "%.*s", name_size, arch);
    for (char *dash = name; (dash = strchr(dash, '-'));)
        *dash = '_';
    strv_printf(macros, "-D__%s__", name);
    strv_printf(macros, "-DGPUD_WAVE_SIZE=%u", rocm_wave_size(arch));
}

const struct backend rocm_backend = {
    .kind = "hip",
    .vendor = "AMD",
    .visibility_variables = (const char *const[]){"ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES",
                                                  "CUDA_VISIBLE_DEVICES", NULL},
    .max_grid_threads = UINT32_MAX,
    .aborts_on_fault = true,
    .reservation_step = 2, /* on gfx10 and later two form a workgroup processor */
    .hardware_queues = 24,
    .hardware_present = hardware_present,
    .load = load,
    .get_arch = get_arch,
    .identify = identify,
    .owns_arch = owns_arch,
    .target_macros = target_macros,
    .compile = rocm_compile,
};
