/* The front end's prelude declares types but no functions, so nearly every body has errors here.
 * Bodies are parsed all the same: libclang takes a function with a skipped body for a mere
 * declaration, and a static variable inside one is a global. */
#include "daemon/compiler/frontend.h"

#include "daemon/compiler/instance.h"
#include "daemon/compiler/signature.h"
#include "daemon/compiler/variable.h"

#include <stdio.h>
#include <string.h>

#define UNIT_NAME "/gpud-source.hip"
#define INSTANCE_FORMAT "__gpud_instance_%zu"

struct frontend {
    struct arena arena;
    struct words arguments;
    CXIndex index;
    CXTranslationUnit unit;
    struct bytes kernels;   /* of struct kernel */
    struct bytes variables; /* of wire_variable */
    bool has_globals;
};

static void frontend_clear(struct frontend *frontend) {
    if (frontend->unit)
        clang.disposeTranslationUnit(frontend->unit);
    if (frontend->index)
        clang.disposeIndex(frontend->index);
    words_clear(&frontend->arguments);
    bytes_clear(&frontend->kernels);
    bytes_clear(&frontend->variables);
}

static bool parse(struct frontend *frontend, const char *text, struct error *error) {
    if (frontend->unit)
        clang.disposeTranslationUnit(frontend->unit);
    struct CXUnsavedFile file = {UNIT_NAME, text, strlen(text)};
    enum CXErrorCode code = clang.parseTranslationUnit2(
        frontend->index, UNIT_NAME, words_items(&frontend->arguments),
        (int)frontend->arguments.count, &file, 1, CXTranslationUnit_KeepGoing, &frontend->unit);
    return code == CXError_Success || fail(error, STATUS_COMPILE_FAILED,
                                           "libclang cannot read the source (its error %d)", code);
}

static void add_kernel(struct frontend *frontend, struct kernel kernel) {
    bytes_append(&frontend->kernels, &kernel, sizeof kernel);
}

static bool is_kernel_definition(CXCursor function) {
    return clang.isCursorDefinition(function) &&
           cursor_has_child(function, CXCursor_CUDAGlobalAttr);
}

static void survey_variable(struct frontend *frontend, CXCursor cursor) {
    frontend->has_globals |= variable_is_writable_global(cursor);
    if (variable_is_public(cursor)) {
        wire_variable variable = variable_describe(&frontend->arena, cursor);
        bytes_append(&frontend->variables, &variable, sizeof variable);
    }
}

static enum CXChildVisitResult survey(CXCursor cursor, CXCursor parent, CXClientData data) {
    (void)parent;
    struct frontend *frontend = data;
    struct arena *arena = &frontend->arena;
    switch (clang.getCursorKind(cursor)) {
    case CXCursor_FunctionDecl:
        /* A specialization is found through its template. */
        if (is_kernel_definition(cursor) &&
            clang.Cursor_isNull(clang.getSpecializedCursorTemplate(cursor)))
            add_kernel(frontend,
                       signature_of_function(arena, cursor, cursor_qualified_name(arena, cursor)));
        break;
    case CXCursor_FunctionTemplate:
        if (is_kernel_definition(cursor))
            add_kernel(frontend, signature_of_template(arena, cursor));
        break;
    case CXCursor_VarDecl:
        survey_variable(frontend, cursor);
        break;
    case CXCursor_UnexposedDecl:
        /* One with a name may be a variable template, into which libclang cannot look. */
        frontend->has_globals |= *cursor_name(arena, cursor) != '\0';
        break;
    default:
        break;
    }
    return CXChildVisit_Recurse;
}

struct resolution {
    char variable[64];
    CXCursor function;
    bool found;
};

