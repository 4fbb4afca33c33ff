/* The notes of a Linux core. Each NT_PRSTATUS opens a thread, and the notes after it add to it. */
#include "capture/core/elf_core.h"

#include "capture/core/signals.h"
#include "capture/maps.h"
#include "object/elf_format.h"
#include "snapshot/variables.h"

enum {
    NOTE_ALIGNMENT = 4,
    OWNER_SIZE_LIMIT = 32,
    STATUS_SIGNAL_OFFSET = 12,
    STATUS_SIGNAL_SETS_OFFSET = 16,
    STATUS_TIME_WORDS = 8,
    PROCESS_ID_COUNT = 4, /* pid, parent, group, session */
    COMMAND_SIZE = 16,
    ARGUMENTS_SIZE = 80,
};

static bool read_status(struct core *core, struct cursor note, struct error *error)
{
    struct snapshot *snapshot = core->snapshot;
    size_t word = note.encoding.word_size;
    cursor_seek(&note, STATUS_SIGNAL_OFFSET);
    uint16_t signal = cursor_u16(&note);
    cursor_seek(&note, STATUS_SIGNAL_SETS_OFFSET + 2 * word);
    uint32_t tid = cursor_u32(&note);
    cursor_skip(&note, (PROCESS_ID_COUNT - 1) * sizeof(uint32_t) + STATUS_TIME_WORDS * word);

    struct thread *thread = core_add_thread(core, tid, error);
    if (!thread) {
        return false;
    }
    if (!thread_set_linux_registers(thread, snapshot->arch,
                                    cursor_bytes(&note, cursor_left(&note)))) {
        thread->note = "its registers in the core are damaged";
    }
    /* Every thread's note repeats the signal, but the thread that took it is written first. */
    if (snapshot->threads.count == 1) {
        thread->crashed = signals_set_fatal(snapshot, signal);
    }
    return true;
}

/* Read from the end, because the width of the ids before it varies with the architecture. */
static void read_process(struct snapshot *snapshot, struct cursor note)
{
    size_t ids_size = PROCESS_ID_COUNT * sizeof(uint32_t);
    cursor_seek(&note, note.bytes.size - ARGUMENTS_SIZE - COMMAND_SIZE - ids_size);
    struct cursor ids = cursor_slice(&note, ids_size);
    struct bytes command = cursor_bytes(&note, COMMAND_SIZE);
    if (!note.failed) {
        snapshot->pid = cursor_u32(&ids);
        snapshot->parent_pid = cursor_u32(&ids);
        snapshot->command = arena_text(&snapshot->arena, command.data, command.size);
        snapshot_set_command_line(snapshot, cursor_bytes(&note, ARGUMENTS_SIZE));
    }
}

static void read_signal(struct snapshot *snapshot, struct cursor note)
{
    cursor_u32(&note); /* si_signo */
    cursor_u32(&note); /* si_errno */
    int32_t code = (int32_t)cursor_u32(&note);
    cursor_seek(&note, align_up(note.offset, note.encoding.word_size));
    struct cursor sender = note;
    uint64_t address = cursor_word(&note);
    if (!note.failed && snapshot->threads.count == 1) {
        snapshot->signal_origin = (struct signal_origin){true, code, cursor_u32(&sender)};
        signals_set_linux_fault(snapshot, code, address);
    }
}

/* The last path may lack its terminator. */
static char *read_path(struct cursor *names, struct arena *arena)
{
    const char *start = (const char *)names->bytes.data + names->offset;
    size_t length = strnlen(start, cursor_left(names));
    cursor_skip(names, min_u64(length + 1, cursor_left(names)));
    return arena_text(arena, start, length);
}

static void read_files(struct snapshot *snapshot, struct elf_notes *notes, struct cursor note)
{
    uint64_t count = cursor_word(&note);
    uint64_t page_size = cursor_word(&note);
    if (count > CORE_SEGMENT_LIMIT || notes->files.count > 0) {
        return;
    }
    struct cursor table = cursor_slice(&note, count * 3 * note.encoding.word_size);
    while (cursor_more(&table) && cursor_more(&note)) {
        struct mapping file = {.flags = MAPPING_UNKNOWN};
        file.start = cursor_word(&table);
        file.end = cursor_word(&table);
        file.file_offset = cursor_word(&table) * page_size;
        char *path = read_path(&note, &snapshot->arena);
        file.flags |= maps_strip_deleted(path);
        file.path = path;
        VECTOR_PUSH(&notes->files, file);
    }
}

