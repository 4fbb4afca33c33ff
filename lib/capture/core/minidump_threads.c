/* A minidump's processor, threads and exception. */
#include "capture/core/minidump.h"

#include "capture/core/signals.h"

enum { SYSTEM_PLATFORM = 20 };
enum { MACOS = 0x8101, IOS = 0x8102, LINUX = 0x8201, ANDROID = 0x8203, LAST_WINDOWS = 3 };
enum { PROCESSOR_X86_64 = 9, PROCESSOR_ARM64 = 12, PROCESSOR_BREAKPAD_ARM64 = 0x8003 };
enum { THREAD_SIZE = 48, THREAD_STACK = 24, THREAD_NAME_SIZE = 12 };
enum {
    EXCEPTION_CODE = 8,
    EXCEPTION_ADDRESS = 24,
    EXCEPTION_DETAILS = 40,
    EXCEPTION_CONTEXT = 160
};

enum mach_exception {
    MACH_BAD_ACCESS = 1,
    MACH_BAD_INSTRUCTION = 2,
    MACH_ARITHMETIC = 3,
    MACH_SOFTWARE = 5,
    MACH_BREAKPOINT = 6,
    MACH_CRASH = 10,
};
enum { MACH_PROTECTION_FAILURE = 2, MACH_MEMORY_ERROR = 10, MACH_SOFTWARE_ABORT = 0x10002 };
enum { MACOS_ILL = 4, MACOS_TRAP, MACOS_ABRT, MACOS_FPE = 8, MACOS_BUS = 10, MACOS_SEGV };
enum { CRASH_SIGNAL_SHIFT = 24, LINUX_LAST_SIGNAL = 64, LINUX_FIRST_FAULT_CODE = 1 };

static const struct {
    uint16_t processor;
    const char *name;
} processor_names[] = {
    {PROCESSOR_X86_64, "x86_64"},
    {PROCESSOR_ARM64, "aarch64"},
    {PROCESSOR_BREAKPAD_ARM64, "aarch64"},
    {0, "i386 (in a minidump)"},
    {1, "mips"},
    {3, "ppc (in a minidump)"},
    {5, "arm"},
    {0x8001, "sparc"},
    {0x8002, "ppc64 (in a minidump)"},
    {0x8004, "mips64"},
    {0x8005, "riscv32"},
    {0x8006, "riscv64"},
};

bool minidump_read_system(struct minidump *dump, struct error *error)
{
    struct core *core = dump->core;
    struct cursor system = minidump_stream(dump, MINIDUMP_SYSTEM);
    uint16_t processor = cursor_u16(&system);
    cursor_seek(&system, SYSTEM_PLATFORM);
    uint32_t platform = cursor_u32(&system);
    if (system.failed) {
        return core_damaged(core, "it does not say what system it is from", error);
    }
    dump->is_macos = platform == MACOS || platform == IOS;
    if (!dump->is_macos && platform != LINUX && platform != ANDROID) {
        return error_set(error, "cannot read %s: it is from %s, not macOS or Linux",
                         core->file.name, platform <= LAST_WINDOWS ? "Windows" : "another system");
    }
    const char *name = "an unknown processor";
    for (size_t i = 0; i < COUNT_OF(processor_names); i++) {
        name = processor_names[i].processor == processor ? processor_names[i].name : name;
    }
    const struct arch *arch = arch_by_name(name);
    if (!arch || !arch->minidump_context.slot_of_word) {
        return core_refuse_architecture(core, name, error);
    }
    core_begin(core, arch, dump->is_macos ? "macos" : "linux", "minidump");
    return true;
}

static void read_context(struct minidump *dump, struct cursor *entry, struct thread *thread)
{
    const struct arch *arch = dump->core->snapshot->arch;
    uint64_t first = arch->minidump_context.offset;
    uint64_t size = (arch->pc + 1U) * sizeof(uint64_t);
    struct extent location = minidump_location(dump, entry);
    struct cursor context = core_file_cursor(&dump->core->file, location.address + first, size);
    if (context.failed || location.size < first + size) {
        thread->note = thread->registers.known ? NULL : "the minidump lacks its registers";
        return;
    }
    thread->note = NULL;
    for (unsigned word = 0; word <= arch->pc; word++) {
        registers_set(&thread->registers, arch->minidump_context.slot_of_word[word],
                      cursor_u64(&context));
    }
}

