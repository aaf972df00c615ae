/* What Octave's `save -text` writes: variables, each with lines such as "# rows: 2" above its
 * numbers. The one that is read is held in memory. */
#include "common/arena.h"
#include "common/failure.h"
#include "common/number.h"
#include "common/suggest.h"
#include "formats/cell_number.h"
#include "formats/format.h"

#include <string.h>

#define NAME_KEY "# name: "

/* Returns the rest of the line at `*at` if it starts with the key, and moves past it. */
static const char *take_line(char **at, const char *key) {
    *at += strspn(*at, "\r\n");
    if (strncmp(*at, key, strlen(key)) != 0)
        return NULL;
    const char *value = *at + strlen(key);
    *at += strcspn(*at, "\r\n");
    return arena_strndup(value, (size_t)(*at - value));
}

/* Without `part`, the only variable. Ends the text where the next one starts. */
static bool find_variable(char **text, const char *path, const char *part) {
    struct string_list names = {0};
    char *found = NULL;
    size_t matches = 0;
    for (char *at = *text, *start; (at = start = strstr(at, NAME_KEY));) {
        string_list_add(&names, take_line(&at, NAME_KEY));
        *start = '\0';
        if (!part || strcmp(names.items[names.count - 1], part) == 0) {
            found = at;
            matches++;
        }
    }
    *text = found;
    if (matches > 1)
        return fail("%s holds several variables%s%s", path,
                    part ? " of that name; save the one that is meant alone"
                         : arena_printf(", so name one, as in @%s:%s", path, names.items[0]),
                    suggest_or_list("", &names, "it has"));
    return found || fail("%s has no variable '%s'%s", path, part ? part : "",
                         suggest_or_list(part ? part : "", &names, "it has"));
}

static bool is_dense(const char *type) {
    const char *last = strrchr(type, ' ');
    last = last ? last + 1 : type;
    return (strcmp(last, "matrix") == 0 || strcmp(last, "scalar") == 0 ||
            strcmp(last, "bool") == 0) &&
           !strstr(type, "sparse") && !strstr(type, "diagonal") && !strstr(type, "permutation");
}

/* After "# ndims:" the numbers are in Fortran order, and after "# rows:" in C order. */
static bool take_shape(char **at, struct shape *shape, bool *is_fortran_order) {
    const char *sizes = take_line(at, "# rows: ");
    if (sizes) {
        const char *columns = take_line(at, "# columns: ");
        sizes = arena_printf("%s %s", sizes, columns ? columns : "");
    } else if ((*is_fortran_order = take_line(at, "# ndims: "))) {
        sizes = take_line(at, " ");
    } else {
        sizes = "1";
    }
    shape->rank = sizes ? number_parse_counts(sizes, " ", shape->sizes, SHAPE_MAX_RANK) : 0;
    return shape->rank;
}

static uint64_t c_index(const struct shape *shape, uint64_t fortran_index) {
    uint64_t index = 0;
    for (size_t axis = 0; axis < shape->rank; fortran_index /= shape->sizes[axis++])
        index = index * shape->sizes[axis] + fortran_index % shape->sizes[axis];
    return index;
}

static bool parse_numbers(char *text, const struct array *array, bool is_fortran_order, char *to) {
    static const char separators[] = " \r\n(,)"; /* a complex number is (1,2) */
    uint64_t parts = array->is_complex ? 2 : 1;
    char *rest, *word = strtok_r(text, separators, &rest);
    for (uint64_t i = 0; i < array->count * parts; i++, word = strtok_r(NULL, separators, &rest)) {
        struct cell_number number;
        if (!word || !cell_number_parse(word, '.', &number) || *number.imaginary)
            return word ? fail("'%.60s' is not a number", word) : fail("it is cut short");
        uint64_t index = is_fortran_order ? c_index(&array->shape, i / parts) : i / parts;
        if (!number_parse(number.real, array->type,
                          to + (index * parts + i % parts) * gpud_type_size(array->type)))
            return false;
    }
    return !word || *word == '#' || fail("it has more numbers than its shape holds");
}

static bool octave_open(const struct input *input, const char *part, struct element element,
                        struct reader **reader) {
    char *text = arena_calloc(input->size + 1, 1);
    if (!input_read(input, text, 0, input->size) || !find_variable(&text, input->path, part))
        return false;
    const char *type = take_line(&text, "# type: ");
    if (type && !is_dense(type))
        return fail("%s holds a '%s'; save a full matrix, as full(x) or x(:)' gives", input->path,
                    type);
    struct array array = {element.type, .is_complex = type && strstr(type, "complex")};
    bool is_fortran_order = false;
    if (!type || !take_shape(&text, &array.shape, &is_fortran_order))
        return fail("%s has a damaged header; save it again", input->path);
    if (!array_measure(&array))
        return fail_within("%s: ", input->path);
    if (array.count > input->size)
        return fail("%s is cut short; save or copy it again", input->path);
    char *numbers = arena_calloc(array.count * (1 + array.is_complex), gpud_type_size(array.type));
    if (!parse_numbers(text, &array, is_fortran_order, numbers))
        return fail_within("%s: ", input->path);
    if (array.shape.rank == 2) {
        array =
            array_of_table(element, array.shape.sizes[0], array.shape.sizes[1], array.is_complex);
    } else if (array.is_complex) {
        array.shape.sizes[array.shape.rank++] = 2;
        array.count *= 2;
    }
    *reader = reader_from_memory(&array, numbers);
    (*reader)->stored_type = array.is_complex ? "complex numbers" : NULL;
    return true;
}

const struct format format_octave = {
    .name = "octave", .is_text = true, .has_parts = true, .open = octave_open};
