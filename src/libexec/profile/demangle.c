#include "libexec/profile/demangle.h"

#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>
#include <setjmp.h>
#include <string.h>

/* This keeps out libiberty's main header, whose xmemdup and basename clash with ours and the C library's. */
#define LIBIBERTY_H
#include <demangle.h>

/* By default the demangler refuses symbols of over 1024 bytes, which templates often exceed. It needs stack in
 * proportion to a symbol's length. */
#ifndef DMGL_NO_RECURSE_LIMIT
#define DMGL_NO_RECURSE_LIMIT 0
#endif
#define LONGEST_MANGLED_NAME 8192
/* Each level of a nested template can double the name, so a short symbol may stand for gigabytes. */
#define LONGEST_DEMANGLED_NAME (256 << 10)
/* A longer name loses the arguments of its templates, the innermost first. */
#define LONGEST_FULL_NAME 100
#define DEEPEST_TEMPLATE 3

/* The demangler calls this. Taking libiberty's own would bring a second xmalloc into the program. */
void *xrealloc(void *items, size_t size);
void *xrealloc(void *items, size_t size)
{
    return memory_require(realloc(items, size ? size : 1));
}

/* A compiler marks its copies and parts of a function with these, or with a number. */
static bool is_clone_suffix(const char *word)
{
    static const char *const suffixes[] = {"cold",       "isra", "part",   "constprop", "lto_priv",
                                           "localalias", "llvm", "__uniq", "_omp_fn",   "omp_outlined"};
    size_t size = strcspn(word, ".");
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        if (size == strlen(suffixes[i]) && text_starts_with(word, suffixes[i]))
            return true;
    return size && strspn(word, DIGITS) == size;
}

static void remove_clone_suffix(char *symbol)
{
    /* Rust writes "::" as two dots. */
    for (char *dot = symbol; (dot = strchr(dot, '.')); dot++)
        if (dot > symbol && dot[-1] != '.' && is_clone_suffix(dot + 1))
            *dot = '\0';
}

/* Returns the size of a piece of a name whose brackets open and close nothing. */
static size_t literal_size(const char *text)
{
    static const char *const literals[] = {"(anonymous namespace)",
                                           "operator()",
                                           "operator<=>",
                                           "operator<<",
                                           "operator>>",
                                           "operator<",
                                           "operator>",
                                           "->"};
    for (size_t i = 0; i < COUNT_OF(literals); i++)
        if (*text == *literals[i] && text_starts_with(text, literals[i]))
            return strlen(literals[i]);
    return 0;
}

/* Returns where the bracket at `text` is closed, or the last character if it never is. */
static const char *find_closing(const char *text, char closing)
{
    char opening = *text;
    for (size_t depth = 0, size; *text; text += size ? size : 1)
        if (!(size = literal_size(text)) && !(depth += (size_t)((*text == opening) - (*text == closing))))
            return text;
    return text - 1;
}

/* Drops the parameters of enclosing functions and lambdas, ABI tags, and templates deeper than `deepest`. */
static char *abbreviate(const char *name, int deepest)
{
    struct buffer out = {0};
    int depth = 0;
    for (const char *at = name; *at; at++) {
        size_t size = literal_size(at);
        bool follows_name = at > name && (isalnum((unsigned char)at[-1]) || strchr("_>):]", at[-1]));
        if (size) {
            buffer_append(&out, at, size);
            at += size - 1;
        } else if (*at == '(' && follows_name) {
            at = find_closing(at, ')');
            at += text_starts_with(at, ") const::") ? strlen(" const") : 0;
        } else if (text_starts_with(at, "[abi:")) {
            at = find_closing(at, ']');
        } else if (*at == '<' && follows_name && depth >= deepest) {
            at = find_closing(at, '>');
            buffer_add(&out, "<...>");
        } else {
            depth += (*at == '<') - (*at == '>');
            buffer_append(&out, at, 1);
        }
    }
    return buffer_take(&out);
}

static char *shorten(char *name)
{
    for (int deepest = DEEPEST_TEMPLATE;; deepest--) {
        char *shorter = abbreviate(name, deepest);
        free(name);
        name = shorter;
        if (!deepest || strlen(name) <= LONGEST_FULL_NAME)
            return name;
    }
}

static char *demangle_rust(const char *symbol)
{
    char *name =
        text_starts_with(symbol, "_R") || text_starts_with(symbol, "_ZN") ? cplus_demangle(symbol, DMGL_RUST) : NULL;
    return name ? shorten(name) : NULL;
}

static jmp_buf name_is_too_long;

/* The demangler cannot be told to stop, but it keeps all its state on the stack. */
static void take_piece(const char *piece, size_t size, void *context)
{
    struct buffer *name = context;
    if (name->size > LONGEST_DEMANGLED_NAME)
        longjmp(name_is_too_long, 1);
    buffer_append(name, piece, size);
}

static bool demangle_within_limit(const char *symbol, struct buffer *name)
{
    if (setjmp(name_is_too_long))
        return false;
    return cplus_demangle_v3_callback(symbol, DMGL_NO_RECURSE_LIMIT, take_piece, name);
}

static char *demangle_cpp(const char *symbol)
{
    struct buffer name = {0};
    if (text_starts_with(symbol, "_Z") && strlen(symbol) <= LONGEST_MANGLED_NAME &&
        demangle_within_limit(symbol, &name))
        return shorten(buffer_take(&name));
    buffer_free(&name);
    return NULL;
}

static char *demangle_fortran(const char *symbol)
{
    const char *module = text_after_prefix(symbol, "__"), *mark = module ? strstr(module, "_MOD_") : NULL;
    if (mark)
        return xformat("%.*s::%s", (int)(mark - module), module, mark + strlen("_MOD_"));
    return text_equal(symbol, "MAIN__") ? xstrdup(symbol) : NULL;
}

char *demangle(const char *symbol, enum code_language *language)
{
    /* Rust's older symbols are valid in C++ too, so it comes first. */
    static const struct {
        char *(*demangle)(const char *symbol);
        enum code_language language;
    } schemes[] = {{demangle_rust, LANGUAGE_RUST}, {demangle_cpp, LANGUAGE_CPP}, {demangle_fortran, LANGUAGE_FORTRAN}};
    /* glibc calls its own functions by aliases with this prefix. */
    char *plain = xstrdup(text_or(text_after_prefix(symbol, "__GI_"), symbol));
    remove_clone_suffix(plain);
    for (size_t i = 0; i < COUNT_OF(schemes); i++) {
        char *name = schemes[i].demangle(plain);
        if (name) {
            *language = schemes[i].language;
            free(plain);
            return name;
        }
    }
    return plain;
}
