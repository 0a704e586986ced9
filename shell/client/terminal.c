#include "shell/client/terminal.h"

#include "lib/base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

bool terminal_open(struct terminal *terminal, const struct descriptors *given, struct error *err)
{
    int passed = descriptors_terminal(given);

    *terminal = (struct terminal){.outer = -1, .master = -1};
    if (passed < 0)
        return true;
    terminal->alone = descriptors_is_terminal(given, STDIN_FILENO) &&
                      descriptors_is_terminal(given, STDOUT_FILENO);
    terminal->wanted = terminal->alone;
    /* Opened anew where it is ours, it can be read and written, and without blocking. */
    if (tcgetpgrp(passed) >= 0)
        terminal->outer = open("/dev/tty", O_RDWR | O_NONBLOCK | O_CLOEXEC);
    if (terminal->outer < 0)
        terminal->outer = fcntl(terminal->alone ? STDOUT_FILENO : passed, F_DUPFD_CLOEXEC, 0);
    terminal->early_modes = !terminal_is_due(terminal);
    return terminal->outer >= 0 ||
           error_set(err, "cannot open the terminal: %m; check the limit on open files");
}

bool terminal_is_due(const struct terminal *terminal)
{
    if (terminal->outer < 0 || !terminal->wanted)
        return false;
    /* A terminal that does not control us has no background. */
    pid_t holder = tcgetpgrp(terminal->outer);
    return holder < 0 || holder == getpgrp();
}

/* Closing the master hangs up the command's terminal in turn. */
static void hang_up(struct terminal *terminal)
{
    terminal_detach(terminal);
    io_close(&terminal->outer);
    io_close(&terminal->master);
    terminal->output_length = 0;
}

/* An end-of-file that was typed ahead would turn into a NUL when the terminal goes raw. */
static void take_typed_lines(struct terminal *terminal)
{
    struct pollfd event = {terminal->outer, POLLIN, 0};

    while ((terminal->saved.c_lflag & ICANON) && terminal->input_length < sizeof(terminal->input) &&
           poll(&event, 1, 0) == 1 && event.revents == POLLIN) {
        char *end = terminal->input + terminal->input_length;
        ssize_t got = read(terminal->outer, end, sizeof(terminal->input) - terminal->input_length);
        if (got < 0)
            return;
        if (got == 0)
            *end = (char)terminal->saved.c_cc[VEOF];
        terminal->input_length += got ? (size_t)got : 1;
    }
}

static void attach(struct terminal *terminal)
{
    if (!terminal->attached) {
        if (tcgetattr(terminal->outer, &terminal->saved) < 0)
            return;
        if (terminal->early_modes)
            tcsetattr(terminal->master, TCSANOW, &terminal->saved);
        terminal->early_modes = false;
        take_typed_lines(terminal);
    }
    struct termios raw = terminal->saved;
    cfmakeraw(&raw);
    raw.c_cflag = terminal->saved.c_cflag;
    if (!terminal->alone)
        raw.c_oflag = terminal->saved.c_oflag;
    terminal->attached = tcsetattr(terminal->outer, TCSANOW, &raw) == 0;
}

/* Such programs take Ctrl-C as a key. A shell's line editor does not. */
bool terminal_is_taken_over(const struct terminal *terminal)
{
    struct termios modes;

    return terminal->attached && tcgetattr(terminal->master, &modes) == 0 &&
           !(modes.c_lflag & (ISIG | ICANON)) && isatty(STDERR_FILENO);
}

void terminal_update(struct terminal *terminal)
{
    if (terminal->master < 0)
        return;
    if (terminal_is_due(terminal))
        attach(terminal);
    else
        terminal->attached = false; /* whoever has the foreground has set its modes */
    terminal_resize(terminal);
}

void terminal_detach(struct terminal *terminal)
{
    if (terminal->attached && terminal_is_due(terminal))
        tcsetattr(terminal->outer, TCSANOW, &terminal->saved);
    terminal->attached = false;
}

void terminal_resize(const struct terminal *terminal)
{
    struct winsize size;

    if (terminal->master >= 0 && ioctl(terminal->outer, TIOCGWINSZ, &size) == 0)
        ioctl(terminal->master, TIOCSWINSZ, &size);
}

