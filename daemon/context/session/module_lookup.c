/* Finds a module's kernels and variables by the names that people type. */
#include "daemon/context/session/module.h"

#include <ctype.h>
#include <string.h>

#define CANDIDATES_SHOWN 20

/* Returns what follows `prefix` in `text`, with white space ignored in both; or NULL. */
static const char *skip_prefix(const char *text, const char *prefix) {
    for (;; text++, prefix++) {
        while (isspace((unsigned char)*text))
            text++;
        while (isspace((unsigned char)*prefix))
            prefix++;
        if (!*prefix)
            return text;
        if (*text != *prefix)
            return NULL;
    }
}

enum match {
    MATCH_NONE,
    MATCH_TEMPLATE,    /* it could be an instance of this template */
    MATCH_UNQUALIFIED, /* but for its namespaces */
    MATCH_EXACT,
};

static enum match match_entry(const wire_entry *entry, const char *wanted) {
    const char *name = entry->signature.name;
    if (!*wanted)
        return MATCH_EXACT;
    const char *arguments = name + strcspn(name, "<");
    for (const char *tail = name; tail && tail < arguments;) {
        const char *rest = skip_prefix(wanted, tail);
        if (rest && *rest == '<' && entry->signature.is_template)
            return MATCH_TEMPLATE;
        if (rest && *rest && entry->overload)
            rest = skip_prefix(rest, entry->overload);
        if (rest && !*rest)
            return tail == name ? MATCH_EXACT : MATCH_UNQUALIFIED;
        tail = strstr(tail, "::");
        tail = tail ? tail + 2 : NULL;
    }
    return MATCH_NONE;
}

/* NULL unless `entry` is an instance. Another compiler's code has instances without templates. */
static const wire_entry *template_of(const struct image *image, const wire_entry *entry) {
    const char *name = entry->signature.name;
    size_t size = strcspn(name, "<");
    for (size_t i = 0; name[size] && i < image->program.entries.count; i++) {
        const wire_entry *other = &image->program.entries.items[i];
        if (other->signature.is_template && strlen(other->signature.name) == size &&
            memcmp(other->signature.name, name, size) == 0)
            return other;
    }
    return NULL;
}

/* An instance that is there only because a client named it. */
static bool is_asked_for(const struct image *image, const wire_entry *entry) {
    return !entry->launched && strchr(entry->signature.name, '<') &&
           (entry->problem || template_of(image, entry));
}

/* A template stands back for the instances that its source launches. */
static bool is_represented(const struct image *image, const wire_entry *entry) {
    for (size_t i = 0; entry->signature.is_template && i < image->program.entries.count; i++) {
        const wire_entry *other = &image->program.entries.items[i];
        if (other->launched && template_of(image, other) == entry)
            return true;
    }
    return false;
}

static bool is_candidate(const struct image *image, const wire_entry *entry, const char *wanted,
                         enum match least) {
    const wire_entry *pattern = entry->launched ? template_of(image, entry) : NULL;
    return match_entry(pattern ? pattern : entry, wanted) >= least && !is_asked_for(image, entry);
}

/* Lists the entries that match at least as well as `least`. */
static void append_candidates(const struct image *image, const char *wanted, enum match least,
                              struct error *error) {
    size_t count = 0;
    for (size_t i = 0; i < image->program.entries.count; i++) {
        const wire_entry *entry = &image->program.entries.items[i];
        if (!is_candidate(image, entry, wanted, least) || ++count > CANDIDATES_SHOWN)
            continue;
        error_append(error, "\n  %s", entry->signature.declaration);
        if (least != MATCH_NONE && entry->overload && !entry->launched)
            error_append(error, "  as '%s%s'", entry->signature.name, entry->overload);
    }
    if (count > CANDIDATES_SHOWN)
        error_append(error, "\n  and %zu more", count - CANDIDATES_SHOWN);
    if (count == 0)
        error_append(error, " none");
}

struct search {
    const struct image *image;
    const struct function *function;
    enum match match;
    bool ambiguous;
};

static void search_image(const struct image *image, const char *wanted, struct search *best) {
    for (size_t i = 0; i < image->program.entries.count; i++) {
        const struct function *function = &image->functions[i];
        if (!*wanted &&
            (is_asked_for(image, function->entry) || is_represented(image, function->entry)))
            continue;
        enum match match = match_entry(function->entry, wanted);
        if (match > best->match)
            *best = (struct search){image, function, match, false};
        /* An instance may have been asked for twice, which is no ambiguity. */
        else if (match == best->match && image == best->image && !strchr(wanted, '<'))
            best->ambiguous = true;
    }
}

