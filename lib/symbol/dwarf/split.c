#include "symbol/dwarf/split.h"

static bool open_matching_unit(struct split_unit *split)
{
    const struct unit_offsets *units = dwarf_file_units(&split->file);
    for (size_t i = 0; i < units->count; i++) {
        if (dwarf_unit_open(&split->unit, &split->file, units->items[i], split->skeleton) &&
            split->unit.id == split->skeleton->id) {
            return true;
        }
        dwarf_unit_close(&split->unit);
    }
    dwarf_file_deinit(&split->file);
    return false;
}

static bool holds_split_unit(struct object *object, void *context)
{
    struct split_unit *split = context;
    dwarf_file_load(&split->file, object, ".dwo", split->skeleton->file->loaded);
    return open_matching_unit(split);
}

bool split_unit_open(struct split_unit *split, const struct dwarf_source *source,
                     struct dwarf_unit *skeleton)
{
    *split = (struct split_unit){.skeleton = skeleton};
    if (source->package && dwarf_file_from_package(&split->file, source->package, skeleton->id) &&
        open_matching_unit(split)) {
        return true;
    }
    const char *name = dwarf_unit_string(skeleton, skeleton->attributes[AT_SPLIT_NAME]);
    const char *directory = dwarf_unit_string(skeleton, skeleton->attributes[AT_DIRECTORY]);
    if (directory && name[0] != '/') {
        buffer_printf(&split->wanted_path, "%s/", directory);
    }
    buffer_append_string(&split->wanted_path, name);
    split->object = finder_open_split(source->finder, source->snapshot, source->module,
                                      buffer_string(&split->wanted_path), skeleton->id,
                                      holds_split_unit, split);
    return split->object != NULL;
}

void split_unit_close(struct split_unit *split)
{
    dwarf_unit_close(&split->unit);
    dwarf_file_deinit(&split->file);
    object_close(split->object);
    buffer_deinit(&split->wanted_path);
}
