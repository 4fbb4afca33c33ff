/* The text of /proc, in which a process chooses its own names and paths. */
#include "capture/linux/proc.h"
#include "capture/maps.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = allocate_zeroed(size + 1, 1);
    memcpy(text, data, size);
    struct proc_stat stat;
    struct proc_call call;
    proc_parse_stat(text, &stat);
    proc_parse_call(text, &call);
    proc_status_number(text, "NSpid", 10);

    CLEANUP(interner_deinit) struct interner paths = {0};
    struct mappings mappings = {0};
    maps_parse(text, &paths, &mappings);
    uint64_t covered = 0;
    for (size_t index = 0; index < mappings.count; index++) {
        const struct mapping *mapping = &mappings.items[index];
        if (mapping->start < covered || mapping->end <= mapping->start) {
            abort();
        }
        covered = mapping->end;
    }
    VECTOR_DEINIT(&mappings);
    return 0;
}
