#include "common/option.h"

#include "common/failure.h"
#include "common/number.h"
#include "util/quantity.h"

#include <string.h>

const struct option_spec *option_find(const struct option_spec *const *tables, const char *name) {
    for (; tables && *tables; tables++)
        for (const struct option_spec *option = *tables; option->name; option++)
            if (strcmp(option->name, name) == 0)
                return option;
    return NULL;
}

void option_list_names(const struct option_spec *const *tables, struct string_list *names) {
    for (; tables && *tables; tables++)
        for (const struct option_spec *option = *tables; option->name; option++)
            string_list_add(names, option->name);
}

struct string_list options_given;

bool option_refuse(const char *action, const char *options) {
    struct string_list refused = string_list_split(options, ' ');
    for (size_t i = 0; i < options_given.count; i++)
        if (string_list_contains(&refused, options_given.items[i]))
            return fail_usage("%s takes no %s, which would have no effect", action,
                              options_given.items[i]);
    return true;
}

bool option_take_flag(const struct option_spec *option, const char *value) {
    (void)value;
    *(bool *)option->target = true;
    return true;
}

bool option_take_text(const struct option_spec *option, const char *value) {
    *(const char **)option->target = value;
    return true;
}

bool option_take_list(const struct option_spec *option, const char *value) {
    string_list_add(option->target, value);
    return true;
}

bool option_take_count(const struct option_spec *option, const char *value) {
    return number_parse_counts(value, "", option->target, 1) ||
           fail_usage("%s takes a whole number from 0 up, not '%s'", option->name, value);
}

bool option_take_positive(const struct option_spec *option, const char *value) {
    uint64_t *count = option->target;
    return (number_parse_counts(value, "", count, 1) && *count) ||
           fail_usage("%s takes a whole number from 1 up, not '%s'", option->name, value);
}

bool option_take_bytes(const struct option_spec *option, const char *value) {
    return number_parse_counts(value, "", option->target, 1) ||
           quantity_parse_bytes(value, option->target) ||
           fail_usage("%s takes a size such as 4096, 48K or 1.5G, not '%s'", option->name, value);
}

bool option_take_seconds(const struct option_spec *option, const char *value) {
    return quantity_parse_time(value, option->target) ||
           fail_usage("%s takes seconds above 0, or a time such as 500ms or 2min, not '%s'",
                      option->name, value);
}