static bool read_note(struct core *core, struct elf_notes *notes, uint32_t type,
                      struct extent contents, struct error *error)
{
    const struct arch *arch = core->snapshot->arch;
    const uint32_t wanted[] = {NT_PRSTATUS,
                               NT_PRPSINFO,
                               NT_SIGINFO,
                               NT_AUXV,
                               NT_FILE,
                               core->snapshot->has_values ? NT_PRFPREG : 0,
                               arch->thread_pointer_note.type,
                               arch->signature_mask_note.type};
    /* Vector registers are most of the notes' bulk: do not fetch them. */
    struct cursor note = {.failed = true};
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        if (type == wanted[i] && type != 0) {
            note = core_file_cursor(&core->file, contents.address, contents.size);
        }
    }
    struct snapshot *snapshot = core->snapshot;
    if (note.failed) {
        return true;
    }
    if (type == NT_PRSTATUS) {
        return read_status(core, note, error);
    }
    if (type == NT_PRPSINFO) {
        read_process(snapshot, note);
    } else if (type == NT_SIGINFO) {
        read_signal(snapshot, note);
    } else if (type == NT_AUXV) {
        notes->auxiliary = auxiliary_vector_parse(note.bytes, note.encoding);
    } else if (type == NT_FILE) {
        read_files(snapshot, notes, note);
    } else if (type == NT_PRFPREG && snapshot->threads.count > 0) {
        snapshot_keep_float_registers(snapshot, VECTOR_LAST(&snapshot->threads), note.bytes);
    } else if (type == arch->signature_mask_note.type) {
        snapshot->pointer_signature_mask = arch->signature_mask_note.read(note);
    } else if (snapshot->threads.count > 0) {
        VECTOR_LAST(&snapshot->threads)->thread_pointer = arch->thread_pointer_note.read(note);
    }
    return true;
}

/* The system that names its notes so, or NULL. NetBSD and OpenBSD append a thread's id. */
static const char *other_system(struct bytes owner)
{
    static const char *const names[] = {"NetBSD", "FreeBSD", "OpenBSD", "QNX", "Haiku"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (owner.size >= strlen(names[i]) && memcmp(owner.data, names[i], strlen(names[i])) == 0) {
            return names[i];
        }
    }
    return NULL;
}

bool elf_notes_read(struct core *core, struct extent segment, struct elf_notes *notes,
                    struct error *error)
{
    uint64_t done = 0;
    while (done + ELF_NOTE_HEADER_SIZE <= segment.size) {
        uint64_t offset = segment.address + done;
        struct cursor header = core_file_cursor(&core->file, offset, ELF_NOTE_HEADER_SIZE);
        struct elf_note note = elf_parse_note(&header, NOTE_ALIGNMENT);
        if (header.failed || (note.owner_size == 0 && note.size == 0)) {
            break;
        }
        if (note.offset + note.size > segment.size - done) {
            notices_add(&core->run->notices,
                        "%s has a damaged note at byte %" PRIu64 ": threads may be missing",
                        core->file.name, offset);
            core->run->notices.finding = true;
            break;
        }
        struct bytes owner = core_file_cursor(&core->file, offset + ELF_NOTE_HEADER_SIZE,
                                              min_u64(note.owner_size, OWNER_SIZE_LIMIT))
                                 .bytes;
        if (other_system(owner)) {
            return elf_core_refuse_system(core, other_system(owner), error);
        }
        struct extent contents = {offset + note.offset, note.size};
        if ((elf_note_owner_is(owner, "CORE") || elf_note_owner_is(owner, "LINUX")) &&
            !read_note(core, notes, note.type, contents, error)) {
            return false;
        }
        done += note.next;
    }
    return true;
}