static bool refuse(const struct module *module, const char *name, const struct search *best,
                   struct error *error) {
    const char *file = module->source.name;
    if (best->match == MATCH_NONE)
        error_set(error, STATUS_NOT_FOUND, "%s has no kernel%s%s%s; it has:", file,
                  *name ? " '" : "", name, *name ? "'" : "");
    else if (!*name)
        error_set(error, STATUS_INVALID_ARGUMENT, "%s has several kernels; name one:", file);
    else
        error_set(error, STATUS_INVALID_ARGUMENT, "'%s' names several kernels in %s:", name, file);
    append_candidates(module_first_image(module), name, *name ? best->match : MATCH_NONE, error);
    return false;
}

static bool refuse_bare_template(const struct module *module, const char *name,
                                 struct error *error) {
    error_set(error, STATUS_INVALID_ARGUMENT,
              "'%s' is a template; give its arguments, as in '%s<...>':", name, name);
    append_candidates(module_first_image(module), name, MATCH_EXACT, error);
    return false;
}

static bool refuse_unusable(const struct module *module, const wire_entry *entry,
                            struct error *error) {
    const struct image *image = module_first_image(module);
    const wire_entry *pattern = template_of(image, entry);
    error_set(error, STATUS_COMPILE_FAILED, "kernel '%s' cannot be used: %s", entry->signature.name,
              entry->problem ? entry->problem : "it has no code");
    if (strchr(entry->signature.name, '<')) {
        error_append(error, "; %s has:", module->source.name);
        append_candidates(image, pattern ? pattern->signature.name : "",
                          pattern ? MATCH_EXACT : MATCH_NONE, error);
    }
    return false;
}

bool module_find(const struct module *module, const char *name, const struct function **function,
                 struct error *error) {
    if (module->source.by_symbol)
        return (*function = image_find_symbol(module_first_image(module), name, error)) ||
               fail_within(error, "%s: ", module->source.name);
    struct search best = {0};
    list_for_each(image, &module->images, struct image, in_module)
        search_image(image, name, &best);
    if (best.match == MATCH_NONE || best.ambiguous)
        return refuse(module, name, &best, error);

    const wire_entry *entry = best.function->entry;
    if (best.match == MATCH_TEMPLATE && module->source.precompiled)
        return fail(error, STATUS_NOT_FOUND,
                    "%s has no instance '%s'; name it when the source is compiled",
                    module->source.name, name);
    if (best.match == MATCH_TEMPLATE && best.image->program.has_globals)
        return fail(error, STATUS_INVALID_ARGUMENT,
                    "'%s' must be among the `kernels` when %s is compiled: the source has device "
                    "variables, which a later compile would not share",
                    name, module->source.name);
    if (best.match != MATCH_TEMPLATE && entry->signature.is_template)
        return refuse_bare_template(module, entry->signature.name, error);
    if (best.match != MATCH_TEMPLATE && !best.function->handle)
        return refuse_unusable(module, entry, error);
    *function = best.match == MATCH_TEMPLATE ? NULL : best.function;
    return true;
}

static enum match match_variable(const char *name, const char *wanted) {
    if (strcmp(name, wanted) == 0)
        return MATCH_EXACT;
    for (const char *scope = name; (scope = strstr(scope, "::")); scope += 2)
        if (strcmp(scope + 2, wanted) == 0)
            return MATCH_UNQUALIFIED;
    return MATCH_NONE;
}

const struct variable *module_find_variable(const struct module *module, const char *name,
                                            struct error *error) {
    const struct image *image = module_first_image(module);
    const wire_variable *variables = image->program.variables.items;
    size_t count = image->program.variables.count, found = 0, ties = 0;
    enum match best = MATCH_NONE;
    for (size_t i = 0; i < count; i++) {
        enum match match = match_variable(variables[i].param.name, name);
        ties = match > best ? 1 : ties + (match == best);
        found = match > best ? i : found;
        best = MAX(best, match);
    }
    if (best != MATCH_NONE && ties == 1 && image->variables[found].address) {
        image->variables[found].is_looked_up = true;
        return &image->variables[found];
    }

    if (best == MATCH_NONE)
        error_set(error, STATUS_NOT_FOUND, "%s has no variable '%s'; it has:%s",
                  module->source.name, name, count ? "" : " none");
    else if (ties > 1)
        error_set(error, STATUS_INVALID_ARGUMENT, "'%s' names several variables in %s:", name,
                  module->source.name);
    else
        error_set(error, STATUS_INVALID_CODE,
                  "the runtime does not find a variable of %s:", module->source.name);
    for (size_t i = 0, shown = 0; i < count && shown < CANDIDATES_SHOWN; i++)
        if (match_variable(variables[i].param.name, name) == best)
            error_append(error, "%s %s", shown++ ? "," : "", variables[i].param.name);
    return NULL;
}
