#include "symbol/tables/cache.h"

#include "base/file.h"
#include "base/output.h"
#include "base/text.h"
#include "symbol/folders.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define FILE_SUFFIX ".symbols"
#define LIMIT_VARIABLE "BTKIT_CACHE_MIB"

enum {
    DEFAULT_LIMIT_MIB = 1024,
    TABLE_ALIGNMENT = 8,
    REFRESH_SECONDS = 3600,
    THREAD_WORTHY_SIZE = 2 * MIB
};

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

void cache_trim(const char *directory)
{
    uint64_t allowed = size_limit();
    DIR *listing = opendir(directory);
    if (!listing) {
        return;
    }
    CLEANUP(arena_deinit) struct arena names = {0};
    VECTOR(struct old_file) files = {0};
    uint64_t total = 0;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        struct stat status;
        if (is_ours(entry->d_name) &&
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

/* It borrows the tables, which never change, so a thread can write it. */
struct new_file {
    const char *path;
    struct file_header header;
    struct file_entry *entries;
    VECTOR(struct iovec) pieces;
    uint64_t size;

    pthread_t thread;
    bool has_thread, written;
    struct error error;
};

static bool write_file(struct new_file *file, struct error *error)
{
    const char *path = file->path;
    struct rlimit file_limit;
    uint64_t limit = size_limit();
    if (file->size > limit) {
        return error_set(error,
                         "cannot write %s: it would exceed the cache's size; raise " LIMIT_VARIABLE,
                         path);
    }
    /* A write past this limit would end the program with a signal. */
    if (getrlimit(RLIMIT_FSIZE, &file_limit) == 0 && file->size > file_limit.rlim_cur) {
        return error_set(error, "cannot write %s: %s", path, strerror(EFBIG));
    }
    if (!folders_create_for(path, S_IRWXU, error)) {
        return false;
    }
    struct output output;
    if (!output_open(&output, path, NULL, 0, error)) {
        return false;
    }
    bool written = output_write_pieces(&output, file->pieces.items, file->pieces.count, error);
    return output_close(&output, written, error);
}

static void *write_new_file(void *context)
{
    struct new_file *file = context;
    file->written = write_file(file, &file->error);
    return NULL;
}

static void add_piece(struct new_file *file, const void *data, size_t size)
{
    VECTOR_PUSH(&file->pieces, (struct iovec){without_const(data), size});
    file->size += size;
}

static void plan_file(struct cache *cache)
{
    size_t count = max_u64(cache->slot_count, entry_count(cache));
    struct new_file *file = cache->new_file = allocate_zeroed(1, sizeof(*file));
    file->path = cache->path;
    file->header = (struct file_header){cache->key, count};
    file->entries = allocate_zeroed(count, sizeof(*file->entries));
    add_piece(file, &file->header, sizeof(file->header));
    add_piece(file, file->entries, count * sizeof(*file->entries));
    for (size_t i = 0; i < count; i++) {
        struct bytes table = cache_get(cache, i);
        if (slot_at(cache, i)->lasting) {
            file->entries[i] =
                (struct file_entry){file->size, table.size, hash_table(cache, i, table)};
            add_piece(file, table.data, table.size);
        }
    }
    cache->changed = false;
}

static bool finish_file(struct cache *cache, struct error *error)
{
    AUTO_FREE struct new_file *file = cache->new_file;
    cache->new_file = NULL;
    if (file->has_thread) {
        pthread_join(file->thread, NULL);
    } else {
        write_new_file(file);
    }
    free(file->entries);
    VECTOR_DEINIT(&file->pieces);
    return file->written || error_set(error, "%s", file->error.message);
}

void cache_start_saving(struct cache *cache)
{
    if (cache->path && cache->changed && !cache->new_file) {
        plan_file(cache);
        struct new_file *file = cache->new_file;
        file->has_thread = file->size >= THREAD_WORTHY_SIZE &&
                           pthread_create(&file->thread, NULL, write_new_file, file) == 0;
    }
}

bool cache_save(struct cache *cache, struct error *error)
{
    bool saved = !cache->new_file || finish_file(cache, error);
    if (cache->path && cache->changed) {
        plan_file(cache);
        saved = finish_file(cache, error);
    }
    return saved;
}
