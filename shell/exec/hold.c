#include "shell/exec/hold.h"

#include "lib/base/io.h"
#include "lib/daemon/forwarding.h"
#include "lib/wire/message.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

/* Signals stay blocked, so that a command's broad `pkill` leaves it be. */
void hold_network(struct error *err)
{
    int network = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);
    char byte;

    if (network < 0 || !message_send_number(STDIN_FILENO, FORWARDING_NETWORK, 0, network)) {
        error_format(err, ERROR_FAULT, "cannot hand over the session's network: %m");
        return;
    }
    prctl(PR_SET_NAME, "sbxsh-forward");
    closefrom(STDIN_FILENO + 1);
    while (read(STDIN_FILENO, &byte, 1) > 0)
        continue;
    _exit(0);
}
