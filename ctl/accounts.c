/* sbxctl accounts. */
#include "ctl/accounts.h"

#include "ctl/command.h"
#include "ctl/enroll/groups.h"
#include "ctl/json_row.h"
#include "ctl/member.h"
#include "ctl/table.h"
#include "lib/base/log.h"
#include "lib/daemon/enrolment.h"
#include "lib/daemon/heir.h"
#include "lib/plan/inside.h"

#include <stdlib.h>
#include <string.h>

const char *account_state_name(enum account_state state)
{
    return (const char *[ACCOUNT_STATES]){"enrolled", "pending", "refused", "gone"}[state];
}

const char *account_kind_name(bool keep_shell)
{
    return keep_shell ? "keep-shell" : "login";
}

static void judge_shell(struct listed_account *account, struct arena *arena, const char *shell)
{
    if (enrolment_fits_shell(account->keep_shell ? ENROLMENT_KEEP_SHELL : ENROLMENT_LOGIN, shell))
        return;
    account->state = ACCOUNT_REFUSED;
    account->note = arena_printf(arena, "its shell is %s", shell);
}

static struct listed_account describe_enrolled(struct arena *arena, const struct marker *marker,
                                               const marker_list *groups)
{
    const struct passwd *entry = member_copy_entry(arena, getpwuid(marker->uid));

    if (entry && !marker->keep_shell && heir_has_marker(entry))
        entry = NULL;
    struct listed_account account = {.name = entry ? entry->pw_name : marker->name ?: "",
                                     .uid = marker->uid,
                                     .keep_shell = marker->keep_shell,
                                     .group = marker->group,
                                     .state = entry ? ACCOUNT_ENROLLED : ACCOUNT_GONE};

    if (entry && marker->group && !groups_find_for(arena, groups, entry))
        account.note = "it has left that group";
    if (entry)
        judge_shell(&account, arena, entry->pw_shell);
    return account;
}

static void add_other(account_list *accounts, struct arena *arena, const char *name,
                      const marker_list *groups)
{
    const struct passwd *entry = member_copy_entry(arena, getpwnam(name));

    VEC_EACH (known, accounts)
        if (entry && known->uid == entry->pw_uid && known->state != ACCOUNT_GONE)
            return;
    if (!entry || !entry->pw_uid)
        return;
    const struct marker *group = groups_find_for(arena, groups, entry);
    struct listed_account account = {.name = entry->pw_name,
                                     .uid = entry->pw_uid,
                                     .state = ACCOUNT_REFUSED,
                                     .note = "its shell is sbxsh, but it is not enrolled"};
    if (group) {
        account.keep_shell = group->keep_shell;
        account.group = group->name;
        account.state = ACCOUNT_PENDING;
        account.note = "until its first login";
        judge_shell(&account, arena, entry->pw_shell);
    }
    VEC_PUSH(arena, accounts, account);
}

static int by_name(const void *left, const void *right)
{
    return strcmp(((const struct listed_account *)left)->name,
                  ((const struct listed_account *)right)->name);
}

bool accounts_list(account_list *accounts, struct arena *arena, struct error *err)
{
    marker_list markers;
    marker_list groups;
    string_list others = {0};

    *accounts = (account_list){0};
    if (!marker_read_all(&markers, arena, err) || !marker_read_groups(&groups, arena, err))
        return false;
    VEC_EACH (marker, &markers)
        VEC_PUSH(arena, accounts, describe_enrolled(arena, marker, &groups));
    setpwent();
    for (const struct passwd *entry; (entry = getpwent());)
        if (enrolment_is_shell(entry->pw_shell))
            VEC_PUSH(arena, &others, arena_strdup(arena, entry->pw_name));
    endpwent();
    VEC_EACH (group, &groups) {
        string_list members = groups_members(arena, group->uid);
        VEC_EACH (name, &members)
            VEC_PUSH(arena, &others, *name);
    }
    VEC_EACH (name, &others)
        add_other(accounts, arena, *name, &groups);
    if (accounts->count)
        qsort(accounts->items, accounts->count, sizeof(*accounts->items), by_name);
    return true;
}

static void print_json(struct arena *arena, const struct listed_account *account)
{
    json_object *row = json_object_new_object();

    json_row_put(arena, row, "account", account->name);
    json_object_object_add(row, "uid", json_object_new_int64(account->uid));
    json_row_put(arena, row, "kind", account_kind_name(account->keep_shell));
    json_row_put(arena, row, "group", account->group);
    json_row_put(arena, row, "state", account_state_name(account->state));
    json_row_put(arena, row, "note", account->note);
    json_row_print(row);
}

static int run(struct arena *arena, char **words)
{
    bool json = words[0] && !strcmp(words[0], "--json");
    struct table table = {.arena = arena};
    account_list accounts;
    struct error err;

    if (words[json])
        return EXIT_USAGE;
    if (inside_shell(arena)) {
        log_line("the host's accounts cannot be seen from inside a sandbox");
        return EXIT_FAILURE;
    }
    if (!accounts_list(&accounts, arena, &err))
        return error_report(&err);
    TABLE_ROW(&table, "ACCOUNT", "UID", "KIND", "GROUP", "STATE");
    VEC_EACH (account, &accounts) {
        const char *state = account_state_name(account->state);
        if (json)
            print_json(arena, account);
        else
            TABLE_ROW(&table, account->name, arena_printf(arena, "%u", account->uid),
                      account_kind_name(account->keep_shell), account->group ?: "-",
                      account->note ? arena_printf(arena, "%s: %s", state, account->note) : state);
    }
    table_print(&table);
    return EXIT_SUCCESS;
}

CTL_COMMAND(accounts, "[--json]", "list the enrolled accounts, and those that should be", run);
