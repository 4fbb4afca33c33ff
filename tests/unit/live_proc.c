/* The parsers of /proc's files, and the reasons for a refusal. */
#include "capture/linux/proc.h"
#include "capture/linux/process/refusal.h"
#include "capture/linux/stop/calls.h"
#include "capture/maps.h"
#include "check.h"

#include <grp.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

static void test_maps(void)
{
    char text[] = "1000-2000 r-xp 00003000 fe:01 77      /a b/line\\012break (deleted)\n"
                  "2000-5000 rw-p 00000000 00:00 0 \n"
                  "4000-6000 rw-s 00000000 00:05 9       /dev/dri/card0\n"
                  "not a mapping\n"
                  "6000-7000 rw-s 00000000 00:05 9       /dev/shm/queue\n"
                  "7000-8000 r";
    struct interner paths = {0};
    struct mappings mappings = {0};
    maps_parse(text, &paths, &mappings);
    CHECK_EQUAL(mappings.count, 4);
    CHECK_STRING(mappings.items[0].path, "/a b/line\nbreak");
    CHECK_EQUAL(mappings.items[0].flags, MAPPING_READ | MAPPING_EXECUTE | MAPPING_DELETED);
    CHECK_EQUAL(mappings.items[0].file_offset, 0x3000);
    CHECK_EQUAL(mappings.items[0].inode, 77);
    CHECK(!mappings.items[1].path);
    CHECK_EQUAL(mappings.items[1].end, 0x4000);
    CHECK(mappings.items[2].flags & MAPPING_DEVICE);
    CHECK(!(mappings.items[3].flags & MAPPING_DEVICE));

    uint64_t hash = maps_module_hash(&mappings);
    mappings.items[1].flags |= MAPPING_EXECUTE;
    CHECK_EQUAL(maps_module_hash(&mappings), hash);
    mappings.items[0].inode++;
    CHECK(maps_module_hash(&mappings) != hash);
    VECTOR_DEINIT(&mappings);
    interner_deinit(&paths);
}

static void test_many_maps(void)
{
    enum { COUNT = 100000, FILES = 1000, STEP = 0x1000 };
    struct buffer text = {0};
    for (unsigned index = 1; index <= COUNT; index++) {
        buffer_printf(&text, "%x-%x r--p 00000000 fe:01 %u /data/%u\n", index * STEP,
                      (index + 1) * STEP, index, index % FILES);
    }
    buffer_append_char(&text, '\0');
    struct interner paths = {0};
    struct mappings mappings = {0};
    maps_parse(text.items, &paths, &mappings);
    CHECK_EQUAL(mappings.count, COUNT);
    CHECK_EQUAL(paths.strings.count, FILES);
    for (uint64_t index = 1; index <= COUNT; index++) {
        const struct mapping *found = mappings_find(&mappings, index * STEP + 1);
        CHECK(found && found->inode == index);
    }
    VECTOR_DEINIT(&mappings);
    interner_deinit(&paths);
    buffer_deinit(&text);
}

static void test_thread_files(void)
{
    struct proc_stat stat;
    CHECK(proc_parse_stat("7 (a) R (b) S 3 7 7 0 -1 64 10 0 2 0 40 9 0 0 20 0 5 0 1348 51240 9\n",
                          &stat));
    CHECK_STRING(stat.name, "a) R (b");
    CHECK(stat.state == 'S' && stat.parent == 3 && stat.faults == 12 && stat.thread_count == 5);
    CHECK(stat.start_time == 1348 && stat.virtual_size == 51240 && !stat.kernel_thread);
    CHECK(!proc_parse_stat("7 (cut) S 3 7", &stat));

    struct proc_call call;
    CHECK(proc_parse_call("running\n", &call) && !call.blocked);
    CHECK(proc_parse_call("-1 0x7ff0 0x401000\n", &call));
    CHECK(call.blocked && call.number == PROC_NO_CALL && call.sp == 0x7ff0 && call.pc == 0x401000);
    CHECK(proc_parse_call("232 0x1 0x2 0x3 0xffffffffffffffff 0x5 0x6 0x7 0x8\n", &call));
    CHECK(call.number == 232 && call.arguments[3] == UINT64_MAX && call.sp == 7 && call.pc == 8);
    CHECK(!proc_parse_call("232 0x1 0x2\n", &call));

    const char *status = "Name:\tx\nTgid:\t12\nNSpid:\t900\t40\t2\nCapEff:\t00ff\n";
    CHECK_EQUAL(proc_status_number(status, "NSpid", 10), 2);
    CHECK_EQUAL(proc_status_number(status, "CapEff", 16), 0xff);
    CHECK_EQUAL(proc_status_number(status, "gid", 10), 0);
}

static void test_unsupported_kernel(void)
{
    struct error error;
    refusal_describe(&(struct refusal){.pid = 7, .may_trace = true, .unsupported = true}, &error);
    CHECK(strstr(error.message, "gVisor") && !strstr(error.message, "SELinux"));
}

static void test_calls(void)
{
    uint64_t plain[SYSCALL_ARGUMENT_COUNT] = {0};
    uint64_t whole[SYSCALL_ARGUMENT_COUNT] = {[2] = MSG_WAITALL};
    CHECK_EQUAL(call_stop_effect("recvmsg", plain), STOP_FAILS);
    CHECK_EQUAL(call_stop_effect("recvmsg", whole), STOP_CUTS);
    CHECK_EQUAL(call_stop_effect("recvfrom", whole), STOP_FAILS);
    CHECK_EQUAL(call_stop_effect("ioctl", plain), STOP_UNKNOWN);
    CHECK_EQUAL(call_stop_effect(NULL, plain), STOP_UNKNOWN);
}

static bool says(struct refusal refusal, const char *words)
{
    struct error error;
    return !refusal_describe(&refusal, &error) && strstr(error.message, words);
}

static void test_refusals(void)
{
    struct refusal own = {.same_user = true, .same_group = true, .dumpable = true};
    CHECK(says(own, "security module"));
    own.yama = YAMA_DESCENDANTS;
    CHECK(says(own, "ptrace_scope = 1") && says(own, "btstack --timeout SECONDS -- COMMAND"));
    own.yama = YAMA_CAPABILITY;
    CHECK(says(own, "ptrace_scope = 2") && says(own, "sudo"));
    own.may_trace = true;
    CHECK(!says(own, "Yama"));
    own.yama = YAMA_NEVER;
    CHECK(says(own, "ptrace_scope = 3") && !says(own, "sudo"));
    CHECK(says((struct refusal){.owner = 33, .yama = YAMA_DESCENDANTS}, "another user (uid 33)"));
}

static void on_signal(UNUSED int number)
{
}

static void test_many_groups(void)
{
    static gid_t groups[8000];
    for (size_t index = 0; index < COUNT_OF(groups); index++) {
        groups[index] = (gid_t)(50000 + index);
    }
    if (setgroups(COUNT_OF(groups), groups) != 0) {
        fputs("skipped: joining groups needs root\n", stderr);
        return;
    }
    signal(SIGURG, on_signal);
    char status[PROC_TEXT_SIZE];
    CHECK(proc_read_text(getpid(), "status", status));
    CHECK(!(proc_ignored_signals(status) & proc_signal_bit(SIGURG)));
    CHECK(proc_ignored_signals(status) & proc_signal_bit(SIGWINCH));
}

int main(void)
{
    test_maps();
    test_many_maps();
    test_thread_files();
    test_unsupported_kernel();
    test_calls();
    test_refusals();
    test_many_groups();
    return 0;
}
