#include "symbol/cache.h"

#include "base/file.h"
#include "base/output.h"
#include "base/text.h"
#include "symbol/folders.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define FILE_SUFFIX ".symbols"
#define LIMIT_VARIABLE "BTKIT_CACHE_MIB"

enum { DEFAULT_LIMIT_MIB = 1024, TABLE_ALIGNMENT = 8, REFRESH_SECONDS = 3600 };

/* The file is this header, its entries, and their tables. */
struct file_header {
    uint64_t key, entry_count;
};

struct file_entry {
    uint64_t offset, size, hash;
};

struct cache_slot {
    struct bytes table;
    bool examined; /* the file has nothing more to say of it */
    bool lasting;
};

char *cache_default_directory(void)
{
    const char *caches = getenv("XDG_CACHE_HOME");
    const char *home = getenv("HOME");
    struct buffer path = {0};
    if (caches && caches[0] == '/') {
        buffer_printf(&path, "%s/btkit", caches);
    } else if (home && home[0]) {
        buffer_printf(&path, "%s/.cache/btkit", home);
    } else {
        return NULL;
    }
    buffer_string(&path);
    return path.items;
}

static size_t entry_count(const struct cache *cache)
{
    const struct file_header *header = (const void *)cache->file.data;
    if (cache->file.size < sizeof(*header) || header->key != cache->key) {
        return 0;
    }
    return min_u64(header->entry_count,
                   (cache->file.size - sizeof(*header)) / sizeof(struct file_entry));
}

/* What the file claims to hold in a slot. */
static struct bytes stored_table(const struct cache *cache, size_t slot, uint64_t *hash)
{
    if (slot >= entry_count(cache)) {
        return (struct bytes){0};
    }
    const struct file_entry *entries =
        (const void *)(cache->file.data + sizeof(struct file_header));
    struct file_entry entry = entries[slot];
    *hash = entry.hash;
    bool fits = entry.size > 0 && entry.offset % TABLE_ALIGNMENT == 0 &&
                entry.offset <= cache->file.size && entry.size <= cache->file.size - entry.offset;
    return fits ? (struct bytes){cache->file.data + entry.offset, entry.size} : (struct bytes){0};
}

/* A whole table in the wrong slot, or in the wrong file, fails too. */
static uint64_t hash_table(const struct cache *cache, size_t slot, struct bytes table)
{
    return (bytes_hash(table) ^ cache->key) + slot;
}

void cache_open_bytes(struct cache *cache, struct bytes file, uint64_t key)
{
    *cache = (struct cache){.key = key, .file = file};
}

void cache_open(struct cache *cache, const char *directory, uint64_t key)
{
    cache_open_bytes(cache, (struct bytes){0}, key);
    if (!directory) {
        return;
    }
    struct buffer path = {0};
    buffer_printf(&path, "%s/%016" PRIx64 FILE_SUFFIX, directory, key);
    buffer_string(&path);
    cache->path = path.items;
    struct stat status;
    /* Another user's file could name anything, as when sudo keeps $HOME. */
    if (stat(cache->path, &status) == 0 && status.st_uid == geteuid() &&
        file_map(cache->path, &cache->file) && time(NULL) - status.st_mtime > REFRESH_SECONDS) {
        utimensat(AT_FDCWD, cache->path, NULL, 0);
    }
}

void cache_close(struct cache *cache)
{
    if (cache->path && cache->file.data) {
        file_unmap(&cache->file);
    }
    free(cache->path);
    map_deinit(&cache->slots);
}

static struct cache_slot *slot_at(struct cache *cache, size_t slot)
{
    void **known = map_slot(&cache->slots, slot);
    if (!*known) {
        *known = ARENA_NEW(&cache->slots.entries, struct cache_slot, 1);
        cache->slot_count = max_u64(cache->slot_count, slot + 1);
    }
    return *known;
}

struct bytes cache_get(struct cache *cache, size_t slot)
{
    struct cache_slot *known = slot_at(cache, slot);
    if (!known->examined) {
        uint64_t hash = 0;
        struct bytes table = stored_table(cache, slot, &hash);
        known->examined = true;
        known->lasting = table.data && hash_table(cache, slot, table) == hash;
        known->table = known->lasting ? table : (struct bytes){0};
    }
    return known->table;
}

