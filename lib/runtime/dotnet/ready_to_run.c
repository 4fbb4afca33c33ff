/* Code that was compiled ahead of time (docs/design/coreclr/botr/readytorun-format.md). */
#include "runtime/dotnet/dotnet.h"

enum { CLI_NATIVE_HEADER = 64, HEADER_MAGIC = 0x525452, HEADER_SECTION_LIMIT = 64 };
enum { SECTION_FUNCTIONS = 102, SECTION_DEBUG_INFO = 105, ARRAY_BLOCK = 16, FUNCLET_LIMIT = 4096 };

/* HashMap and Bucket (hash.h, 8 to 10) */
enum { HASH_BUCKETS = 16, BUCKET_SIZE = 64, BUCKET_SLOTS = 4, BUCKET_VALUES = 32 };
enum { COLLISION_SHIFT = 63, PROBE_LIMIT = 1024 };

static struct scanner find_section(const struct dotnet_image *image, uint32_t wanted)
{
    struct scanner cli = image->metadata.cli_header;
    scanner_skip(&cli, CLI_NATIVE_HEADER);
    struct scanner header = metadata_at(&image->metadata, (uint32_t)scanner_unsigned(&cli, 4));
    bool is_known = scanner_unsigned(&header, 4) == HEADER_MAGIC;
    scanner_skip(&header, 8); /* the version, and flags */
    uint64_t count = is_known ? min_u64(scanner_unsigned(&header, 4), HEADER_SECTION_LIMIT) : 0;
    while (count-- > 0) {
        uint64_t type = scanner_unsigned(&header, 4);
        uint64_t address = scanner_unsigned(&header, 4);
        uint64_t size = scanner_unsigned(&header, 4);
        if (type == wanted && !scanner_failed(&header)) {
            return scanner_over(image->metadata.memory, image->base + address, size);
        }
    }
    return (struct scanner){.probe.failed = true};
}

/* The low bits of the first byte that are set count the bytes that follow. */
static uint32_t read_number(struct scanner *scanner)
{
    uint32_t first = scanner_u8(scanner);
    unsigned more = (unsigned)__builtin_ctz(~first);
    if (more >= 4) {
        return (uint32_t)scanner_unsigned(scanner, 4);
    }
    uint32_t rest = more > 0 ? (uint32_t)scanner_unsigned(scanner, more) : 0;
    return (first | rest << 8) >> (more + 1);
}

/* A sparse array is an index of blocks, each a binary tree over 16 elements. */
static struct scanner find_element(struct scanner array, uint32_t index)
{
    enum { HAS_LOW = 1, HAS_HIGH = 2, TAG_BITS = 2 };
    uint32_t header = read_number(&array);
    size_t width = (size_t)1 << (header & 3);
    struct scanner blocks = array;
    scanner_skip(&blocks, index / ARRAY_BLOCK * width);
    scanner_skip(&array, scanner_unsigned(&blocks, width));
    array.probe.failed |= scanner_failed(&blocks) || index >= header >> TAG_BITS;
    for (uint32_t bit = ARRAY_BLOCK / 2; bit > 0; bit /= 2) {
        struct scanner node = array;
        uint32_t value = read_number(&array);
        if ((index & bit) && (value & HAS_HIGH)) {
            array = node;
            scanner_skip(&array, value >> TAG_BITS);
        } else if ((index & bit) || !(value & HAS_LOW)) {
            array.probe.failed |= value != index % ARRAY_BLOCK << TAG_BITS; /* a lone leaf */
            break;
        }
    }
    return array;
}

/* The MethodDesc whose code starts at `entry_point`, or zero. */
static uint64_t find_method(struct probe *probe, uint64_t buckets, uint64_t entry_point)
{
    uint64_t count = probe_word(probe, buckets);
    probe->failed |= count < 2;
    uint64_t seed = (uint32_t)(entry_point >> 2);
    for (size_t tries = 0; tries < PROBE_LIMIT && !probe->failed; tries++) {
        uint64_t bucket = buckets + (1 + seed % count) * BUCKET_SIZE;
        for (uint64_t slot = 0; slot < BUCKET_SLOTS; slot++) {
            if (probe_word(probe, bucket + slot * POINTER_SIZE) == entry_point) {
                return probe_word(probe, bucket + BUCKET_VALUES + slot * POINTER_SIZE) << 1;
            }
        }
        if (!(probe_word(probe, bucket + BUCKET_VALUES) >> COLLISION_SHIFT)) {
            return 0;
        }
        seed = (uint32_t)(seed + 1 + (uint32_t)((entry_point >> 5) + 1) % (count - 1));
    }
    probe->failed = true;
    return 0;
}

/* Funclets follow their method, and only methods are in the runtime's map. */
static void find_owner(const struct dotnet *dotnet, uint64_t module, uint64_t table, uint32_t index,
                       struct dotnet_position *position)
{
    const struct dotnet_layout *layout = &dotnet->layout;
    struct probe runtime = {.memory = dotnet->target->memory};
    struct probe image = {.memory = position->memory};
    uint64_t info = probe_word(&runtime, module + layout->module.ready_to_run);
    uint64_t buckets = probe_word(&runtime, info + layout->entry_point_map + HASH_BUCKETS);
    for (uint32_t back = 0; back <= index && back < FUNCLET_LIMIT; back++) {
        uint64_t start = position->image->base +
                         probe_u32(&image, table + (uint64_t)(index - back) * FUNCTION_ENTRY_SIZE);
        uint64_t method = find_method(&runtime, buckets, start);
        if (image.failed || runtime.failed) {
            return;
        }
        if (method != 0) {
            position->method = method;
            position->method_start = start;
            position->method_index = index - back;
            return;
        }
        /* The map may be growing. An entry with debug information is no funclet, so stop there. */
        struct scanner debug_info =
            find_element(find_section(position->image, SECTION_DEBUG_INFO), index - back);
        if (!scanner_failed(&debug_info)) {
            return;
        }
    }
}

bool dotnet_find_precompiled(struct dotnet *dotnet, uint64_t module,
                             struct dotnet_position *position)
{
    struct dotnet_image *image = dotnet_image_of_module(dotnet, module);
    struct scanner table = find_section(image, SECTION_FUNCTIONS);
    if (scanner_failed(&table) || !image->is_mapped) {
        return false;
    }
    position->image = image;
    position->memory = &image->memory;
    uint32_t count = (uint32_t)(scanner_left(&table) / FUNCTION_ENTRY_SIZE);
    int64_t index = dotnet_find_function(position, image->base, table.address, count);
    if (index >= 0) {
        find_owner(dotnet, module, table.address, (uint32_t)index, position);
    }
    return index >= 0 || position->is_stub;
}

struct scanner dotnet_precompiled_debug_info(const struct dotnet_position *position)
{
    struct scanner element =
        find_element(find_section(position->image, SECTION_DEBUG_INFO), position->method_index);
    uint64_t start = element.address;
    uint32_t distance_back = read_number(&element); /* to an equal one, or zero */
    element.address = distance_back != 0 ? start - distance_back : element.address;
    return element;
}