/* Where the caller's terminal adds a carriage return to each line, the command's must not too. */
static size_t drop_returns(const struct terminal *terminal, char *bytes, size_t length)
{
    struct termios modes;
    size_t kept = 0;

    if ((terminal->attached && terminal->alone) || !memchr(bytes, '\r', length) ||
        tcgetattr(terminal->outer, &modes) < 0 || (~modes.c_oflag & (OPOST | ONLCR)))
        return length;
    for (size_t i = 0; i < length; i++)
        if (bytes[i] != '\r' || i + 1 == length || bytes[i + 1] != '\n')
            bytes[kept++] = bytes[i];
    return kept;
}

static void read_output(struct terminal *terminal)
{
    ssize_t got = read(terminal->master, terminal->output, sizeof(terminal->output));

    if (got < 0 && errno == EIO)
        io_close(&terminal->master);
    if (got > 0)
        terminal->output_length = drop_returns(terminal, terminal->output, (size_t)got);
}

/* What a stalled terminal does not take is kept, so that signals are still passed on meanwhile. */
static void write_output(struct terminal *terminal)
{
    ssize_t wrote = write(terminal->outer, terminal->output, terminal->output_length);

    if (wrote > 0) {
        terminal->output_length -= (size_t)wrote;
        memmove(terminal->output, terminal->output + wrote, terminal->output_length);
    } else if (errno != EAGAIN) {
        hang_up(terminal);
    }
}

static int signal_in(const struct termios *modes, cc_t key)
{
    if (key == _POSIX_VDISABLE || !(modes->c_lflag & ISIG))
        return 0;
    return key == modes->c_cc[VINTR]   ? SIGINT
           : key == modes->c_cc[VQUIT] ? SIGQUIT
           : key == modes->c_cc[VSUSP] ? SIGTSTP
                                       : 0;
}

/* The command sets its own terminal's keys, so the caller's must agree. */
static int signal_of_key(const struct terminal *terminal, cc_t key)
{
    int signal = signal_in(&terminal->saved, key);
    struct termios modes;

    return signal && tcgetattr(terminal->master, &modes) == 0 && signal_in(&modes, key) == signal
               ? signal
               : 0;
}

static void read_input(struct terminal *terminal)
{
    ssize_t got = read(terminal->outer, terminal->input, sizeof(terminal->input));

    if (got > 0) {
        terminal->input_length = (size_t)got;
        terminal->typed_signal = signal_of_key(terminal, (cc_t)terminal->input[got - 1]);
    } else if (got == 0 || errno != EAGAIN) {
        /* Either the foreground was taken from us, or the poll will report a hang-up. */
        terminal_detach(terminal);
    }
}

static void write_input(struct terminal *terminal)
{
    ssize_t wrote = write(terminal->master, terminal->input, terminal->input_length);

    if (wrote > 0) {
        terminal->input_length -= (size_t)wrote;
        memmove(terminal->input, terminal->input + wrote, terminal->input_length);
    }
}

void terminal_prepare(const struct terminal *terminal, struct pollfd events[TERMINAL_EVENTS])
{
    bool to_command = terminal->input_length > 0;
    bool to_caller = terminal->output_length > 0;
    int outer = (terminal->attached && !to_command ? POLLIN : 0) | (to_caller ? POLLOUT : 0);

    events[0] = (struct pollfd){terminal->master < 0 ? -1 : terminal->outer, (short)outer, 0};
    events[1] = (struct pollfd){to_caller ? -1 : terminal->master,
                                to_command ? POLLIN | POLLOUT : POLLIN, 0};
}

void terminal_serve(struct terminal *terminal, const struct pollfd events[TERMINAL_EVENTS])
{
    if (events[0].revents & (POLLHUP | POLLERR | POLLNVAL)) {
        hang_up(terminal);
        return;
    }
    if (events[0].revents & POLLIN)
        read_input(terminal);
    if (terminal->input_length)
        write_input(terminal);
    if (events[1].revents & ~POLLOUT)
        read_output(terminal);
    if (terminal->output_length)
        write_output(terminal);
}

void terminal_flush(struct terminal *terminal)
{
    /* More than a terminal holds, but an end: a process inside may still be writing. */
    for (int reads = 0; reads < 64 && terminal->master >= 0; reads++) {
        if (!terminal->output_length)
            read_output(terminal);
        if (!terminal->output_length)
            return;
        if (!io_write_all(terminal->outer, terminal->output, terminal->output_length))
            hang_up(terminal);
        terminal->output_length = 0;
    }
}
