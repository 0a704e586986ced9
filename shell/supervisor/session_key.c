#include "shell/supervisor/session_key.h"

#include "lib/base/path.h"
#include "lib/base/variables.h"
#include "lib/policy/encoding.h"
#include "lib/wire/daemon.h"

#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    KEY_DIGITS = 32
};

static void add_texts(struct digest *digest, const string_list *texts)
{
    digest_value(digest, texts->count);
    VEC_EACH (text, texts)
        digest_text(digest, *text);
}

const char *key_of_place(struct arena *arena, const struct policy *policy,
                         const struct policy_sources *sources, const char *workspace)
{
    struct policy lasting = *policy;
    struct digest digest;

    digest_start(&digest);
    digest_text(&digest, workspace);
    lasting.allowed_domains.count = lasting.denied_domains.count = 0;
    lasting.denial_reasons.count = lasting.files.count = lasting.remarks.count = 0;
    lasting.unlisted_remedy = "";
    digest_text(&digest, policy_encode(arena, &lasting, POLICY_WITHOUT_SOURCES));

    /* Commands that read the same sources have the same host rules at any one time. */
    const char *approved = policy_approved_file(arena, sources);
    digest_text(&digest, approved);
    VEC_EACH (file, &policy->files)
        if (!path_within(*file, "/etc") && !path_within(*file, "/usr") &&
            (!approved || strcmp(*file, approved) != 0))
            digest_text(&digest, *file);
    add_texts(&digest, &sources->settings);
    add_texts(&digest, &sources->untrusted_settings);
    VEC_EACH (entry, &policy->added_dirs)
        digest_text(&digest, path_join(arena, sources->folder, entry->text));
    digest_text(&digest, policy->home ? NULL : variables_get(&sources->environment, "HOME"));
    return digest_name(&digest, arena, KEY_DIGITS);
}

static void add_file(struct digest *digest, const char *path, bool with_time)
{
    struct stat info = {0};

    stat(path, &info);
    digest_value(digest, info.st_dev);
    digest_value(digest, info.st_ino);
    if (with_time)
        digest_value(digest, info.st_mtim);
}

const char *key_of_supplies(struct arena *arena, const struct policy *policy,
                            const struct managed_link *managed, const struct caller *caller)
{
    string_list wanted = proxy_wanted_variables(policy, arena);
    struct digest digest;

    digest_start(&digest);
    add_file(&digest, caller->self, true);
    VEC_EACH (name, &wanted)
        digest_text(&digest, variables_get(&managed->stored, *name));
    return digest_name(&digest, arena, KEY_DIGITS);
}

static void add_credentials(struct digest *digest, struct arena *arena, const struct caller *caller)
{
    int count = MAX(getgroups(0, NULL), 0);
    gid_t *groups = arena_alloc(arena, (size_t)(count + 1) * sizeof(*groups));
    int confinement[] = {prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0), prctl(PR_GET_SECCOMP)};

    groups[MAX(getgroups(count, groups), 0)] = caller->gid;
    digest_bytes(digest, groups, (size_t)(count + 1) * sizeof(*groups));
    digest_value(digest, confinement);
}

const char *key_of_session(struct arena *arena, const char *supplies, const struct policy *policy,
                           const struct caller *caller, const mask_values *real, const char *seed)
{
    const char *ticket = variables_get(&caller->environment, DAEMON_TICKET_VARIABLE);
    struct digest digest;

    digest_start(&digest);
    digest_text(&digest, supplies);
    add_credentials(&digest, arena, caller);
    add_file(&digest, "/", false);
    add_file(&digest, "/proc/self/ns/mnt", false);
    add_file(&digest, "/proc/self/ns/user", false);
    /* The daemon's proxies dial from its own network. */
    if (!policy->enrolled)
        add_file(&digest, "/proc/self/ns/net", false);
    if (real) {
        digest_text(&digest, seed);
        digest_bytes(&digest, ticket, ticket ? strnlen(ticket, DAEMON_TICKET_COMMON) : 0);
        VEC_EACH (value, real) {
            digest_value(&digest, value->kind);
            digest_text(&digest, value->name);
            digest_bytes(&digest, value->bytes, value->length);
        }
    }
    return digest_name(&digest, arena, KEY_DIGITS);
}
