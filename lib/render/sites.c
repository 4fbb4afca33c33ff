#include "render/sites.h"

#include "base/text.h"

#include <ctype.h>

static void append_key_string(struct buffer *key, const char *text)
{
    buffer_append(key, text ? text : "", text ? strlen(text) + 1 : 1);
}

static void append_place_key(struct buffer *key, const struct site_content *content)
{
    const struct managed_site *source = &content->source;
    append_key_string(key, source->kind);
    append_key_string(key, source->function);
    append_key_string(key, source->signature);
    append_key_string(key, source->file);
    append_key_string(key, source->wrapper);
    append_key_string(key, source->module ? text_base_name(source->module) : NULL);
    /* Which calls a JIT inlines varies from moment to moment. */
    unsigned varying = content->flags & SITE_MANAGED ? SITE_INLINED | SITE_APPROXIMATE : 0;
    uint64_t numbers[] = {source->line, content->flags & ~varying,
                          source->line ? 0 : content->address,
                          source->line ? 0 : (uint64_t)source->bytecode_offset};
    buffer_append(key, numbers, sizeof(numbers));
}

static void append_rest_of_key(struct buffer *key, const struct site_content *content)
{
    append_key_string(key, content->source.module);
    append_key_string(key, content->source.tier);
    append_key_string(key, content->source.generic_arguments);
    append_key_string(key, content->build_id);
    uint64_t numbers[] = {content->address, content->source.column, content->flags,
                          (uint64_t)content->source.bytecode_offset,
                          (uint64_t)content->source.native_offset};
    buffer_append(key, numbers, sizeof(numbers));
}

/* Every Python package has an __init__.py, and most of Node's an index.js: their folder is kept. */
static const char *short_file_name(const char *path)
{
    const char *name = text_base_name(path);
    if (name > path && (strcmp(name, "__init__.py") == 0 || strcmp(name, "index.js") == 0)) {
        for (name--; name > path && name[-1] != '/'; name--) {
        }
    }
    return name;
}

static const char *label_of(struct arena *arena, const struct site_content *content)
{
    const struct managed_site *source = &content->source;
    if (content->flags & SITE_GAP) {
        return "[missing frames]";
    }
    if (content->flags & SITE_CUT) {
        return arena_printf(arena, "[incomplete: %s]", source->function ? source->function : "?");
    }
    if (source->function) {
        /* Such functions are named within their file alone: `run`, `<module>`. */
        bool needs_file = (content->flags & SITE_MANAGED) && source->file && !source->signature;
        return needs_file
                   ? arena_printf(arena, "%s (%s)", source->function, short_file_name(source->file))
                   : source->function;
    }
    if (source->module && content->address) {
        return arena_printf(arena, "%s+0x%" PRIx64, text_base_name(source->module),
                            content->address);
    }
    if (strcmp(source->kind, KIND_NATIVE) != 0) {
        return arena_printf(arena, "[%s]", source->kind);
    }
    return arena_printf(arena, "0x%" PRIx64, content->address);
}

uint32_t sites_add(struct sites *sites, const struct site_content *content)
{
    struct buffer *key = &sites->scratch;
    key->count = 0;
    append_place_key(key, content);
    size_t place_size = key->count;
    append_rest_of_key(key, content);
    uint32_t number = interner_add(&sites->keys, buffer_bytes(key));
    if (number < sites->list.count) {
        return number;
    }

    key->count = place_size;
    struct site site = {.content = *content,
                        .place = interner_add(&sites->places, buffer_bytes(key)),
                        .matches = VERDICT_UNKNOWN};
    struct managed_site *source = &site.content.source;
    const char **strings[] = {
        &source->kind,         &source->function, &source->signature, &source->file,
        &source->module,       &source->tier,     &source->wrapper,   &source->generic_arguments,
        &site.content.build_id};
    for (size_t index = 0; index < COUNT_OF(strings); index++) {
        *strings[index] = text_copy_printable(&sites->arena, &sites->scratch, *strings[index]);
    }
    source->kind = source->kind ? source->kind : KIND_NATIVE;
    site.label = label_of(&sites->arena, &site.content);
    VECTOR_PUSH(&sites->list, site);
    return number;
}

uint32_t sites_add_named(struct sites *sites, const char *kind, const char *name, unsigned flags)
{
    struct managed_site source = UNKNOWN_SITE(kind);
    source.function = name;
    return sites_add(sites, &(struct site_content){.source = source, .flags = flags});
}

void sites_deinit(struct sites *sites)
{
    VECTOR_DEINIT(&sites->list);
    interner_deinit(&sites->keys);
    interner_deinit(&sites->places);
    arena_deinit(&sites->arena);
    buffer_deinit(&sites->scratch);
    *sites = (struct sites){0};
}

void append_folded_label(struct buffer *out, const char *label)
{
    size_t start = out->count;
    size_t size = strlen(label);
    buffer_append(out, label, size);
    char *copy = out->items + start;
    for (char *next = copy; (next = memchr(next, ';', size - (size_t)(next - copy)));) {
        *next = ':';
    }
    /* A last word that is a number would be read as a count, and "# " as a comment. */
    size_t end = size;
    while (end > 0 && (isdigit((unsigned char)copy[end - 1]) || copy[end - 1] == '.')) {
        end--;
    }
    if (end > 0 && copy[end - 1] == ' ') {
        copy[end - 1] = '_';
    }
    if (text_starts_with(label, "# ")) {
        copy[1] = '_';
    }
}
