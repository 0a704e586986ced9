#include "lib/daemon/login_shell.h"

#include "lib/daemon/enrolment.h"
#include "lib/fs/account.h"

#include <unistd.h>

enum {
    PASSWD_SHELL = 6
};

bool login_shell_check(struct arena *arena, const char *shell, struct error *err)
{
    struct account_entry entry;

    if (!enrolment_is_shell(shell) || geteuid() == 0)
        return true;
    if (!account_find(&entry, arena, "passwd", geteuid()))
        return error_set(err, "cannot look up this account's shell: %m");
    return !enrolment_is_shell(account_field(arena, entry.line, PASSWD_SHELL)) ||
           error_refuse(err, ENROLMENT_MISSING, account_field(arena, entry.line, 0));
}
