#include "base/input.h"
#include "base/clock.h"

#include "base/library.h"
#include "sonames.h"

#include <archive.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static struct {
    LIBRARY_MEMBER(archive_read_new);
    LIBRARY_MEMBER(archive_read_support_filter_by_code);
    LIBRARY_MEMBER(archive_read_support_format_raw);
    LIBRARY_MEMBER(archive_read_support_format_empty);
    LIBRARY_MEMBER(archive_read_open);
    LIBRARY_MEMBER(archive_read_next_header);
    LIBRARY_MEMBER(archive_read_data);
    LIBRARY_MEMBER(archive_error_string);
    LIBRARY_MEMBER(archive_read_free);
} libarchive;

/* Only so that plain input need not load libarchive, which takes several milliseconds. */
static const struct {
    const char *magic;
    int filter;
} compressions[] = {
    {"\x28\xb5\x2f\xfd", ARCHIVE_FILTER_ZSTD}, {"\x50\x2a\x4d\x18", ARCHIVE_FILTER_ZSTD},
    {"\x1f\x8b", ARCHIVE_FILTER_GZIP},         {"\xfd\x37zXZ", ARCHIVE_FILTER_XZ},
    {"\x04\x22\x4d\x18", ARCHIVE_FILTER_LZ4},  {"BZh", ARCHIVE_FILTER_BZIP2},
};

struct decompressor {
    struct archive *archive;
    int descriptor;
    bool empty;
    size_t unread; /* the peeked bytes at the start of `block` */
    uint8_t block[128 * KIB];
};

static bool load_libarchive(struct error *error)
{
    const struct library_function functions[] = {
        LIBRARY_FUNCTION(libarchive, archive_read_new),
        LIBRARY_FUNCTION(libarchive, archive_read_support_filter_by_code),
        LIBRARY_FUNCTION(libarchive, archive_read_support_format_raw),
        LIBRARY_FUNCTION(libarchive, archive_read_support_format_empty),
        LIBRARY_FUNCTION(libarchive, archive_read_open),
        LIBRARY_FUNCTION(libarchive, archive_read_next_header),
        LIBRARY_FUNCTION(libarchive, archive_read_data),
        LIBRARY_FUNCTION(libarchive, archive_error_string),
        LIBRARY_FUNCTION(libarchive, archive_read_free),
    };
    return libarchive.archive_read_free ||
           library_load(SONAME_ARCHIVE, functions, COUNT_OF(functions), error);
}

static la_ssize_t supply_block(UNUSED struct archive *archive, void *context, const void **block)
{
    struct decompressor *decompressor = context;
    *block = decompressor->block;
    size_t unread = decompressor->unread;
    decompressor->unread = 0;
    return unread > 0 ? (la_ssize_t)unread
                      : TEMP_FAILURE_RETRY(read(decompressor->descriptor, decompressor->block,
                                                sizeof(decompressor->block)));
}

static bool decompression_failed(const struct input *input, struct error *error)
{
    const char *reason = libarchive.archive_error_string(input->decompressor->archive);
    return error_set(error, "cannot decompress %s: %s", input->name,
                     reason ? reason : "it is cut short or damaged");
}

static bool start_decompressing(struct input *input, int filter, struct error *error)
{
    if (!load_libarchive(error)) {
        return false;
    }
    struct decompressor *decompressor = allocate_zeroed(1, sizeof(*decompressor));
    struct archive *archive = libarchive.archive_read_new();
    if (!archive) {
        out_of_memory();
    }
    decompressor->archive = archive;
    decompressor->descriptor = input->descriptor;
    decompressor->unread = input->head_size;
    memcpy(decompressor->block, input->head, input->head_size);
    input->decompressor = decompressor;
    input->seekable = false;

    libarchive.archive_read_support_filter_by_code(archive, filter);
    libarchive.archive_read_support_format_raw(archive);
    libarchive.archive_read_support_format_empty(archive);
    if (libarchive.archive_read_open(archive, decompressor, NULL, supply_block, NULL) !=
        ARCHIVE_OK) {
        return decompression_failed(input, error);
    }
    struct archive_entry *entry;
    int status = libarchive.archive_read_next_header(archive, &entry);
    decompressor->empty = status == ARCHIVE_EOF;
    return status >= ARCHIVE_OK || decompression_failed(input, error);
}

static ssize_t read_source(struct input *input, void *buffer, size_t size, struct error *error)
{
    struct decompressor *decompressor = input->decompressor;
    if (decompressor) {
        ssize_t result = decompressor->empty
                             ? 0
                             : libarchive.archive_read_data(decompressor->archive, buffer, size);
        return result >= 0 || decompression_failed(input, error) ? result : -1;
    }
    ssize_t result = TEMP_FAILURE_RETRY(read(input->descriptor, buffer, size));
    if (result < 0) {
        error_set_errno(error, "cannot read %s", input->name);
    }
    return result;
}

static bool peek(struct input *input, struct error *error)
{
    ssize_t size = 1;
    for (input->head_size = 0; input->head_size < INPUT_PEEK_SIZE && size > 0;
         input->head_size += (size_t)size) {
        size = read_source(input, input->head + input->head_size,
                           INPUT_PEEK_SIZE - input->head_size, error);
        if (size < 0) {
            return false;
        }
    }
    return true;
}

static bool start_reading(struct input *input, struct error *error)
{
    struct stat status;
    if (fstat(input->descriptor, &status) == 0 && S_ISREG(status.st_mode)) {
        input->seekable = lseek(input->descriptor, 0, SEEK_CUR) == 0;
        input->modified =
            status.st_mtime > 0 ? (uint64_t)status.st_mtime * NANOSECONDS_PER_SECOND : 0;
    } else {
        input->is_named_file = false;
    }
    if (!peek(input, error)) {
        return false;
    }
    for (size_t i = 0; i < COUNT_OF(compressions); i++) {
        size_t length = strlen(compressions[i].magic);
        if (input->head_size >= length && memcmp(input->head, compressions[i].magic, length) == 0) {
            return start_decompressing(input, compressions[i].filter, error) && peek(input, error);
        }
    }
    return true;
}

bool input_open(struct input *input, const char *path, struct error *error)
{
    bool standard = strcmp(path, "-") == 0;
    *input = (struct input){
        .name = standard ? "standard input" : path,
        .is_named_file = !standard,
        .descriptor =
            standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC),
    };
    if (input->descriptor < 0) {
        return error_set_errno(error, "cannot open %s", input->name);
    }
    if (!start_reading(input, error)) {
        input_close(input);
        return false;
    }
    return true;
}

ssize_t input_read(struct input *input, void *buffer, size_t size, struct error *error)
{
    size_t from_head = min_u64(size, input->head_size - input->head_used);
    if (from_head == 0) {
        return read_source(input, buffer, size, error);
    }
    memcpy(buffer, input->head + input->head_used, from_head);
    input->head_used += from_head;
    return (ssize_t)from_head;
}

void input_close(struct input *input)
{
    if (input->decompressor) {
        libarchive.archive_read_free(input->decompressor->archive);
        free(input->decompressor);
        input->decompressor = NULL;
    }
    close_indirect(&input->descriptor);
    input->descriptor = -1;
}
