#include "client/lib/headers.h"
#include "client/lib/module.h"
#include "client/lib/path.h"
#include "proto/text.h"

#include <string.h>

#define DEFAULT_NAME "kernel.hip"

static bool check_texts(const char *const *texts, size_t count, const char *name,
                        struct error *error) {
    if (count > 0 && !api_require(texts, name, error))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!texts[i])
            return fail(error, STATUS_INVALID_ARGUMENT, "'%s[%zu]' must not be NULL", name, i);
    return true;
}

static bool add_given_headers(struct headers *headers, const gpud_compile_options *options,
                              struct error *error) {
    if (options->header_count > 0 && !api_require(options->headers, "headers", error))
        return false;
    for (size_t i = 0; i < options->header_count; i++) {
        const gpud_header *header = &options->headers[i];
        if (!api_require(header->path, "path", error) || !api_require(header->text, "text", error))
            return fail_within(error, "headers[%zu]: ", i);
        if (!headers_add_text(headers, header->path, header->text, error))
            return false;
    }
    return true;
}

static bool takes_value(const char *option) {
    return option[0] == '-' && option[1] && strchr("DIU", option[1]);
}

static const char *join_option(msgpack_zone *zone, char letter, const char *value) {
    if (letter == 'I')
        value = path_normalize(zone, value);
    SCOPED_TEXT joined = value ? text_format("-%c%s", letter, value) : NULL;
    return joined ? zone_text(zone, joined, strlen(joined)) : NULL;
}

/* The daemon takes each option as one word, and `headers` gets the folders of -I. */
static bool read_compiler_options(const gpud_compile_options *given, struct compile_params *params,
                                  struct headers *headers, struct error *error) {
    const char **words = zone_allocate(headers->zone, given->option_count, sizeof *words);
    const char **folders = zone_allocate(headers->zone, given->option_count, sizeof *folders);
    if (!words || !folders)
        return fail_no_memory(error);
    params->options.items = words;
    headers->folders = folders;

    for (size_t i = 0; i < given->option_count; i++) {
        const char *option = given->options[i];
        if (takes_value(option)) {
            if (!option[2] && ++i == given->option_count)
                return fail(error, STATUS_INVALID_ARGUMENT, "the option %s lacks its value",
                            option);
            const char *value = option[2] ? option + 2 : given->options[i];
            if (option[1] == 'I')
                folders[headers->folder_count++] = value;
            option = join_option(headers->zone, option[1], value);
            if (!option)
                return fail_no_memory(error);
        }
        words[params->options.count++] = option;
    }
    return true;
}

/* `path` is where the source was read, or NULL. */
static bool compile(gpud_connection *connection, wire_bytes source, const char *path,
                    const gpud_compile_options *given, gpud_module *module, struct error *error) {
    gpud_compile_options options;
    if (!api_require(module, "module", error) ||
        !api_read_options(&options, sizeof options, given, error) ||
        !check_texts(options.options, options.option_count, "options", error) ||
        !check_texts(options.kernels, options.kernel_count, "kernels", error))
        return false;
    SCOPED_ZONE(zone);
    if (!zone)
        return fail_no_memory(error);

    const char *fallback_name = path ? path : DEFAULT_NAME;
    struct compile_params params = {
        .source = source,
        .name = text_is_set(options.name) ? options.name : fallback_name,
        .kernels = {options.kernel_count, options.kernels},
    };
    CLEANUP(headers_clear) struct headers headers = {.zone = zone};
    if (!read_compiler_options(&options, &params, &headers, error) ||
        !add_given_headers(&headers, &options, error) ||
        !headers_gather(&headers, &(wire_file){params.name, source}, path ? path : params.name,
                        error))
        return false;
    params.headers.count = headers.count;
    params.headers.items = headers_files(&headers);
    return module_create(connection, (struct call){method_compile(), &params},
                         headers_read(&headers), headers.count - headers.in_memory_count, module,
                         error);
}

gpud_status gpud_compile(gpud_connection *connection, const char *source,
                         const gpud_compile_options *options, gpud_module *module) {
    SCOPED_ERROR(error);
    bool ok =
        connection_check(connection, &error) && api_require(source, "source", &error) &&
        compile(connection, (wire_bytes){source, strlen(source)}, NULL, options, module, &error);
    return api_status(ok, &error);
}

gpud_status gpud_compile_file(gpud_connection *connection, const char *path,
                              const gpud_compile_options *options, gpud_module *module) {
    SCOPED_ERROR(error);
    SCOPED_BYTES(source);
    bool ok = connection_check(connection, &error) && api_require(path, "path", &error) &&
              bytes_read_file(&source, path, PAYLOAD_LIMIT, &error) &&
              compile(connection, (wire_bytes){bytes_data(&source), bytes_size(&source)}, path,
                      options, module, &error);
    return api_status(ok, &error);
}
