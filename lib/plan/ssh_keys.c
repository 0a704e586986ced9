#include "lib/plan/ssh_keys.h"

#include "lib/base/path.h"
#include "lib/plan/cleaned.h"
#include "lib/plan/parts.h"
#include "lib/policy/schema/git_records.h"
#include "lib/wire/ssh_agent.h"

#include <string.h>

enum {
    KEY_FILE_LIMIT = 64 << 10
};

static const char *reason_for(struct builder *builder, const struct policy_ssh_key *key)
{
    return arena_printf(builder->arena, "credentials.sshKeys has \"%s\" (%s)", ssh_key_name(key),
                        key->origin.source);
}

/* The agent goes by this file too. For an enrolled account it goes by the system's alone. */
static void show_known_hosts(struct builder *builder, const struct policy_ssh_key *key)
{
    string_list paths = builder_home_paths(builder, ".ssh/known_hosts");

    VEC_EACH (path, &paths)
        grants_offer(builder, grant_from(builder, &key->origin, false, reason_for(builder, key)),
                     *path);
}

void ssh_keys_grant(struct builder *builder)
{
    const struct policy *policy = builder->policy;

    if (!policy->ssh_keys.count)
        return;
    builder_add_own(builder, SSH_AGENT_FOLDER, STEP_SCRATCH, NULL);
    VEC_PUSH(builder->arena, &builder->plan->unix_sockets, SSH_AGENT_FOLDER);
    VEC_EACH (key, &policy->ssh_keys)
        if (key->hosts.count && !policy->enrolled) {
            show_known_hosts(builder, key);
            break;
        }
}

/* Returns NULL if there is no such file. The agent says so when the key is missed. */
static const char *take_file(struct builder *builder, const struct policy_ssh_key *key)
{
    const char *path = entries_locate(builder, key->path, &key->origin);
    const char *reason = reason_for(builder, key);
    struct resolved found;
    size_t length;

    if (!builder_resolve(builder, &found, path) ||
        builder_is_trap(builder, &(struct rule){.path = path, .reason = reason}))
        return NULL;
    cleaned_deny(builder, path, reason);
    /* Such a link could lead to any other key of the user's. */
    VEC_EACH (link, &found.links)
        if (grants_cover(builder, link->path)) {
            builder_notice(builder, "%s, which is left out: a command could have made the link %s",
                           reason, link->path);
            return NULL;
        }
    return found.state == RESOLVED_PRESENT && S_ISREG(found.info.st_mode)
               ? cleaned_read(builder, builder->arena, found.path, KEY_FILE_LIMIT, &length)
               : NULL;
}

void ssh_keys_gather(struct builder *builder, mask_values *real)
{
    string_list names = {0};

    VEC_EACH (key, &builder->policy->ssh_keys) {
        if ((key->secret && builder->policy->enrolled) ||
            !builder_first_time(builder, &names, ssh_key_name(key)))
            continue;
        const char *text =
            key->path ? take_file(builder, key) : builder_variable(builder, key->secret);
        /* A copy, as real values are wiped once the proxy has them. */
        if (text)
            VEC_PUSH(builder->arena, real,
                     (struct mask_value){VALUE_SSH_KEY, ssh_key_name(key),
                                         arena_strdup(builder->arena, text), strlen(text)});
    }
}

static void set_signer(struct builder *builder)
{
    const char *program = path_join(builder->arena, builder->caller->programs, "sbxsh-git-sign");
    const char *const settings[] = {
        "gpg.format",
        "ssh",
        "gpg.ssh.program",
        program,
        "gpg.ssh.defaultKeyCommand",
        arena_printf(builder->arena, "\"%s\" key", program),
    };

    for (size_t i = 0; i < COUNT_OF(settings); i++)
        VEC_PUSH(builder->arena, &builder->git_settings, settings[i]);
}

void ssh_keys_set_variables(struct builder *builder)
{
    bool signs = false;

    if (!builder->policy->ssh_keys.count)
        return;
    builder_set(builder, "SSH_AUTH_SOCK", SSH_AGENT_SOCKET);
    VEC_EACH (key, &builder->policy->ssh_keys)
        signs |= key->sign;
    if (signs)
        set_signer(builder);
}
