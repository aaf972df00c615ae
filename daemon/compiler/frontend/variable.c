#include "daemon/compiler/frontend/variable.h"

#include "daemon/compiler/frontend/param.h"

/* Not only those marked __device__: NVRTC lets kernels write any of them. */
bool variable_is_writable_global(CXCursor variable) {
    return clang.Cursor_hasVarDeclGlobalStorage(variable) == 1 &&
           !clang.isConstQualifiedType(clang.getCanonicalType(clang.getCursorType(variable))) &&
           !cursor_has_child(variable, CXCursor_CUDASharedAttr);
}

/* The canonical type, less any array dimensions. */
static CXType element_type(CXType type) {
    type = clang.getCanonicalType(type);
    while (type.kind == CXType_ConstantArray)
        type = clang.getCanonicalType(clang.getElementType(type));
    return type;
}

static bool may_have_mutable_member(CXType type);

static enum CXVisitorResult find_mutable_field(CXCursor field, CXClientData found) {
    *(bool *)found =
        clang.CXXField_isMutable(field) || may_have_mutable_member(clang.getCursorType(field));
    return *(bool *)found ? CXVisit_Break : CXVisit_Continue;
}

/* Base classes are not searched, and libclang shows an instance's only in its template. */
static bool may_have_mutable_member(CXType type) {
    type = element_type(type);
    if (type.kind != CXType_Record)
        return !(type.kind >= CXType_Bool && type.kind <= CXType_LongDouble) &&
               type.kind != CXType_Enum && type.kind != CXType_Pointer;
    CXCursor record = clang.getTypeDeclaration(type);
    CXCursor pattern = clang.getSpecializedCursorTemplate(record);
    bool found =
        cursor_has_child(record, CXCursor_CXXBaseSpecifier) ||
        (!clang.Cursor_isNull(pattern) && cursor_has_child(pattern, CXCursor_CXXBaseSpecifier));
    if (!found)
        clang.Type_visitFields(type, find_mutable_field, &found);
    return found;
}

static enum CXVisitorResult find_declared_mutable(CXCursor cursor, CXClientData found);

static enum CXChildVisitResult find_in_base(CXCursor child, CXCursor parent, CXClientData found) {
    (void)parent;
    if (child.kind == CXCursor_CXXBaseSpecifier)
        find_declared_mutable(child, found);
    return CXChildVisit_Continue;
}

/* `cursor` is a variable, a field or a base class. */
static enum CXVisitorResult find_declared_mutable(CXCursor cursor, CXClientData found) {
    CXType type = element_type(clang.getCursorType(cursor));
    *(bool *)found |= clang.CXXField_isMutable(cursor) != 0;
    if (type.kind == CXType_Record) {
        clang.Type_visitFields(type, find_declared_mutable, found);
        clang.visitChildren(clang.getTypeDeclaration(type), find_in_base, found);
    }
    return *(bool *)found ? CXVisit_Break : CXVisit_Continue;
}

bool variable_has_mutable_member(CXCursor variable) {
    bool found = false;
    if (clang.Cursor_hasVarDeclGlobalStorage(variable) == 1 &&
        !cursor_has_child(variable, CXCursor_CUDASharedAttr))
        find_declared_mutable(variable, &found);
    return found;
}

bool variable_is_constant(CXCursor variable) {
    CXType type = clang.getCanonicalType(clang.getCursorType(variable));
    return clang.isConstQualifiedType(type) && !clang.isInvalidDeclaration(variable) &&
           !may_have_mutable_member(type);
}

const char *variable_scoped_name(struct arena *arena, CXCursor variable) {
    CXCursor scope = clang.getCursorSemanticParent(variable);
    return cursor_is_function(scope)
               ? arena_printf(arena, "%s::%s", cursor_qualified_name(arena, scope),
                              cursor_name(arena, variable))
               : cursor_qualified_name(arena, variable);
}

bool variable_is_marked_for_device(CXCursor variable) {
    return cursor_has_child(variable, CXCursor_CUDADeviceAttr) ||
           cursor_has_child(variable, CXCursor_CUDAConstantAttr);
}

static bool is_at_namespace_scope(CXCursor variable) {
    enum CXCursorKind scope = clang.getCursorKind(clang.getCursorSemanticParent(variable));
    /* Older versions of libclang do not expose `extern "C"`, and number a unit otherwise. */
    return clang.isTranslationUnit(scope) || scope == CXCursor_Namespace ||
           scope == CXCursor_LinkageSpec || scope == CXCursor_UnexposedDecl;
}

bool variable_is_public(CXCursor variable) {
    CXType type = clang.getCanonicalType(clang.getCursorType(variable));
    return variable_is_writable_global(variable) && is_at_namespace_scope(variable) &&
           clang.isCursorDefinition(variable) && !clang.isInvalidDeclaration(variable) &&
           !type_is_reference(type) && clang.Type_getSizeOf(type) > 0 &&
           variable_is_marked_for_device(variable);
}

/* A struct gets a call of its default constructor, in the variable's own place. */
static bool has_initializer(CXCursor variable) {
    CXCursor initializer = clang.Cursor_getVarDeclInitializer(variable);
    return !clang.Cursor_isNull(initializer) &&
           (initializer.kind != CXCursor_CallExpr ||
            !clang.equalLocations(clang.getCursorLocation(initializer),
                                  clang.getCursorLocation(variable)));
}

struct variable variable_describe(struct arena *arena, CXCursor variable) {
    CXType type = clang.getCursorType(variable);
    wire_param param = {0};
    param_describe(arena, clang.getCanonicalType(type), &param);
    param.name = cursor_qualified_name(arena, variable);
    param.type_name = type_name(arena, type);
    return (struct variable){
        {param, .is_constant = cursor_has_child(variable, CXCursor_CUDAConstantAttr)},
        cursor_symbol(arena, variable),
        cursor_is_local(variable),
        has_initializer(variable)};
}
