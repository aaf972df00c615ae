#include "daemon/compiler/prune/lex.h"

#include <string.h>

void tokens_match_brackets(struct token *token, const struct token *end, enum token_kind kind) {
    static const char openers[] = "([{", closers[] = ")]}";
    /* Until it is closed, a bracket's partner is the one around it. */
    struct token *open = NULL;
    for (; token <= end; token++) {
        bool is_last = token == end;
        if (!is_last && token->kind != kind)
            continue;
        char symbol = *(is_last ? "" : token->name->text);
        if (symbol && strchr(openers, symbol)) {
            token->partner = open;
            open = token;
        }
        const char *closer = strchr(closers, symbol);
        while (closer && open) {
            struct token *inner = open;
            bool fits = *inner->name->text == openers[closer - closers];
            /* Only a brace, or the end, gives up on the brackets that are still open. */
            if (!fits && symbol != '}' && !is_last)
                break;
            open = inner->partner;
            inner->partner = fits ? token : NULL;
            if (fits) {
                token->partner = inner;
                break;
            }
        }
    }
}

static bool holds_line_end(const char *space, const char *end) {
    for (bool escaped = false; space < end; space++) {
        if (*space == '\n' && !escaped)
            return true;
        escaped = *space == '\\' || (escaped && *space != '\n');
    }
    return false;
}

static void mark_parameters(const struct token *list, struct token *body, const struct token *end) {
    for (; body < end; body++)
        for (const struct token *parameter = list; parameter < list->partner; parameter++)
            body->is_local |= body->name == parameter->name;
}

static void add_directive(struct text *text, struct token *hash, struct token *end) {
    struct directive *directive = arena_allocate(text->arena, 1, sizeof *directive);
    if (!directive)
        return;
    *directive = (struct directive){text->directives, hash, end};
    text->directives = directive;
    if (!directive_is(directive, "define") || end - hash < 3)
        return;
    tokens_match_brackets(hash, end, TOKEN_DIRECTIVE);
    struct token *name = hash + 2;
    bool has_parameters = name + 1 < end && name[1].begin == name->end;
    directive->body = (has_parameters ? token_call_end(name) : name) + 1;
    if (directive->body > name + 1)
        mark_parameters(name + 1, directive->body, end);
}

static struct name *name_of(struct text *text, CXToken lexed) {
    CXString spelling = clang.getTokenSpelling(text->unit, lexed);
    const char *characters = clang.getCString(spelling);
    /* A token at the very start of a continued line takes the backslash along. */
    struct name *name = text_name(text, characters + strspn(characters, "\\\r\n"));
    clang.disposeString(spelling);
    return name;
}

static void add_tokens(struct file *file, struct text *text, const CXToken *lexed, unsigned count) {
    struct token *hash = NULL;
    bool starts_line = true;
    for (unsigned i = 0, begin, end = 0; i < count; i++) {
        CXSourceRange extent = clang.getTokenExtent(text->unit, lexed[i]);
        clang.getFileLocation(clang.getRangeStart(extent), NULL, NULL, NULL, &begin);
        starts_line |= holds_line_end(file->content + end, file->content + begin);
        clang.getFileLocation(clang.getRangeEnd(extent), NULL, NULL, NULL, &end);
        CXTokenKind kind = clang.getTokenKind(lexed[i]);
        struct name *name = kind == CXToken_Comment ? NULL : name_of(text, lexed[i]);
        if (!name)
            continue;

        struct token *token = file->end++;
        *token =
            (struct token){name, file, begin, end, .is_identifier = kind == CXToken_Identifier};
        if (starts_line && hash)
            add_directive(text, hash, token);
        if (starts_line)
            hash = token_is(token, "#") ? token : NULL;
        token->kind = hash ? TOKEN_DIRECTIVE : TOKEN_CODE;
        starts_line = false;
    }
    if (hash)
        add_directive(text, hash, file->end);
}

void file_lex(struct file *file, struct text *text) {
    file->content = clang.getFileContents(text->unit, file->handle, &file->size);
    CXSourceRange whole =
        clang.getRange(clang.getLocationForOffset(text->unit, file->handle, 0),
                       clang.getLocationForOffset(text->unit, file->handle, (unsigned)file->size));
    CXToken *lexed;
    unsigned count;
    clang.tokenize(text->unit, whole, &lexed, &count);
    struct token *tokens = arena_allocate(text->arena, (size_t)count + 2, sizeof *tokens);
    if (tokens) {
        file->tokens = file->end = tokens + 1;
        add_tokens(file, text, lexed, count);
    }
    clang.disposeTokens(text->unit, lexed, count);
}
