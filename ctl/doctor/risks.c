#include "ctl/doctor/risks.h"

#include "lib/base/path.h"
#include "lib/fs/glob.h"
#include "lib/fs/resolve.h"
#include "lib/policy/hosts.h"
#include "lib/policy/schema/keys.h"

#include <fnmatch.h>
#include <string.h>

#define ON_PATH "is on PATH, so its programs get run outside"
#define BY_SYSTEM "holds what the system runs or obeys"

static const struct {
    const char *key;
    bool risky; /* the value that is */
    enum finding_level level;
    const char *effect;
} switches[] = {
    {SANDBOX "enabled", false, FINDING_PROBLEM, "no command is confined"},
    {SANDBOX "failIfUnavailable", false, FINDING_WARNING,
     "commands run unconfined whenever a sandbox cannot be made"},
    {FILESYSTEM "disabled", true, FINDING_WARNING,
     "commands can write all that the account can, start-up files included"},
    {NETWORK "allowAllUnixSockets", true, FINDING_WARNING,
     "commands can talk to any service of the host that lets the account in"},
    {SANDBOX "allowDevToolAccess", true, FINDING_WARNING,
     "commands can poison the caches that tools outside trust"},
    {CREDENTIALS "defaults", false, FINDING_WARNING,
     "commands can read well-known credential files and variables"},
    {CREDENTIALS "allowPlaintextInject", true, FINDING_WARNING,
     "secrets can cross the network unencrypted"},
};

static const struct live_folder {
    const char *path;
    const char *nature;
} live_folders[] = {
    {"~/bin", ON_PATH},    {"~/.local/bin", ON_PATH}, {"/usr/local/bin", ON_PATH},
    {"/usr/bin", ON_PATH}, {"/etc", BY_SYSTEM},       {"/var/spool/cron", BY_SYSTEM},
};

/* Rules are asked about these. Nothing is sent to them. */
static const struct {
    const char *target;
    const char *effect;
} ways_out[] = {
    {"127.0.0.1:22", "this host's sshd, where any key or password gives a shell outside"},
    {"127.0.0.1:2375", "Docker's port, which runs anything as root"},
    {"169.254.169.254:80", "a cloud's metadata service, which hands out the machine's credentials"},
};

static const char *remove_from(const struct report *report, const struct origin *origin)
{
    return arena_printf(report->arena, "unless you mean that, remove it from %s", origin->source);
}

static const void *value_of(const struct policy *policy, const struct key *key)
{
    return (const char *)policy + key->field;
}

static void judge_switches(struct report *report, const struct policy *policy)
{
    for (size_t i = 0; i < COUNT_OF(switches); i++) {
        const struct key *key = key_find(switches[i].key);
        const struct policy_switch *value = value_of(policy, key);
        if (value->on == switches[i].risky)
            report_add(report, switches[i].level, remove_from(report, &value->origin),
                       "%s = %s (%s): %s", key_label(key), value->on ? "true" : "false",
                       value->origin.source, switches[i].effect);
    }
}

/* Where an entry leads now. Nowhere, if that turns on the workspace. */
static string_list places_of(struct arena *arena, const char *entry, const char *folder,
                             const char *home)
{
    bool in_home = !strcmp(entry, "~") || !strncmp(entry, "~/", 2);
    const char *base = entry[0] == '/' ? "/" : folder;
    struct glob_result result = {0};
    string_list places = {0};
    struct resolved found;
    struct error err;

    if (in_home)
        base = home;
    entry += in_home;
    if (!base || !glob_expand(&result, arena, base, entry + strspn(entry, "/"), &err))
        return places;
    VEC_EACH (match, &result.matches)
        VEC_PUSH(arena, &places,
                 resolve_path(&found, arena, *match) && found.state != RESOLVED_SHUT ? found.path
                                                                                     : *match);
    return places;
}

/* The entry that leads to `path`, which has no link in it, or to a folder above. Or NULL. */
static const struct policy_text *entry_over(struct arena *arena, const policy_list *list,
                                            const char *home, const char *path)
{
    VEC_EACH (entry, list) {
        string_list places = places_of(arena, entry->text, entry->origin.folder, home);
        VEC_EACH (place, &places)
            if (path_within(path, *place))
                return entry;
    }
    return NULL;
}

/* By name, for a socket that is elsewhere, not there yet, or not yet open to the account. */
static void judge_socket_names(struct report *report, const struct policy *policy)
{
    static const char *const patterns[] = {
        "*/docker.sock",     "*/containerd.sock", "*/podman.sock", "*/crio.sock",
        "*/buildkitd.sock",  "*/libvirt-sock",    "*/unix.socket", "/run/user/*/bus",
        "*/systemd/private", "*/tmux-*",          "*/.X11-unix*"};

    VEC_EACH (entry, &policy->unix_sockets)
        for (size_t i = 0; i < COUNT_OF(patterns); i++)
            if (fnmatch(patterns[i], entry->text, 0) == 0)
                report_warn(report, remove_from(report, &entry->origin),
                            "network.allowUnixSockets \"%s\" (%s) names a service that runs "
                            "programs outside for whoever can call it",
                            entry->text, entry->origin.source);
}

