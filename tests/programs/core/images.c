/*
 * images MODE [FILE OFFSET]: rearranges or loads code, and then waits in it.
 *
 *   code, headers, everything   moves that much of itself to anonymous memory, as for huge pages
 *   huge-file                   moves its headers and code to a deleted file, as libhugetlbfs does
 *   embedded FILE OFFSET        loads the library at that offset of a file, as Android does
 *   raw FILE OFFSET             maps a file that is no ELF image, and runs the code at that offset
 */
#include <fcntl.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGE = 4096, ROOM = 64 * PAGE };

typedef ElfW(Phdr) segment;
typedef int descender(int depth, int (*callback)(void));

extern const ElfW(Ehdr) __ehdr_start; // NOLINT(*-reserved-identifier,cert-dcl*): the linker's name

static volatile int sink;

__attribute__((noinline)) static int inner(void)
{
    puts("ready");
    fflush(stdout);
    return pause() + sink;
}

__attribute__((noinline)) static int outer(descender *descend)
{
    return (descend ? descend(1, inner) : inner()) + sink;
}

static int protection_of(const segment *load)
{
    return PROT_READ | (load->p_flags & PF_W ? PROT_WRITE : 0) |
           (load->p_flags & PF_X ? PROT_EXEC : 0);
}

static void move(char *start, size_t size, int protection, int file)
{
    int flags = file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_PRIVATE;
    char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, file, 0);
    memcpy(copy, start, size);
    if (mprotect(copy, size, protection) != 0 ||
        mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) == MAP_FAILED) {
        abort();
    }
}

static void move_segments(const char *mode)
{
    int file = -1;
    if (strcmp(mode, "huge-file") == 0) {
        file = open("huge", O_RDWR | O_CREAT, 0600);
        sink += ftruncate(file, ROOM) + unlink("huge");
    }
    char *base = (char *)getauxval(AT_PHDR) - __ehdr_start.e_phoff; // NOLINT(*-int-to-ptr)
    const segment *first = (const segment *)(base + __ehdr_start.e_phoff);
    char *bias = base - (__ehdr_start.e_type == ET_EXEC ? (size_t)base : 0);
    for (const segment *load = first; load < first + __ehdr_start.e_phnum; load++) {
        bool wanted = (load->p_flags & PF_X) || strcmp(mode, "everything") == 0 ||
                      (load->p_offset == 0 && strcmp(mode, "code") != 0);
        if (load->p_type == PT_LOAD && wanted) {
            size_t slack = load->p_vaddr % PAGE;
            move(bias + load->p_vaddr - slack, (slack + load->p_memsz + PAGE - 1) / PAGE * PAGE,
                 protection_of(load), file);
        }
    }
}

/* The library has no relocations, and its entry point is the function. */
static descender *load_embedded(int file, off_t offset)
{
    char *base = mmap(NULL, ROOM, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ElfW(Ehdr) header;
    sink += (int)pread(file, &header, sizeof(header), offset);
    for (size_t i = 0; i < header.e_phnum; i++) {
        segment load;
        sink += (int)pread(file, &load, sizeof(load),
                           offset + (off_t)(header.e_phoff + i * sizeof(load)));
        size_t slack = load.p_vaddr % PAGE;
        if (load.p_type == PT_LOAD && load.p_filesz > 0 &&
            mmap(base + load.p_vaddr - slack, slack + load.p_filesz, protection_of(&load),
                 MAP_PRIVATE | MAP_FIXED, file,
                 offset + (off_t)(load.p_offset - slack)) == MAP_FAILED) {
            abort();
        }
    }
    return (descender *)(base + header.e_entry);
}

int main(int argc, char **argv)
{
    descender *descend = NULL;
    if (argc == 4) {
        int file = open(argv[2], O_RDONLY);
        off_t offset = strtol(argv[3], NULL, 0);
        descend = strcmp(argv[1], "raw") == 0
                      ? (descender *)((char *)mmap(NULL, ROOM, PROT_READ | PROT_EXEC, MAP_PRIVATE,
                                                   file, 0) +
                                      offset)
                      : load_embedded(file, offset);
    } else if (argc == 2) {
        move_segments(argv[1]);
    }
    return outer(descend) + sink;
}
