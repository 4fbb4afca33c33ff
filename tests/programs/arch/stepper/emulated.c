#include "debuggee.h"

#include "unit/check.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PACKET_SIZE = 8 * KIB, READ_LIMIT = 2 * KIB, GDB_SIGUSR1 = 30 };

/* Sends a packet of GDB's remote protocol, and returns the body of the answer. */
static const char *ask(const struct debuggee *debuggee, const char *request)
{
    static char packet[PACKET_SIZE];
    unsigned checksum = 0;
    for (const char *next = request; *next; next++) {
        checksum += (unsigned char)*next;
    }
    CHECK(dprintf(debuggee->descriptor, "$%s#%02x", request, checksum % 256) > 0);
    size_t size = 0;
    while (size < 3 || packet[size - 3] != '#') {
        ssize_t part = read(debuggee->descriptor, packet + size, sizeof(packet) - size);
        CHECK(part > 0);
        size += (size_t)part;
    }
    packet[size - 3] = '\0';
    send(debuggee->descriptor, "+", 1, MSG_NOSIGNAL);
    const char *start = strchr(packet, '$');
    CHECK(start);
    return start + 1;
}

static uint8_t hex_digit(char digit)
{
    return (uint8_t)(digit <= '9' ? digit - '0' : digit - 'a' + 10);
}

static void decode_hex(const char *text, uint8_t *bytes, size_t size)
{
    for (size_t index = 0; index < size; index++) {
        bytes[index] = (uint8_t)(hex_digit(text[2 * index]) << 4 | hex_digit(text[2 * index + 1]));
    }
}

static bool step(struct debuggee *debuggee, int signal_number)
{
    char request[16] = "s";
    if (signal_number) {
        snprintf(request, sizeof(request), "vCont;S%02x",
                 signal_number == SIGUSR1 ? GDB_SIGUSR1 : signal_number);
    }
    const char *answer = ask(debuggee, request);
    bool stopped = strncmp(answer + 1, "05", 2) == 0;
    CHECK(stopped || strncmp(answer, "W00", 3) == 0);
    return stopped;
}

/* The registers come in the order of their slots, but PowerPC has msr and cr between pc and lr. */
static size_t register_offset(const struct arch *arch, unsigned slot)
{
    size_t word_size = arch->encoding.word_size;
    return slot * word_size + (slot > arch->pc ? word_size + sizeof(uint32_t) : 0);
}

static struct registers read_registers(struct debuggee *debuggee)
{
    const struct arch *arch = debuggee->arch;
    const char *answer = ask(debuggee, "g");
    struct registers registers = {0};
    for (unsigned slot = 0; slot < arch->register_count; slot++) {
        uint8_t raw[sizeof(uint64_t)];
        decode_hex(answer + 2 * register_offset(arch, slot), raw, arch->encoding.word_size);
        registers_set(&registers, slot,
                      decode_unsigned(raw, arch->encoding.word_size, arch->encoding.big_endian));
    }
    return registers;
}

static enum memory_status read_memory(struct memory *memory, uint64_t address, void *buffer,
                                      size_t size)
{
    const struct debuggee *debuggee = CONTAINER_OF(memory, struct debuggee, memory);
    for (size_t done = 0; done < size; done += READ_LIMIT) {
        size_t part = min_u64(size - done, READ_LIMIT);
        char request[48];
        snprintf(request, sizeof(request), "m%" PRIx64 ",%zx", address + done, part);
        const char *answer = ask(debuggee, request);
        if (strlen(answer) != 2 * part) {
            return MEMORY_UNMAPPED;
        }
        decode_hex(answer, (uint8_t *)buffer + done, part);
    }
    return MEMORY_OK;
}

void debuggee_start_emulated(struct debuggee *debuggee, char **command)
{
    const struct sockaddr_un address = {AF_UNIX, DEBUGGEE_SOCKET};
    unlink(DEBUGGEE_SOCKET);
    debuggee->pid = fork();
    if (debuggee->pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        setenv("QEMU_GDB", DEBUGGEE_SOCKET, true);
        execvp(command[0], command);
        _exit(EXIT_FAILURE);
    }
    debuggee->descriptor = socket(AF_UNIX, SOCK_STREAM, 0);
    while (connect(debuggee->descriptor, (const struct sockaddr *)&address, sizeof(address)) != 0) {
        CHECK(waitpid(debuggee->pid, NULL, WNOHANG) == 0);
        usleep(5000);
    }
    /* Until asked this, qemu uses an older layout of the registers. */
    ask(debuggee, "qXfer:features:read:target.xml:0,10");
    CHECK(strncmp(ask(debuggee, "c") + 1, "02", 2) == 0);
    debuggee->memory.read = read_memory;
    debuggee->step = step;
    debuggee->registers = read_registers;
}
