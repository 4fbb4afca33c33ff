/* The input is eight bytes of choices, then memory that serves as stack, code and data alike. */
#include "render/cause.h"
#include "cause/find.h"
#include "fuzz.h"
#include "unit/check.h"

enum { BASE = 0x10000, MEMORY_SIZE = 8 * KIB, STACK = BASE + 0x100, CODE = BASE + 0x1000 };

/* So that the readers which go by a function's name are reached. */
static void name_code(struct snapshot *snapshot, unsigned choice)
{
    static const char *const names[] = {"_Py_FatalErrorFunc", "_ZSt9terminatev", "",
                                        "rust_panic_with_hook"};
    for (uint64_t address = CODE; address < CODE + 64; address++) {
        CLEANUP(buffer_deinit) struct buffer value = {0};
        fact_append_function(&value,
                             (struct function){CODE, CODE + 64, names[choice % COUNT_OF(names)]});
        const char *key = arena_printf(&snapshot->arena, "function:%" PRIx64, address);
        snapshot_add_fact(snapshot, (struct fact){BASE, key, buffer_bytes(&value)});
    }
}

static struct thread crashed_thread(const struct arch *arch, uint64_t pc)
{
    struct thread thread = {.tid = 1, .crashed = true, .thread_pointer = BASE + 0x80};
    for (unsigned slot = 0; slot < arch->register_count; slot++) {
        registers_set(&thread.registers, slot, BASE + 0x200 + 16 * slot);
    }
    registers_set(&thread.registers, arch->sp, STACK);
    registers_set(&thread.registers, arch->pc, pc);
    return thread;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const machines[] = {"x86_64", "i386", "aarch64", "powerpc"};
    static const char *const signals[] = {"SIGABRT", "SIGSEGV", "SIGBUS", "SIGFPE", "SIGILL"};
    struct cursor input = cursor_over((struct bytes){data, size}, LITTLE_ENDIAN_64);
    const struct arch *arch = arch_by_name(machines[cursor_u8(&input) % COUNT_OF(machines)]);
    CLEANUP(snapshot_deinit) struct snapshot snapshot = {.arch = arch, .os = "linux", .pid = 1};
    snapshot.signal = signals[cursor_u8(&input) % COUNT_OF(signals)];
    snapshot.signal_origin = (struct signal_origin){true, (int8_t)cursor_u8(&input), 1};
    name_code(&snapshot, cursor_u8(&input));
    VECTOR_PUSH(&snapshot.threads, crashed_thread(arch, CODE + cursor_u8(&input)));
    snapshot.has_fault_address = cursor_u8(&input) & 1;
    snapshot.fault_address = (uint64_t)cursor_u16(&input) << 4;

    uint8_t bytes[MEMORY_SIZE] = {0};
    size_t used = min_u64(cursor_left(&input), sizeof(bytes));
    memcpy(bytes, data + size - cursor_left(&input), used);
    struct memory memory =
        memory_of_bytes(BASE, (struct bytes){bytes, sizeof(bytes)}, arch->encoding);
    VECTOR_PUSH(&snapshot.mappings,
                (struct mapping){BASE, BASE + MEMORY_SIZE,
                                 .flags = MAPPING_READ | MAPPING_WRITE | MAPPING_EXECUTE});
    VECTOR_PUSH(&snapshot.modules,
                (struct module){BASE, BASE + MEMORY_SIZE, .path = "/fuzz", .flags = MODULE_MAIN});
    CLEANUP(notices_deinit) struct notices notices = {0};
    struct target target = {.snapshot = &snapshot,
                            .arch = arch,
                            .memory = &memory,
                            .unrecorded = &memory,
                            .notices = &notices};
    cause_find(&target, &(struct runtime_set){.target = &target});

    const char *message = snapshot.cause.message;
    CHECK(snapshot.cause.kind);
    CHECK(!message || strlen(message) <= CAUSE_MESSAGE_LIMIT + strlen("..."));
    CLEANUP(buffer_deinit) struct buffer text = {0};
    cause_write_text((struct pen){&text, false}, &snapshot);
    size_t lines = 0;
    for (size_t i = 0; i < text.count; i++) {
        CHECK(text.items[i] != '\033');
        lines += text.items[i] == '\n';
    }
    CHECK(lines == 1 || lines == 2);
    return 0;
}
