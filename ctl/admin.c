#include "ctl/admin.h"

#include "lib/base/log.h"
#include "lib/base/proc.h"
#include "lib/daemon/audit/write.h"

#include <bsd/stdlib.h>
#include <fcntl.h>
#include <pwd.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

/* 0 for a text that is no uid, such as the kernel's value for a process that no login began. */
static uid_t parse_uid(const char *text)
{
    return text ? (uid_t)strtonum(text, 0, UINT32_MAX - 1, NULL) : 0;
}

/* pam_loginuid sets this once at a login, and it lasts through su and sudo. */
static uid_t login_uid(struct arena *arena)
{
    return parse_uid(proc_read(arena, AT_FDCWD, "/proc/self/loginuid"));
}

static const char *name_of(struct arena *arena, uid_t uid)
{
    const struct passwd *entry = getpwuid(uid);

    return entry ? arena_strdup(arena, entry->pw_name) : arena_printf(arena, "%u", uid);
}

const char *admin_person(struct arena *arena)
{
    const char *name = getenv("SUDO_USER") ?: getenv("DOAS_USER");

    if (geteuid() != 0)
        return name_of(arena, geteuid());
    if (name && name[0] && strcmp(name, "root") != 0)
        return name;
    return name_of(arena, parse_uid(getenv("PKEXEC_UID")) ?: login_uid(arena));
}

void admin_record(struct arena *arena, const char *action, const char *target, const char *account)
{
    struct error err;

    if (geteuid() != 0)
        return;
    const char *person = admin_person(arena);
    const struct passwd *entry = account ? getpwnam(account) : NULL;
    struct audit audit = {
        .write = audit_write, .account = entry ? account : NULL, .uid = entry ? entry->pw_uid : 0};
    if (!audit_prepare(&err))
        log_line("this goes on record in syslog alone: %s", err.text);
    struct record record = record_start(&audit, "admin");
    record_text(&record, "action", action);
    record_text(&record, "target", target ?: "");
    record_text(&record, "by", person);
    if (login_uid(arena))
        record_number(&record, "loginuid", login_uid(arena));
    record_write(&record);
}