static enum CXChildVisitResult resolve(CXCursor cursor, CXCursor parent, CXClientData data) {
    struct resolution *resolution = data;
    if (clang.getCursorKind(parent) == CXCursor_TranslationUnit) {
        CXString name = clang.getCursorSpelling(cursor);
        bool wanted = strcmp(clang.getCString(name), resolution->variable) == 0;
        clang.disposeString(name);
        return wanted && !clang.isInvalidDeclaration(cursor) ? CXChildVisit_Recurse
                                                             : CXChildVisit_Continue;
    }
    resolution->function = clang.getCursorReferenced(cursor);
    resolution->found = clang.getCursorKind(cursor) == CXCursor_DeclRefExpr &&
                        clang.getCursorKind(resolution->function) == CXCursor_FunctionDecl &&
                        cursor_has_child(resolution->function, CXCursor_CUDAGlobalAttr);
    return resolution->found ? CXChildVisit_Break : CXChildVisit_Recurse;
}

static struct kernel resolve_instance(struct frontend *frontend, const struct instance *instance,
                                      size_t number) {
    if (instance->problem)
        return signature_of_problem(instance->name, instance->problem);
    struct resolution resolution = {0};
    snprintf(resolution.variable, sizeof resolution.variable, INSTANCE_FORMAT, number);
    clang.visitChildren(clang.getTranslationUnitCursor(frontend->unit), resolve, &resolution);
    if (!resolution.found)
        return signature_of_problem(instance->name,
                                    "the arguments do not fit exactly one template of that name");
    return signature_of_function(&frontend->arena, resolution.function, instance->name);
}

static struct catalog catalog_so_far(const struct frontend *frontend) {
    return (struct catalog){
        .kernels = (struct kernel *)(void *)bytes_data(&frontend->kernels),
        .count = bytes_size(&frontend->kernels) / sizeof(struct kernel),
        .variable_count = bytes_size(&frontend->variables) / sizeof(wire_variable),
        .has_globals = frontend->has_globals,
    };
}

/* This takes a second parse, as only the first tells in which namespace a template is. */
static bool add_instances(struct frontend *frontend, const char *unit, const wire_source *source,
                          struct error *error) {
    struct instance *instances =
        zone_allocate(frontend->arena.zone, source->kernels.count + 1, sizeof *instances);
    if (!instances)
        return fail_no_memory(error);
    struct catalog catalog = catalog_so_far(frontend);
    SCOPED_BYTES(text);
    bytes_append(&text, unit, strlen(unit));
    size_t count = 0;
    for (size_t i = 0; i < source->kernels.count; i++) {
        if (!strchr(source->kernels.items[i], '<'))
            continue;
        instances[count] = instance_parse(&frontend->arena, source->kernels.items[i], &catalog);
        if (instances[count].address)
            bytes_printf(&text, "auto " INSTANCE_FORMAT " = %s;\n", count,
                         instances[count].address);
        count++;
    }
    if (text.failed)
        return fail_no_memory(error);
    if (count > 0 && !parse(frontend, bytes_text(&text), error))
        return false;
    for (size_t i = 0; i < count; i++)
        add_kernel(frontend, resolve_instance(frontend, &instances[i], i));
    return true;
}

bool frontend_read(const char *unit, const struct words *arguments, const wire_source *source,
                   struct catalog *catalog, msgpack_zone *zone, struct error *error) {
    static const char *const fixed[] = {
        "-xhip", "--cuda-host-only", "-nogpuinc",           "-nogpulib",      "-nostdinc",
        "-w",    "-ferror-limit=0",  "-fno-spell-checking", "-DGPUD_FRONTEND"};
    if (!libclang_load(error))
        return false;
    CLEANUP(frontend_clear)
    struct frontend frontend = {.arena = {zone}, .index = clang.createIndex(0, 0)};
    words_add_all(&frontend.arguments, fixed, COUNT_OF(fixed));
    words_add_all(&frontend.arguments, words_items(arguments), arguments->count);
    if (frontend.arguments.failed)
        return fail_no_memory(error);
    if (!parse(&frontend, unit, error))
        return false;
    clang.visitChildren(clang.getTranslationUnitCursor(frontend.unit), survey, &frontend);
    if (!add_instances(&frontend, unit, source, error))
        return false;

    *catalog = catalog_so_far(&frontend);
    catalog->kernels = arena_take(&frontend.arena, &frontend.kernels);
    catalog->variables = arena_take(&frontend.arena, &frontend.variables);
    return !frontend.arena.failed || fail_no_memory(error);
}
