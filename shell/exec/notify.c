#include "shell/exec/notify.h"

#include "lib/base/io.h"
#include "lib/base/variables.h"
#include "lib/wire/init.h"
#include "lib/wire/message.h"

#include <fnmatch.h>
#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

/* Not MAINPID or NOTIFYACCESS, by which a command would choose whom the manager signals or heeds.
 */
#define HARMLESS_LINES                                                                      \
    "@(READY|RELOADING|STOPPING|STATUS|ERRNO|BUSERROR|EXIT_STATUS|MONOTONIC_USEC|WATCHDOG|" \
    "WATCHDOG_USEC|EXTEND_TIMEOUT_USEC)=*"

enum {
    NOTIFY_LIMIT = 4096, /* systemd's own */
    BATCH = 32,
};

int notify_open(string_list *environment, struct arena *arena)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    socklen_t size = sizeof(address);

    if (!variables_get(environment, NOTIFY_VARIABLE))
        return -1;
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    /* Given no name, the kernel picks an abstract one, which exists only in the session's network.
     */
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address.sun_family)) < 0 ||
        getsockname(fd, (struct sockaddr *)&address, &size) < 0) {
        variables_unset(environment, NOTIFY_VARIABLE);
        return -1;
    }
    variables_set(environment, arena, NOTIFY_VARIABLE,
                  arena_printf(arena, "@%s", address.sun_path + 1));
    return io_take(&fd);
}

void notify_pass_on(int notify, int client)
{
    char text[NOTIFY_LIMIT + 1];
    ssize_t length;

    for (int count = 0;
         notify >= 0 && count < BATCH && (length = recv(notify, text, NOTIFY_LIMIT, 0)) >= 0;
         count++) {
        text[length] = '\0';
        message_post(client, INIT_NOTIFY, text);
    }
}

void notify_repeat(const char *address, const char *text)
{
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    size_t length = address ? strlen(address) : 0;
    struct arena arena = {0};

    if (!length || length >= sizeof(name.sun_path))
        return;
    memcpy(name.sun_path, address, length);
    if (address[0] == '@')
        name.sun_path[0] = '\0';
    char *rest = arena_strdup(&arena, text);
    char *kept = arena_alloc(&arena, strlen(text) + 2);
    char *end = kept;
    for (const char *line; (line = strsep(&rest, "\n"));)
        if (!fnmatch(HARMLESS_LINES, line, FNM_EXTMATCH))
            end = stpcpy(stpcpy(end, line), "\n");
    AUTO_CLOSE int fd = end > kept ? socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0) : -1;
    if (fd >= 0)
        sendto(fd, kept, (size_t)(end - kept) - 1, MSG_NOSIGNAL, (struct sockaddr *)&name,
               (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length));
    arena_free(&arena);
}
