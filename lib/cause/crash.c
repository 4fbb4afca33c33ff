#include "cause/crash.h"

bool crash_signal_is(const struct crash *crash, const char *name)
{
    return crash->cause->signal && strcmp(crash->cause->signal, name) == 0;
}

const struct mapping *crash_mapping_at(const struct crash *crash, uint64_t address)
{
    return mappings_find(&crash->target.snapshot->mappings, address);
}

bool crash_allows(const struct crash *crash, uint64_t address, unsigned flags)
{
    const struct mapping *mapping = crash_mapping_at(crash, address);
    return mapping && (mapping->flags & flags);
}

bool crash_allows_access(const struct crash *crash, struct memory_access access)
{
    return crash_allows(crash, access.address, access.writes ? MAPPING_WRITE : MAPPING_READ);
}

struct step crash_step(const struct crash *crash, size_t frame)
{
    return (struct step){.arch = crash->target.arch,
                         .memory = crash->target.memory,
                         .mappings = &crash->target.snapshot->mappings,
                         .callee = crash->stack.frames[frame].registers};
}

bool crash_decode(const struct crash *crash, size_t frame, struct faulting_instruction *instruction)
{
    const struct arch *arch = crash->target.arch;
    return frame < crash->stack.count && arch->faults && arch->faults->decode &&
           arch->faults->decode(arch, crash->target.memory, crash->stack.frames[frame].registers,
                                instruction);
}

struct function crash_function(struct crash *crash, size_t frame)
{
    uint64_t address = frame_lookup_address(&crash->stack.frames[frame]);
    const struct module *module = snapshot_find_module(crash->target.snapshot, address);
    struct function function;
    return module && target_function_at(&crash->target, module, address, &function)
               ? function
               : (struct function){.name = ""};
}

size_t crash_find_frame(struct crash *crash, const char *const *functions)
{
    /* Deeper frames are the application's, whose symbol tables can be slow to index. */
    enum { ABORT_DEPTH_LIMIT = 12 };
    for (size_t frame = 0; frame < min_u64(crash->stack.count, ABORT_DEPTH_LIMIT); frame++) {
        const char *name = crash_function(crash, frame).name;
        size_t length = strcspn(name, "."); /* as in `abort.cold` */
        for (const char *const *wanted = functions; *wanted; wanted++) {
            if (strlen(*wanted) == length && memcmp(name, *wanted, length) == 0) {
                return frame;
            }
        }
    }
    return crash->stack.count;
}

bool crash_has_frame(struct crash *crash, const char *const *functions)
{
    return crash_find_frame(crash, functions) < crash->stack.count;
}

char *crash_read_text(struct crash *crash, uint64_t address, uint64_t size)
{
    char text[CAUSE_MESSAGE_LIMIT + 1];
    size_t wanted = min_u64(size, sizeof(text));
    size_t read = memory_read_prefix(crash->target.memory, address, text, wanted);
    size_t length = strnlen(text, read);
    return length < read || read == wanted ? arena_text(crash->arena, text, length) : NULL;
}