void cache_put(struct cache *cache, size_t slot, struct bytes table, bool lasting)
{
    *slot_at(cache, slot) = (struct cache_slot){table, true, lasting};
    cache->changed |= lasting;
}

static uint64_t size_limit(void)
{
    const char *text = getenv(LIMIT_VARIABLE);
    char *end = NULL;
    uint64_t limit = text ? strtoull(text, &end, 10) : 0;
    return (text && end > text && !*end ? min_u64(limit, UINT32_MAX) : DEFAULT_LIMIT_MIB) * MIB;
}

struct old_file {
    uint64_t time, size;
    const char *name;
};

/* Entries, and the temporary files that interrupted runs left. */
static bool is_ours(const char *name)
{
    return text_ends_with(name, FILE_SUFFIX) || text_starts_with(name, ".btkit-");
}

static void make_room(const char *directory, uint64_t allowed, const char *replaced)
{
    DIR *listing = opendir(directory);
    if (!listing) {
        return;
    }
    CLEANUP(arena_deinit) struct arena names = {0};
    VECTOR(struct old_file) files = {0};
    uint64_t total = 0;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        struct stat status;
        if (is_ours(entry->d_name) && strcmp(entry->d_name, replaced) != 0 &&
            fstatat(dirfd(listing), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
            VECTOR_PUSH(&files,
                        (struct old_file){(uint64_t)status.st_mtime, (uint64_t)status.st_size,
                                          arena_string(&names, entry->d_name)});
            total += (uint64_t)status.st_size;
        }
    }
    VECTOR_SORT_BY_KEY(&files);
    for (size_t i = 0; i < files.count && total > allowed; i++) {
        unlinkat(dirfd(listing), files.items[i].name, 0);
        total -= files.items[i].size;
    }
    VECTOR_DEINIT(&files);
    closedir(listing);
}

static bool write_file(const char *path, struct iovec *pieces, size_t count, uint64_t size,
                       struct error *error)
{
    struct rlimit file_limit;
    uint64_t limit = size_limit();
    if (size > limit) {
        return error_set(error,
                         "cannot write %s: it would exceed the cache's size; raise " LIMIT_VARIABLE,
                         path);
    }
    /* A write past this limit would end the program with a signal. */
    if (getrlimit(RLIMIT_FSIZE, &file_limit) == 0 && size > file_limit.rlim_cur) {
        return error_set(error, "cannot write %s: %s", path, strerror(EFBIG));
    }
    CLEANUP(arena_deinit) struct arena arena = {0};
    const char *name = text_base_name(path);
    const char *directory = arena_text(&arena, path, (size_t)(name - path));
    if (!folders_create_for(path, S_IRWXU, error)) {
        return false;
    }
    make_room(directory, limit - size, name);
    struct output output;
    if (!output_open(&output, path, NULL, 0, error)) {
        return false;
    }
    return output_close(&output, output_write_pieces(&output, pieces, count, error), error);
}

bool cache_save(struct cache *cache, struct error *error)
{
    if (!cache->path || !cache->changed) {
        return true;
    }
    cache->changed = false;
    struct file_header header = {cache->key, max_u64(cache->slot_count, entry_count(cache))};
    AUTO_FREE struct file_entry *entries = allocate_zeroed(header.entry_count, sizeof(*entries));
    AUTO_FREE struct iovec *pieces = allocate_zeroed(header.entry_count + 2, sizeof(*pieces));
    pieces[0] = (struct iovec){&header, sizeof(header)};
    pieces[1] = (struct iovec){entries, header.entry_count * sizeof(*entries)};
    size_t piece_count = 2;
    uint64_t size = pieces[0].iov_len + pieces[1].iov_len;
    for (size_t i = 0; i < header.entry_count; i++) {
        struct bytes table = cache_get(cache, i);
        if (slot_at(cache, i)->lasting) {
            entries[i] = (struct file_entry){size, table.size, hash_table(cache, i, table)};
            pieces[piece_count++] = (struct iovec){without_const(table.data), table.size};
            size += table.size;
        }
    }
    return write_file(cache->path, pieces, piece_count, size, error);
}
