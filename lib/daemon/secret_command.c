#include "lib/daemon/secret_command.h"

#include "lib/base/clock.h"
#include "lib/base/io.h"
#include "lib/base/log.h"
#include "lib/credentials/program.h"
#include "lib/wire/blob.h"
#include "lib/wire/daemon.h"
#include "lib/wire/proxy.h"

#include <errno.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

/* `output` has room for a byte more than DAEMON_SECRET_LIMIT. */
static bool collect(const struct program *program, int proxy, char *output, size_t *length,
                    struct error *err)
{
    struct pollfd events[] = {
        {program->output, POLLIN, 0}, {program->ended, POLLIN, 0}, {proxy, 0, 0}};
    long deadline = clock_now() + PROXY_RUN_SECONDS * 1000L;

    do {
        if (poll(events, COUNT_OF(events), clock_until(deadline)) == 0 || events[2].revents)
            return error_set(err, "it did not end in %d seconds", PROXY_RUN_SECONDS);
        ssize_t got = 1;
        while (got > 0 && *length <= DAEMON_SECRET_LIMIT) {
            got = read(program->output, output + *length, DAEMON_SECRET_LIMIT + 1 - *length);
            *length += got > 0 ? (size_t)got : 0;
        }
        if (*length > DAEMON_SECRET_LIMIT)
            return error_set(err, "it printed over %d bytes", DAEMON_SECRET_LIMIT);
        if (got == 0)
            events[0].fd = -1;
    } while (!events[1].revents);
    return true;
}

static bool run(int proxy, const string_list *argv, const string_list *variables, struct error *err)
{
    struct arena arena = {0};
    char *output = arena_alloc(&arena, DAEMON_SECRET_LIMIT + 1);
    size_t length = 0;
    struct program program;
    struct message message;
    struct error ignored;

    if (!program_start(&program, &arena, argv, variables, "", err))
        return error_set(err, "cannot run %s: %s", argv->items[0], err->text);
    bool ended = collect(&program, proxy, output, &length, err);
    if (!program_finish(&program, ended ? err : &ignored) || !ended)
        return false;
    message_start(&message, PROXY_OUTPUT);
    message.fd = blob_make(output, length);
    return message_send(proxy, &message, 0) || error_set(err, "cannot pass its output on: %m");
}

void secret_command_run(int proxy, const string_list *argv, const string_list *variables, bool logs)
{
    pid_t pid = proxy >= 0 && argv->count ? fork() : -1;
    struct error err;

    if (pid > 0)
        TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
    if (pid != 0)
        return;
    /* By a second fork, the caller has no child to look after. */
    if (fork() != 0)
        _exit(0);
    setsid();
    io_close_others(logs ? STDERR_FILENO + 1 : 0, &proxy, 1);
    io_fill_standard(0);
    if (!run(proxy, argv, variables, &err) && message_post_error(proxy, PROXY_FAILED, &err))
        log_line("the command %s gave no secret: %s", argv->items[0], err.text);
    _exit(0);
}
