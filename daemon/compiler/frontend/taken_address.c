#include "daemon/compiler/frontend/taken_address.h"

#include "util/text.h"

#include <string.h>

/* Each level takes some of the stack. */
#define DEPTH_LIMIT 500

/* Where an expression stands. */
struct walk {
    const struct parser *parser;
    bool *is_found;
    bool is_in_place; /* an address goes no further from here */
    bool is_callee;
    unsigned depth;
};

static CXType type_of(CXCursor expression) {
    return clang.getCanonicalType(clang.getCursorType(expression));
}

/* A const one is bound to a reference. */
static bool is_plain_value(CXCursor expression) {
    CXType type = type_of(expression);
    return ((type.kind >= CXType_Void && type.kind <= CXType_LongDouble) ||
            type.kind == CXType_Enum) &&
           !clang.isConstQualifiedType(type);
}

static bool points_to(CXCursor expression, enum CXTypeKind kind) {
    return clang.getPointeeType(type_of(expression)).kind == kind;
}

/* An operator's name comes after its first operand. */
static bool is_called(const struct walk *walk, CXCursor function) {
    CXString name = clang.getCursorSpelling(function);
    const char *text = clang.getCString(name);
    bool is_operator =
        text_starts_with(text, "operator") && !is_name_character(text[strlen("operator")]);
    clang.disposeString(name);
    return walk->is_callee || is_operator;
}

static bool takes_address(const struct walk *walk, CXCursor cursor) {
    /* So a lambda turns into a function's address. */
    if (cursor.kind == CXCursor_CallExpr)
        return points_to(cursor, CXType_FunctionProto);
    if (cursor.kind != CXCursor_DeclRefExpr && cursor.kind != CXCursor_MemberRefExpr)
        return cursor.kind == CXCursor_StringLiteral && !walk->is_in_place;
    CXCursor named = clang.getCursorReferenced(cursor);
    if (cursor_is_function(named) || named.kind == CXCursor_OverloadedDeclRef)
        return !is_called(walk, named);
    return !walk->is_in_place && clang.Cursor_hasVarDeclGlobalStorage(named) == 1 &&
           !cursor_has_child(named, CXCursor_CUDASharedAttr) &&
           parser_is_clients(walk->parser, clang.getCursorLocation(named));
}

/* As atomicAdd, printf and a vector's copy are. The client's own may keep what they are given. */
static bool calls_the_language(const struct parser *parser, CXCursor call) {
    CXCursor callee = clang.getCursorReferenced(call);
    return cursor_is_function(callee) &&
           !parser_is_clients(parser, clang.getCursorLocation(callee)) &&
           type_of(call).kind != CXType_Pointer &&
           !points_to(clang.Cursor_getArgument(call, 0), CXType_Pointer);
}

static enum CXChildVisitResult visit(CXCursor cursor, CXCursor parent, CXClientData data) {
    (void)parent;
    struct walk *walk = data, inner = *walk;
    walk->is_callee = false;
    *inner.is_found |= takes_address(&inner, cursor) || clang.CXXMethod_isVirtual(cursor) ||
                       ++inner.depth > DEPTH_LIMIT;
    inner.is_callee &= cursor.kind == CXCursor_UnexposedExpr || cursor.kind == CXCursor_ParenExpr;
    switch (cursor.kind) {
    case CXCursor_UnexposedExpr: /* an implicit conversion */
    case CXCursor_BinaryOperator:
    case CXCursor_CompoundAssignOperator:
        inner.is_in_place =
            is_plain_value(cursor) || (inner.is_in_place && cursor.kind == CXCursor_UnexposedExpr);
        break;
    case CXCursor_ArraySubscriptExpr:
    case CXCursor_ConditionalOperator:
    case CXCursor_MemberRefExpr:
    case CXCursor_ParenExpr:
    case CXCursor_UnaryOperator:
        break;
    case CXCursor_CallExpr:
        inner.is_in_place = calls_the_language(inner.parser, cursor);
        inner.is_callee = clang.getCursorReferenced(cursor).kind != CXCursor_Constructor;
        break;
    default:
        inner.is_in_place = cursor.kind == CXCursor_CompoundStmt ||
                            cursor.kind == CXCursor_StaticAssert ||
                            cursor.kind == CXCursor_UnaryExpr; /* sizeof */
    }
    if (!*inner.is_found)
        clang.visitChildren(cursor, visit, &inner);
    return *inner.is_found ? CXChildVisit_Break : CXChildVisit_Continue;
}

bool taken_address_find(const struct parser *parser) {
    bool is_found = false;
    parser_visit(parser, visit, &(struct walk){parser, &is_found});
    return is_found;
}
