#include "capture/linux/command/conflicts.h"

#include "base/text.h"
#include "capture/linux/proc.h"
#include "object/object.h"

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* The runtimes that hold LeakSanitizer, which traces its own process at exit. */
static bool names_leak_checker(struct bytes text)
{
    static const char *const libraries[] = {"libasan.so",       "liblsan.so",
                                            "libhwasan.so",     "libclang_rt.asan",
                                            "libclang_rt.lsan", "libclang_rt.hwasan"};
    for (size_t i = 0; i < COUNT_OF(libraries); i++) {
        if (text.size > 0 && memmem(text.data, text.size, libraries[i], strlen(libraries[i]))) {
            return true;
        }
    }
    return false;
}

static bool section_holds(struct object *object, const char *name, const char *text, size_t size)
{
    struct object_section section;
    return object->format->section(object, name, &section) && section.contents.size > 0 &&
           memmem(section.contents.data, section.contents.size, text, size);
}

static bool uses_ptrace(struct object *object)
{
    static const char import[] = "\0ptrace";
    static const char checker[] = "LeakSanitizer";
    struct object_section names;
    if (object->format->section(object, ".dynstr", &names) && names_leak_checker(names.contents)) {
        return true;
    }
    /* A sanitizer that is linked in starts from .preinit_array, which little else has. */
    return section_holds(object, ".dynstr", import, sizeof(import)) ||
           (object->format->has_section(object, ".preinit_array") &&
            section_holds(object, ".rodata", checker, strlen(checker)));
}

/* By now the kernel has withheld the privileges, and letting go would not bring them back. */
static void note_lost_privileges(struct conflicts *conflicts, const char *link)
{
    struct stat file;
    char path[PATH_MAX] = "";
    if (geteuid() != 0 && stat(link, &file) == 0 && (file.st_mode & S_ISUID) &&
        file.st_uid != geteuid() && readlink(link, path, sizeof(path) - 1) > 0) {
        notices_add(conflicts->notices,
                    "%s ran without its set-user-ID privileges: --on-crash traces it; use "
                    "--timeout alone, or run as root",
                    path);
    }
}

static struct program_traits traits_of_program(struct conflicts *conflicts, pid_t pid)
{
    static struct program_traits answers[2][2] = {{{false, false}, {false, true}},
                                                  {{true, false}, {true, true}}};
    char link[PROC_PATH_SIZE];
    snprintf(link, sizeof(link), "/proc/%d/exe", pid);
    struct program_traits **answer =
        (struct program_traits **)map_slot(&conflicts->programs, object_stamp_of_path(link));
    if (!*answer) {
        struct error ignored;
        struct object *object = object_open(link, NULL, &ignored);
        *answer = &answers[object && uses_ptrace(object)]
                          [object && object->format->has_section(object, ".go.buildinfo")];
        if (object) {
            object_close(object);
        }
        note_lost_privileges(conflicts, link);
    }
    return **answer;
}

static bool preloads_leak_checker(struct conflicts *conflicts, pid_t pid)
{
    if (!proc_read(pid, "environ", &conflicts->environment)) {
        return false;
    }
    struct cursor cursor = cursor_over(buffer_bytes(&conflicts->environment), LITTLE_ENDIAN_64);
    while (cursor_more(&cursor)) {
        const char *variable = cursor_string(&cursor);
        if (text_starts_with(variable, "LD_PRELOAD=")) {
            return names_leak_checker(bytes_of_string(variable));
        }
    }
    return false;
}

struct program_traits conflicts_examine(struct conflicts *conflicts, pid_t pid)
{
    struct program_traits traits = traits_of_program(conflicts, pid);
    traits.calls_ptrace = traits.calls_ptrace || preloads_leak_checker(conflicts, pid);
    return traits;
}

void conflicts_deinit(struct conflicts *conflicts)
{
    map_deinit(&conflicts->programs);
    buffer_deinit(&conflicts->environment);
}