static void judge_sockets(struct report *report, const struct policy *policy,
                          const struct risk_subject *subject)
{
    const struct policy_switch *all = &policy->allow_all_unix_sockets;
    struct resolved found;

    VEC_EACH (socket, &subject->sockets) {
        const char *real = resolve_path(&found, report->arena, *socket) ? found.path : *socket;
        const struct policy_text *entry =
            entry_over(report->arena, &policy->unix_sockets, subject->home, real);
        if (all->on || entry)
            report_problem(report, "remove that setting, or close the socket to the account",
                           "network.%s (%s) opens %s, which runs programs outside",
                           entry ? "allowUnixSockets" : "allowAllUnixSockets",
                           entry ? entry->origin.source : all->origin.source, *socket);
    }
}

static void judge_exclusions(struct report *report, const struct policy *policy)
{
    const policy_list *list = value_of(policy, key_find(SANDBOX "excludedCommands"));

    VEC_EACH (entry, list)
        report_warn(report, remove_from(report, &entry->origin),
                    "excludedCommands \"%s\" (%s) is meant to run outside, on files that commands "
                    "inside can change",
                    entry->text, entry->origin.source);
}

typedef VEC(struct live_folder) live_list;

static void add_live(live_list *list, struct arena *arena, const struct risk_subject *subject,
                     const char *path, const char *nature)
{
    string_list places = places_of(arena, path, NULL, subject->login ? NULL : subject->home);

    VEC_EACH (place, &places)
        VEC_PUSH(arena, list, (struct live_folder){*place, nature});
}

static live_list find_live(struct arena *arena, const struct risk_subject *subject)
{
    char *rest = subject->path && !subject->login ? arena_strdup(arena, subject->path) : NULL;
    live_list list = {0};

    for (size_t i = 0; i < COUNT_OF(live_folders); i++)
        add_live(&list, arena, subject, live_folders[i].path, live_folders[i].nature);
    for (const char *folder; (folder = strsep(&rest, ":"));)
        add_live(&list, arena, subject, folder, ON_PATH);
    return list;
}

/* One finding is enough for an entry, however many such folders it holds. */
static void judge_write(struct report *report, const struct policy *policy, const char *home,
                        const struct policy_text *entry, const live_list *live)
{
    string_list places = places_of(report->arena, entry->text, entry->origin.folder, home);

    VEC_EACH (place, &places)
        VEC_EACH (folder, live) {
            const char *shared = path_within(*place, folder->path) ? *place : folder->path;
            if (!path_within(shared, *place) ||
                entry_over(report->arena, &policy->deny_write, home, shared))
                continue;
            report_warn(report, "grant less, or add that folder to filesystem.denyWrite",
                        "\"%s\" (%s) lets commands write in %s, which %s", entry->text,
                        entry->origin.source, folder->path, folder->nature);
            return;
        }
}

static void judge_writes(struct report *report, const struct policy *policy,
                         const struct risk_subject *subject)
{
    const policy_list *lists[] = {&policy->workspaces, &policy->allow_write,
                                  &policy->additional_dirs};
    live_list live = find_live(report->arena, subject);

    for (size_t i = 0; i < COUNT_OF(lists); i++)
        VEC_EACH (entry, lists[i])
            if (!entry->origin.bound)
                judge_write(report, policy, subject->home, entry, &live);
}

static void judge_hosts(struct report *report, const struct policy *policy)
{
    struct host_rules rules = {0};
    struct host_target target;
    struct error err;

    /* The patterns were checked when the policy was loaded. */
    if (!host_rules_add_denials(&rules, report->arena, policy, &err) ||
        !host_rules_add_allowances(&rules, report->arena, policy, &err))
        return;
    VEC_EACH (rule, &rules.allowed)
        if (rule->pattern.kind == PATTERN_ANY)
            report_warn(report, "name the hosts that are needed, or their presets",
                        "\"%s\" (%s) lets commands send to any host whatever they can read",
                        rule->text, rule->source);
    for (size_t i = 0; i < COUNT_OF(ways_out); i++) {
        const char *text = ways_out[i].target;
        host_target_parse_authority(&target, text, strlen(text), 0);
        struct host_verdict verdict =
            host_rules_judge_address(&rules, &target, &target.address, &(address_list){0});
        if (verdict.outcome == HOST_ALLOWED)
            report_warn(report,
                        arena_printf(report->arena,
                                     "narrow the rule, or add \"%s\" to network.deniedDomains",
                                     text),
                        "\"%s\" (%s) opens %s", verdict.rule->text, verdict.rule->source,
                        ways_out[i].effect);
    }
}

static void judge_masks(struct report *report, const policy_masks *masks)
{
    VEC_EACH (mask, masks)
        if (!mask->inject_hosts.count)
            report_warn(report, "give the entry injectHosts",
                        "the mask of %s (%s) lets every allowed host have the real value",
                        mask->target, mask->origin.source);
}

void risks_judge(struct report *report, const struct policy *policy,
                 const struct risk_subject *subject)
{
    judge_switches(report, policy);
    judge_sockets(report, policy, subject);
    judge_socket_names(report, policy);
    judge_exclusions(report, policy);
    judge_writes(report, policy, subject);
    judge_hosts(report, policy);
    judge_masks(report, &policy->masked_variables);
    judge_masks(report, &policy->masked_files);
}
