#include "runtime/go/file.h"

#include "base/map.h"
#include "runtime/go/tables.h"

#include <elf.h>

struct go_file {
    struct memory memory;
    struct object *object;
    struct go_tables tables;
    struct extent data;
    uint8_t *relocated; /* a copy of `data`, or NULL */
    struct map symbols;
    struct arena arena;
};

static enum memory_status read_file(struct memory *memory, uint64_t address, void *buffer,
                                    size_t size)
{
    struct go_file *file = CONTAINER_OF(memory, struct go_file, memory);
    memory->window_address = align_down(address, MEMORY_PAGE_SIZE);
    memory->window = object_bytes_at(file->object, memory->window_address);
    if (file->relocated && extent_holds(file->data, address)) {
        memory->window_address = file->data.address;
        memory->window = (struct bytes){file->relocated, file->data.size};
    } else if (memory->window.size <= address - memory->window_address) {
        memory->window_address = address;
        memory->window = object_bytes_at(file->object, address);
    }
    uint64_t offset = address - memory->window_address;
    if (offset >= memory->window.size || size > memory->window.size - offset) {
        return MEMORY_UNMAPPED;
    }
    memcpy(buffer, memory->window.data + offset, size);
    return MEMORY_OK;
}

/* Some linkers leave a position-independent file's pointers zero, with the value in an addend. */
static bool relocate_data(struct go_file *file)
{
    struct object *object = file->object;
    struct object_section section;
    struct bytes data = object_bytes_at(object, file->data.address);
    if (object->encoding.word_size != sizeof(uint64_t) || object->encoding.big_endian ||
        data.size < file->data.size ||
        !(object->format->section(object, ".rela.dyn", &section) ||
          object->format->section(object, ".rela", &section))) {
        return false;
    }
    file->relocated = arena_copy(&file->arena, data.data, file->data.size);
    file->memory.window.size = 0;
    for (struct cursor rows = cursor_over(section.contents, object->encoding);
         cursor_more(&rows);) {
        uint64_t offset = cursor_u64(&rows) - file->data.address;
        bool has_symbol = ELF64_R_SYM(cursor_u64(&rows)) != 0;
        struct bytes addend = cursor_bytes(&rows, sizeof(uint64_t));
        if (addend.data && !has_symbol && offset < file->data.size &&
            file->data.size - offset >= addend.size) {
            memcpy(file->relocated + offset, addend.data, addend.size);
        }
    }
    return true;
}

static bool find_tables(struct go_file *file)
{
    struct object *object = file->object;
    struct object_section build;
    if (!object->format->section(object, ".go.buildinfo", &build)) {
        return false;
    }
    unsigned release =
        go_find_release(&file->memory, (struct extent){build.address, build.contents.size});
    file->data = go_data_segment(object->segments.items, object->segments.count);
    return release >= GO_OLDEST_RELEASE &&
           (go_tables_find(&file->tables, &file->memory, file->data, release) ||
            (relocate_data(file) &&
             go_tables_find(&file->tables, &file->memory, file->data, release)));
}

struct go_file *go_file_open(struct object *object)
{
    if (!object->format->has_section(object, ".go.buildinfo")) {
        return NULL;
    }
    struct go_file *file = allocate_zeroed(1, sizeof(*file));
    file->memory = (struct memory){.read = read_file, .encoding = object->encoding};
    file->object = object;
    if (!find_tables(file)) {
        go_file_close(file);
        return NULL;
    }
    return file;
}

void go_file_close(struct go_file *file)
{
    if (file) {
        map_deinit(&file->symbols);
        arena_deinit(&file->arena);
        free(file);
    }
}

static struct symbol find_symbol(struct go_file *file, uint64_t address)
{
    struct go_function function;
    if (!go_function_at(&file->tables, &file->memory, address, &function)) {
        return (struct symbol){0};
    }
    struct source_frame chain[GO_INLINE_LIMIT];
    size_t count =
        go_source_chain(&file->tables, &file->memory, &function, address, &file->arena, chain);
    if (!chain[count - 1].function) {
        return (struct symbol){0};
    }
    return (struct symbol){arena_copy(&file->arena, chain, count * sizeof(*chain)), count,
                           function.entry};
}

struct symbol go_file_lookup(struct go_file *file, uint64_t address)
{
    if (!go_tables_cover(&file->tables, address)) {
        return (struct symbol){0};
    }
    void **slot = map_slot(&file->symbols, address);
    if (!*slot) {
        struct symbol symbol = find_symbol(file, address);
        *slot = arena_copy(&file->arena, &symbol, sizeof(symbol));
    }
    return *(const struct symbol *)*slot;
}
