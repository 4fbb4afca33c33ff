/*
 * The holders of a file lock. /proc/locks names only the process that took a lock, which may have
 * exited and left it to others, and a read of it holds up all locking on the machine. The fdinfo of
 * each descriptor of the file tells who has the lock now.
 */
#include "base/text.h"
#include "capture/linux/waits/reader.h"

#include <fcntl.h>
#include <sys/file.h>

/* From asm-generic/fcntl.h; a 64-bit host's headers hide the 32-bit target's command. */
enum { COMMAND_SETLKW = 7, COMMAND_SETLKW64 = 14, COMMAND_OFD_SETLKW = 38 };

static const char *next_word(const char *text)
{
    text += strcspn(text, " \t\n");
    return text + strspn(text, " \t");
}

bool file_lock_parse_next(const char **text, struct file_lock *lock)
{
    /* lock: 1: POSIX ADVISORY WRITE PID MAJOR:MINOR:INODE FIRST LAST */
    enum { TYPE = 2, ACCESS = 4, FIRST = 7, LAST, WORD_COUNT };
    static const char *const types[] = {"FLOCK ", "POSIX ", "OFDLCK "};
    for (const char *line; (line = strstr(*text, "\nlock:"));) {
        const char *words[WORD_COUNT] = {line + 1};
        for (size_t index = 1; index < WORD_COUNT; index++) {
            words[index] = next_word(words[index - 1]);
        }
        *text = words[LAST];
        for (size_t type = 0; type < COUNT_OF(types); type++) {
            if (text_starts_with(words[TYPE], types[type])) {
                bool to_end = text_starts_with(words[LAST], "EOF");
                *lock = (struct file_lock){
                    .type = (enum file_lock_type)type,
                    .exclusive = text_starts_with(words[ACCESS], "WRITE"),
                    .first = strtoull(words[FIRST], NULL, 10),
                    .last = to_end ? UINT64_MAX : strtoull(words[LAST], NULL, 10),
                };
                return true;
            }
        }
    }
    return false;
}

/* A process's POSIX locks never block each other, and flock's are apart from the other two types.
 */
static bool conflicts(struct file_lock wanted, struct file_lock held, bool same_process)
{
    return (wanted.type == FILE_LOCK_FLOCK) == (held.type == FILE_LOCK_FLOCK) &&
           !(same_process && wanted.type == FILE_LOCK_POSIX && held.type == FILE_LOCK_POSIX) &&
           (wanted.exclusive || held.exclusive) && wanted.first <= held.last &&
           held.first <= wanted.last;
}

static bool blocks(struct wait_reader *reader, struct open_file *holder, int fd,
                   struct file_lock wanted)
{
    bool same_process = holder->pid == reader->process->pid;
    const char *info = open_file_info(&reader->survey->files, holder);
    for (struct file_lock held; file_lock_parse_next(&info, &held);) {
        bool is_own = same_process && holder->fd == fd && held.type == wanted.type;
        if (!is_own && conflicts(wanted, held, same_process)) {
            return true;
        }
    }
    return false;
}

static struct wait_info wait_for_lock(struct wait_reader *reader, const struct wait_file *file,
                                      struct file_lock wanted)
{
    static const char *const types[] = {"flock", "posix", "open-file"};
    struct wait_info wait = {
        .kind = WAIT_FILE_LOCK, .type = types[wanted.type], .descriptor = file->descriptor};
    struct open_files *files = &reader->survey->files;
    struct open_file_span holders = open_files_find(files, file->identity.inode);
    for (struct open_file *holder = holders.items; holder < holders.items + holders.count;
         holder++) {
        if (holder->device != file->identity.device ||
            !blocks(reader, holder, file->descriptor->fd, wanted)) {
            continue;
        }
        wait.unproved |= open_files_may_hide(files, (struct open_file_span){holder, 1});
        if (!wait_reader_add_process(reader, &wait, holder->pid)) {
            break;
        }
    }
    return wait;
}

struct wait_info wait_for_flock(struct wait_reader *reader, const struct wait_call *call)
{
    struct wait_file file;
    if (!wait_file_open(reader, (int)call->arguments[0], &file)) {
        return (struct wait_info){0};
    }
    struct file_lock wanted = {FILE_LOCK_FLOCK, call->arguments[1] & LOCK_EX, 0, UINT64_MAX};
    return wait_for_lock(reader, &file, wanted);
}

static uint64_t read_offset(struct probe *probe, uint64_t address, size_t size)
{
    return size == sizeof(int32_t) ? (uint64_t)(int64_t)probe_i32(probe, address)
                                   : probe_unsigned(probe, address, size);
}

struct wait_info wait_for_fcntl(struct wait_reader *reader, const struct wait_call *call)
{
    uint32_t command = (uint32_t)call->arguments[1];
    struct wait_file file;
    if ((command != COMMAND_SETLKW && command != COMMAND_SETLKW64 &&
         command != COMMAND_OFD_SETLKW) ||
        !wait_file_open(reader, (int)call->arguments[0], &file)) {
        return (struct wait_info){0};
    }
    /* struct flock: a 16-bit type and origin, then a start and a length, aligned to a word. */
    size_t word_size = reader->process->arch->encoding.word_size;
    size_t offset_size = command == COMMAND_SETLKW ? word_size : sizeof(uint64_t);
    uint64_t address = call->arguments[2];
    struct probe probe = {.memory = &reader->process->memory};
    uint64_t type = probe_unsigned(&probe, address, sizeof(uint16_t));
    uint64_t origin = probe_unsigned(&probe, address + sizeof(uint16_t), sizeof(uint16_t));
    uint64_t start = read_offset(&probe, address + word_size, offset_size);
    uint64_t length = read_offset(&probe, address + word_size + offset_size, offset_size);
    if (probe.failed) {
        return (struct wait_info){0};
    }
    if (origin == SEEK_CUR) {
        CLEANUP(buffer_deinit) struct buffer text = {0};
        const char *info = proc_read_fdinfo(reader->process->reader, file.descriptor->fd, &text);
        start += strtoull(next_word(info), NULL, 10); /* its first line is "pos:" */
    } else if (origin == SEEK_END) {
        start += file.identity.size;
    }
    bool backwards = (int64_t)length < 0;
    struct file_lock wanted = {
        .type = command == COMMAND_OFD_SETLKW ? FILE_LOCK_OPEN_FILE : FILE_LOCK_POSIX,
        .exclusive = type == F_WRLCK,
        .first = backwards ? start + length : start,
        .last = length == 0 ? UINT64_MAX : (backwards ? start : start + length) - 1,
    };
    return wait_for_lock(reader, &file, wanted);
}