/* As the kernel turns a Mach exception into a signal. */
static uint32_t signal_of_mach_exception(uint32_t type, uint32_t code, struct cursor details)
{
    /* Crashpad keeps the original exception here, and a crash's first code holds the signal. */
    if (cursor_u64(&details) == MACH_CRASH) {
        return (uint8_t)(cursor_u64(&details) >> CRASH_SIGNAL_SHIFT);
    }
    switch (type) {
    case MACH_BAD_ACCESS:
        return code == MACH_PROTECTION_FAILURE || code == MACH_MEMORY_ERROR ? MACOS_BUS
                                                                            : MACOS_SEGV;
    case MACH_BAD_INSTRUCTION:
        return MACOS_ILL;
    case MACH_ARITHMETIC:
        return MACOS_FPE;
    case MACH_BREAKPOINT:
        return MACOS_TRAP;
    case MACH_SOFTWARE:
        return code == MACH_SOFTWARE_ABORT ? MACOS_ABRT : 0;
    default:
        return 0;
    }
}

static void read_exception(struct minidump *dump)
{
    struct snapshot *snapshot = dump->core->snapshot;
    struct cursor stream = minidump_stream(dump, MINIDUMP_EXCEPTION);
    struct thread *thread = snapshot_find_thread(snapshot, cursor_u32(&stream));
    cursor_seek(&stream, EXCEPTION_CODE);
    uint32_t type = cursor_u32(&stream);
    uint32_t code = cursor_u32(&stream);
    cursor_seek(&stream, EXCEPTION_ADDRESS);
    uint64_t address = cursor_u64(&stream);
    struct cursor details = cursor_at(stream, EXCEPTION_DETAILS);
    cursor_seek(&stream, EXCEPTION_CONTEXT);
    if (stream.failed) {
        return;
    }
    bool fatal = false;
    if (dump->is_macos) {
        fatal = signals_set_fatal(snapshot, signal_of_mach_exception(type, code, details));
        snapshot->has_fault_address = type == MACH_BAD_ACCESS || type == MACH_BAD_INSTRUCTION ||
                                      type == MACH_ARITHMETIC || type == MACH_BREAKPOINT;
        snapshot->fault_address = snapshot->has_fault_address ? address : 0;
    } else if (type <= LINUX_LAST_SIGNAL) {
        fatal = signals_set_fatal(snapshot, type);
        /* Older Breakpads and lldb record the address but leave si_code zero. */
        signals_set_linux_fault(snapshot, code == 0 ? LINUX_FIRST_FAULT_CODE : (int32_t)code,
                                address);
    }
    if (thread) {
        /* The thread list may show it inside the crash handler; this is where it faulted. */
        read_context(dump, &stream, thread);
        thread->crashed = fatal;
    }
}

static void read_names(struct minidump *dump)
{
    struct snapshot *snapshot = dump->core->snapshot;
    CLEANUP(map_deinit) struct map unnamed = {0};
    for (size_t i = 0; i < snapshot->threads.count; i++) {
        *map_slot(&unnamed, (uint64_t)snapshot->threads.items[i].tid) = &snapshot->threads.items[i];
    }
    struct cursor list = minidump_list(dump, MINIDUMP_THREAD_NAMES, THREAD_NAME_SIZE);
    while (cursor_more(&list)) {
        struct thread *thread = map_get(&unnamed, cursor_u32(&list));
        uint64_t offset = cursor_u64(&list);
        if (thread && !thread->name) {
            thread->name = minidump_string(dump, offset);
        }
    }
}

bool minidump_read_threads(struct minidump *dump, struct error *error)
{
    struct cursor list = minidump_list(dump, MINIDUMP_THREADS, THREAD_SIZE);
    while (cursor_more(&list)) {
        struct cursor entry = cursor_slice(&list, THREAD_SIZE);
        struct thread *thread = core_add_thread(dump->core, cursor_u32(&entry), error);
        if (!thread) {
            return false;
        }
        cursor_seek(&entry, THREAD_STACK);
        uint64_t address = cursor_u64(&entry);
        struct extent stack = minidump_location(dump, &entry);
        /* A full dump has the stack among its other memory, and offset zero here. */
        if (stack.address != 0) {
            core_add_range(dump->core, address, stack.size, stack.address);
        }
        read_context(dump, &entry, thread);
    }
    read_names(dump);
    read_exception(dump);
    return true;
}
