#include "policyd/account.h"

#include "lib/daemon/enrolment.h"
#include "lib/daemon/store.h"
#include "policyd/scribe_link.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <string.h>
#include <time.h>

/* A group that cannot be named may be one that policy restricts, so a failed lookup is an error. */
static bool name_groups(struct policy_account *account, struct arena *arena, gid_t primary,
                        struct error *err)
{
    int count = 64;
    gid_t *ids;

    do
        ids = arena_alloc(arena, (size_t)count * sizeof(*ids));
    while (getgrouplist(account->name, primary, ids, &count) < 0);
    for (int i = 0; i < count; i++) {
        errno = 0;
        const struct group *group = getgrgid(ids[i]);
        if (group)
            VEC_PUSH(arena, &account->groups, arena_strdup(arena, group->gr_name));
        else if (errno && errno != ENOENT)
            return error_set(err, "sbxpolicyd cannot look up group %u: %m", ids[i]);
    }
    return true;
}

bool account_look_up(struct policy_account *account, struct arena *arena, uid_t uid,
                     struct error *err)
{
    const struct passwd *entry = getpwuid(uid);

    if (!entry)
        return error_set(err, "sbxpolicyd finds no account with uid %u; ask an admin", uid);
    *account = (struct policy_account){.name = arena_strdup(arena, entry->pw_name),
                                       .home = arena_strdup(arena, entry->pw_dir)};
    return name_groups(account, arena, entry->pw_gid, err);
}

bool account_adopt(struct worker *worker, uid_t uid, struct error *err)
{
    if (!account_look_up(&worker->account, &worker->arena, uid, err))
        return false;
    worker->account.enrolled = true;
    worker->account.login = enrolment_of(uid) != ENROLMENT_KEEP_SHELL;
    worker->audit =
        (struct audit){.write = scribe_write, .account = worker->account.name, .uid = uid};
    return true;
}

static void guard(struct worker *worker, const char *value)
{
    if (!string_list_has(&worker->audit.secrets, value))
        VEC_PUSH(&worker->arena, &worker->audit.secrets, arena_strdup(&worker->arena, value));
}

void account_guard_secrets(struct worker *worker, const string_list *entries)
{
    struct arena arena = {0};
    struct error ignored; /* what cannot be read is not known, and is reported where it is needed */
    string_list keys = {0};
    const char *value;

    VEC_EACH (entry, entries)
        guard(worker, *entry + strcspn(*entry, "=") + 1);
    store_list(&keys, &arena, &ignored);
    VEC_EACH (key, &keys) {
        const char *owner = strchr(*key, '@');
        if ((!owner || !strcmp(owner + 1, worker->account.name)) &&
            store_get(&value, &arena, *key, &ignored) && value)
            guard(worker, value);
    }
    arena_free(&arena);
}

void account_name_session(struct worker *worker, const char *id)
{
    worker->audit.session = audit_id(&worker->arena, id) ?: worker->audit.session;
}

void account_prepare(void)
{
    gid_t group;

    getpwuid(0);
    getgrouplist("root", 0, &group, &(int){1});
    tzset();
}
