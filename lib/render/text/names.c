#include "render/text/names.h"

#include "base/text.h"

/* Leaves an ellipsis between the brackets at `open` and `close`, if that is shorter. */
static size_t empty_brackets(struct buffer *name, size_t open, size_t close)
{
    size_t size = strlen(ELLIPSIS);
    if (close - open - 1 <= size) {
        return close;
    }
    size_t new_close = open + 1 + size;
    memcpy(name->items + open + 1, ELLIPSIS, size);
    memmove(name->items + new_close, name->items + close, name->count - close);
    name->count -= close - new_close;
    return new_close;
}

static bool follows(const struct buffer *name, size_t offset, const char *word)
{
    size_t size = strlen(word);
    return offset >= size && memcmp(name->items + offset - size, word, size) == 0;
}

/* The brackets of operator<, operator<< and operator-> have no partner. */
static bool is_operator(const struct buffer *name, size_t offset)
{
    return follows(name, offset, "operator") || follows(name, offset, "operator<") ||
           follows(name, offset, "operator>") || follows(name, offset, "operator<=") ||
           follows(name, offset, "-");
}

/* The offset of the bracket that closes the one at `open`, or zero. */
static size_t find_partner(const struct buffer *name, size_t open, char closing)
{
    size_t depth = 0;
    for (size_t offset = open; offset < name->count; offset++) {
        char character = name->items[offset];
        if ((character != name->items[open] && character != closing) ||
            (closing == '>' && is_operator(name, offset))) {
            continue;
        }
        depth = character == closing ? depth - 1 : depth + 1;
        if (depth == 0) {
            return offset;
        }
    }
    return 0;
}

/*
 * Empties each outermost pair that follows a name. Those that start one are part of it:
 * "(anonymous namespace)::run", Go's "http.(*conn).serve", Rust's "<T as Trait>::run".
 */
static void empty_lists(struct buffer *name, char opening, char closing)
{
    for (size_t offset = 1; offset < name->count; offset++) {
        if (name->items[offset] != opening || strchr(" .:/", name->items[offset - 1]) ||
            (opening == '<' && is_operator(name, offset))) {
            continue;
        }
        size_t close = find_partner(name, offset, closing);
        if (close == 0) {
            return;
        }
        offset = empty_brackets(name, offset, close);
    }
}

void names_shorten_function(struct buffer *name, size_t limit)
{
    static const char pairs[] = "()<>[]";
    for (const char *pair = pairs; *pair && name->count > limit; pair += 2) {
        empty_lists(name, pair[0], pair[1]);
    }
}

void names_normalize_path(struct buffer *path)
{
    size_t root = path->count > 0 && path->items[0] == '/';
    size_t kept = root;
    size_t floor = root; /* what lies before it cannot be taken back: the root, or "../" */
    for (size_t start = root, end = 0; start < path->count; start = end + 1) {
        const char *slash = memchr(path->items + start, '/', path->count - start);
        end = slash ? (size_t)(slash - path->items) : path->count;
        size_t size = end - start;
        bool is_dots = size <= 2 && memcmp(path->items + start, "..", size) == 0;
        if (slash && is_dots && size == 2 && kept > floor) {
            for (kept--; kept > floor && path->items[kept - 1] != '/'; kept--) {
            }
        } else if (!slash || !is_dots || size == 2) {
            size += slash != NULL;
            memmove(path->items + kept, path->items + start, size);
            kept += size;
            floor = is_dots ? kept : floor;
        }
    }
    path->count = kept;
}

bool names_is_object_file(const char *path)
{
    return text_ends_with(path, ".o") || text_ends_with(path, ".os") ||
           text_ends_with(path, "<artificial>") || strstr(path, "-cgu.");
}
