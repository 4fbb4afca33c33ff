#include "capture/linux/command/child.h"

#include "capture/linux/proc.h"

#include <errno.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define LONGEST_WAIT (UINT64_C(3600) * NANOSECONDS_PER_SECOND)

/* All signals are passed on, except those for btsnap's own faults, which must keep their effect. */
static void fill_relayed(sigset_t *signals)
{
    static const int faults[] = {SIGILL, SIGTRAP, SIGBUS, SIGFPE, SIGSEGV, SIGSYS};
    sigfillset(signals);
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        sigdelset(signals, faults[i]);
    }
}

static _Noreturn void run_when_released(int gate, const struct run *run)
{
    char **command = run->options->command;
    if (run->options->on_crash) {
        /* Yama lets only ancestors trace, unless told otherwise, and the tracer is btsnap's child.
         */
        prctl(PR_SET_PTRACER, (unsigned long)getppid());
        send(gate, "", 1, MSG_NOSIGNAL);
    }
    char word;
    if (read(gate, &word, sizeof(word)) != sizeof(word)) {
        _exit(EXIT_COMMAND_NOT_RUN);
    }
    execvp(command[0], command);
    int cause = errno;
    struct notices notices = {0};
    notices_add(&notices, "cannot run %s: %s", command[0], strerror(cause));
    run_report(run, &notices);
    _exit(cause == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
}

bool child_start(struct child *child, const struct run *run, struct error *error)
{
    char **command = run->options->command;
    *child = (struct child){.gate = -1, .signals = -1};
    int gate[2];
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) != 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) != 0) {
        return error_set_errno(error, "cannot start %s", command[0]);
    }
    sigset_t given_mask;
    fill_relayed(&child->relayed);
    sigprocmask(SIG_BLOCK, &child->relayed, &given_mask);
    /* If SIGCHLD were ignored, the kernel would throw the command's exit status away. */
    sighandler_t given_action = signal(SIGCHLD, SIG_DFL);

    child->pid = fork();
    if (child->pid == 0) {
        close(gate[0]);
        signal(SIGCHLD, given_action);
        sigprocmask(SIG_SETMASK, &given_mask, NULL);
        run_when_released(gate[1], run);
    }
    bool started = child->pid > 0 || error_set_errno(error, "cannot start %s", command[0]);
    close(gate[1]);
    child->gate = gate[0];
    child->signals = signalfd(-1, &child->relayed, SFD_CLOEXEC);
    char traceable;
    if (started && run->options->on_crash) {
        recv(child->gate, &traceable, sizeof(traceable), 0);
    }
    return started;
}

void child_release(const struct child *child)
{
    send(child->gate, "", 1, MSG_NOSIGNAL);
}

void child_await_exec(const struct child *child)
{
    char nothing;
    recv(child->gate, &nothing, sizeof(nothing), 0);
}

void child_abandon(struct child *child)
{
    kill(child->pid, SIGKILL);
    waitpid(child->pid, NULL, 0);
    child->ended = true;
    child->status = EXIT_COMMAND_NOT_RUN;
}

void child_deinit(struct child *child)
{
    close_indirect(&child->gate);
    close_indirect(&child->signals);
}

/* A shell watches btsnap, so Ctrl-Z must stop it: but only once the command has had its turn. */
static void follow_stop(struct child *child)
{
    if (child->stop_wanted && child->stopped) {
        child->stop_wanted = child->stopped = false;
        raise(SIGSTOP);
    }
}

static void note_status(struct child *child, pid_t pid, int status)
{
    if (pid != child->pid || child->ended) {
        return;
    }
    child->stopped = WIFSTOPPED(status);
    child->ended = WIFEXITED(status) || WIFSIGNALED(status);
    if (child->ended) {
        child->status =
            WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_SIGNAL_BASE + WTERMSIG(status);
    }
}

void child_reap(struct child *child)
{
    int status;
    pid_t pid;
    while ((pid = waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED)) > 0) {
        note_status(child, pid, status);
    }
}

static bool descends_from_us(pid_t pid)
{
    struct proc_stat stat;
    while (pid > 1 && pid != getpid() && proc_read_stat(pid, &stat)) {
        pid = stat.parent;
    }
    return pid == getpid();
}

/* A terminal signals the whole group, as does a command that signals its own: once is enough. */
static bool has_missed_command(const siginfo_t *info)
{
    if (info->si_code == SI_KERNEL) {
        return info->si_signo == SIGHUP && getsid(0) == getpid();
    }
    return info->si_code <= SI_USER && !descends_from_us(info->si_pid);
}

/* Takes only a signal that it has seen pending, so that `endings` never lags behind. */
static int take_signal(struct child *child, uint64_t nanoseconds, siginfo_t *info)
{
    struct timespec limit = timespec_of(min_u64(nanoseconds, LONGEST_WAIT));
    ppoll(&(struct pollfd){.fd = child->signals, .events = POLLIN}, 1, &limit, NULL);
    sigset_t pending;
    sigpending(&pending);
    sigandset(&pending, &pending, &child->relayed);
    for (int number = 1; number <= SIGTERM; number++) {
        if (child_signal_asks_to_end(number) && sigismember(&pending, number)) {
            child->endings |= proc_signal_bit(number);
        }
    }
    return sigtimedwait(&pending, info, &(struct timespec){0});
}

void child_relay_signals(struct child *child, uint64_t nanoseconds)
{
    follow_stop(child);
    siginfo_t info;
    int number = take_signal(child, nanoseconds, &info);
    if (number <= 0 || number == SIGCHLD || child->ended) {
        return;
    }
    if (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU || number == SIGCONT) {
        child->stop_wanted = number != SIGCONT;
    }
    if (child->told_to_end && child_signal_asks_to_end(number)) {
        child->told_to_end(child->context, number);
    }
    if (has_missed_command(&info)) {
        kill(child->pid, number);
    }
}

void child_await(struct child *child, uint64_t deadline)
{
    for (;;) {
        child_reap(child);
        uint64_t now = monotonic_nanoseconds();
        if (child->ended || now >= deadline) {
            return;
        }
        child_relay_signals(child, deadline - now);
    }
}
