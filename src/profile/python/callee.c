#include "profile/python/callee.h"

#include "base/text.h"
#include "profile/python/callables.h"
#include "profile/python/objects.h"

#define MAX_FRAME_BYTES 4096

/* These often return a function, so none is taken for an alias. */
static const char *const give_functions[] = {"getattr", "type", "next", "get", "pop", "setdefault", NULL};

/* This is a frame from its start to the slots of a call. */
struct frame_view {
    const struct python_runtime *runtime;
    uint64_t address;
    const uint8_t *copy;
    size_t slot, size;
    uint8_t own_copy[MAX_FRAME_BYTES];
};

static bool has_same_instruction(const struct python_layout *layout, const uint8_t *a, const uint8_t *b)
{
    return word_at(a, layout->frame.code) == word_at(b, layout->frame.code) &&
           int_at(a, layout->frame.instruction) == int_at(b, layout->frame.instruction);
}

static bool open_view(struct frame_view *view, const struct frame *frame, const struct call_site *site,
                      struct memory_copy memory)
{
    const struct python_layout *layout = view->runtime->layout;
    if (!memory_copy_has(memory, frame->address, frame_header_size(layout)))
        return false;
    view->address = frame->address;
    view->copy = memory.data + (frame->address - memory.start);
    uint64_t values = layout->frame.values ? word_at(view->copy, layout->frame.values) - frame->address
                                           : layout->frame.locals + 8 * (uint64_t)frame->code->local_count;
    view->slot = values + 8 * (size_t)site->slot;
    view->size = view->slot + (site->kind == SITE_CALL_AFTER_NULL ? 16 : 8);
    if (values < layout->frame.locals || values > MAX_FRAME_BYTES || view->size > MAX_FRAME_BYTES)
        return false;
    if (memory_copy_has(memory, frame->address, view->size))
        return true;
    bool is_same = address_space_read(view->runtime->space, frame->address, view->own_copy, view->size) &&
                   has_same_instruction(layout, view->copy, view->own_copy);
    view->copy = view->own_copy;
    return is_same;
}

static uint64_t reference_at(const struct frame_view *view, size_t offset)
{
    uint64_t word = word_at(view->copy, offset);
    /* From 3.14, a reference with all its tags is a small number. */
    return (word & REFERENCE_TAGS) == REFERENCE_TAGS ? 0 : word & ~(uint64_t)REFERENCE_TAGS;
}

static bool stands_still(const struct frame_view *view)
{
    uint8_t now[MAX_FRAME_BYTES];
    return address_space_read(view->runtime->space, view->address, now, view->size) &&
           has_same_instruction(view->runtime->layout, view->copy, now) &&
           memcmp(view->copy + view->slot, now + view->slot, view->size - view->slot) == 0;
}

/* Modules often import a function under its name with an underscore before it. */
static uint32_t hash_name(const char *name)
{
    uint32_t hash = 0;
    while (*name == '_')
        name++;
    for (; *name; name++)
        hash = hash * 31 + (uint8_t)*name;
    return hash;
}

static void read_loaded_name(const struct python_runtime *runtime, const struct python_code *code, struct load *load)
{
    uint64_t item = code->loaded_names + runtime->layout->object.items + 8 * (uint64_t)load->number;
    char *name = python_read_string(runtime, runtime_read_word(runtime, item));
    enum load_kind kind = !name ? LOAD_UNKNOWN : text_is_one_of(name, give_functions) ? LOAD_TRUE_NAME : LOAD_NAME_HASH;
    *load = (struct load){kind, hash_name(text_or(name, ""))};
    free(name);
}

static bool is_what_was_loaded(const struct frame_view *view, const struct python_code *code, struct load *load,
                               uint64_t address, const struct callable *callable)
{
    if (load->kind == LOAD_NAME)
        read_loaded_name(view->runtime, code, load);
    size_t variable = view->runtime->layout->frame.locals + 8 * (size_t)load->number;
    if (load->kind == LOAD_LOCAL)
        return variable < view->slot && reference_at(view, variable) == address;
    if (load->kind == LOAD_UNKNOWN || load->number != hash_name(callable->own_name))
        return false;
    load->kind = LOAD_TRUE_NAME;
    return true;
}

enum callee_proof callee_find(struct code_cache *cache, const struct frame *frame, uint32_t instruction,
                              struct memory_copy memory, struct code_names **names)
{
    static struct frame_view view;
    view.runtime = cache->runtime;
    struct call_site *site = call_sites_at(code_cache_call_sites(cache, frame->code), instruction);
    if (!site || !open_view(&view, frame, site, memory))
        return CALLEE_NONE;
    /* No result is NULL, so this call has not returned. */
    bool is_after_null = site->kind == SITE_CALL_AFTER_NULL && !reference_at(&view, view.slot);
    uint64_t address = reference_at(&view, view.slot + (is_after_null ? 8 : 0));
    struct callable *callable = site->kind == SITE_SEARCH ? callable_that_searches(cache, address)
                                : site->kind == SITE_WITH ? callable_that_enters(cache, address)
                                                          : callable_at(cache, address);
    if (!callable)
        return CALLEE_NONE;
    *names = &callable->names;
    if (site->kind == SITE_SEARCH || site->kind == SITE_WITH ||
        is_what_was_loaded(&view, frame->code, &site->load, address, callable))
        return CALLEE_SURE;
    /* A `with` calls these two without loading a name. */
    if (is_after_null || text_equal(callable->own_name, "__enter__") || text_equal(callable->own_name, "__exit__"))
        return stands_still(&view) ? CALLEE_SURE : CALLEE_NONE;
    bool may_be_alias = site->load.kind != LOAD_LOCAL && site->load.kind != LOAD_TRUE_NAME;
    return may_be_alias && stands_still(&view) ? CALLEE_UNLESS_RETURNED : CALLEE_NONE;
}
