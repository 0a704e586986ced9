#include "ctl/subjects.h"

#include "ctl/enroll/marker.h"
#include "ctl/member.h"
#include "lib/daemon/enrolment.h"

#include <string.h>

static struct policy_account new_account(struct arena *arena, const char *name)
{
    struct policy_account account = {.name = name,
                                     .home = arena_printf(arena, "/home/%s", *name ? name : "USER"),
                                     .enrolled = true,
                                     .login = true};

    VEC_PUSH(arena, &account.groups, LOGIN_GROUP);
    return account;
}

struct policy_account subject_account(struct arena *arena, const char *name)
{
    const struct passwd *entry = getpwnam(name);
    struct member member;

    if (!entry || !member_find(&member, arena, entry->pw_uid))
        return new_account(arena, name);
    enum enrolment enrolment = enrolment_of(member.entry.pw_uid);
    if (enrolment == ENROLMENT_NONE)
        VEC_PUSH(arena, &member.groups, LOGIN_GROUP);
    return (struct policy_account){.name = member.entry.pw_name,
                                   .home = member.entry.pw_dir,
                                   .groups = member.groups,
                                   .enrolled = true,
                                   .login = enrolment != ENROLMENT_KEEP_SHELL};
}

bool subject_load(struct policy *policy, struct arena *arena, const char *name)
{
    struct policy_account account = subject_account(arena, name);
    policy_documents documents;
    struct error ignored;

    return policy_read_managed(&documents, arena, POLICY_FOLDER, true, &ignored) &&
           policy_load_managed(policy, arena, &documents, &account, &ignored);
}

static bool has(const subject_list *subjects, const char *label)
{
    VEC_EACH (subject, subjects)
        if (!strcmp(subject->label, label))
            return true;
    return false;
}

static void add_user(subject_list *subjects, struct arena *arena, const char *name)
{
    if (!has(subjects, name))
        VEC_PUSH(arena, subjects, (struct subject){name, subject_account(arena, name)});
}

static void add_group(subject_list *subjects, struct arena *arena, const char *name)
{
    struct subject subject = {arena_printf(arena, "group %s", name), new_account(arena, "")};

    VEC_PUSH(arena, &subject.account.groups, name);
    if (strcmp(name, LOGIN_GROUP) != 0 && !has(subjects, subject.label))
        VEC_PUSH(arena, subjects, subject);
}

subject_list subjects_find(struct arena *arena, const account_rule_list *entries)
{
    subject_list subjects = {0};
    marker_list markers;
    struct error ignored; /* doctor's to report */

    marker_read_all(&markers, arena, &ignored);
    VEC_EACH (marker, &markers) {
        const struct passwd *entry = getpwuid(marker->uid);
        if (entry)
            add_user(&subjects, arena, arena_strdup(arena, entry->pw_name));
    }
    VEC_EACH (entry, entries)
        VEC_EACH (user, &entry->users)
            add_user(&subjects, arena, *user);
    VEC_EACH (entry, entries)
        VEC_EACH (group, &entry->groups)
            add_group(&subjects, arena, *group);
    VEC_PUSH(arena, &subjects, (struct subject){"all others", new_account(arena, "")});
    return subjects;
}
