#include "lib/policy/keys.h"

#include <string.h>

#define SANDBOX "sandbox."
#define FILESYSTEM SANDBOX "filesystem."
#define NETWORK SANDBOX "network."
#define CREDENTIALS SANDBOX "credentials."

#define GROUP(key) .name = (key), .type = TYPE_GROUP
#define VALUE(key, kind, member) \
    .name = (key), .type = (kind), .field = offsetof(struct policy, member)
#define LIST(key, kind, member) VALUE(key, kind, member), .merge = MERGE_UNION
#define NOT_ENFORCED(key, kind) .name = (key), .type = (kind), .support = KEY_NOT_ENFORCED
#define NO_EFFECT(key, kind) .name = (key), .type = (kind), .support = KEY_NO_EFFECT

static const struct key keys[] = {
    {GROUP("sandbox")},
    {VALUE(SANDBOX "enabled", TYPE_SWITCH, enabled), .number = true, .widening = WIDENS_IF_LOWER,
     .setter = WIDENED_BY_MANAGED},
    {VALUE(SANDBOX "failIfUnavailable", TYPE_SWITCH, fail_if_unavailable), .number = true,
     .widening = WIDENS_IF_LOWER, .setter = WIDENED_BY_MANAGED},
    {VALUE(SANDBOX "userSettings", TYPE_CHOICE, user_settings), .text = "merge",
     .choices = "\"merge\", \"narrow\" or \"ignore\"", .setter = SET_BY_MANAGED},
    {VALUE(SANDBOX "shell", TYPE_PROGRAM, shell), .text = "/bin/bash", .widening = WIDENS_ALWAYS},
    {LIST(SANDBOX "workspaces", TYPE_ROOTS, workspaces), .widening = WIDENS_ALWAYS,
     .setter = SET_UNLESS_MANAGED_HAS_IT},
    {VALUE(SANDBOX "allowDevToolAccess", TYPE_SWITCH, dev_tool_access),
     .widening = WIDENS_IF_HIGHER},

    {GROUP(SANDBOX "filesystem")},
    {LIST(FILESYSTEM "allowWrite", TYPE_PATHS, allow_write), .widening = WIDENS_ALWAYS},
    {LIST(FILESYSTEM "denyWrite", TYPE_PATHS, deny_write)},
    {LIST(FILESYSTEM "denyRead", TYPE_PATHS, deny_read)},
    {LIST(FILESYSTEM "allowRead", TYPE_PATHS, allow_read), .widening = WIDENS_ALWAYS,
     .setter = SET_UNLESS_LOCKED, .lock = FILESYSTEM "allowManagedReadPathsOnly"},
    {VALUE(FILESYSTEM "allowManagedReadPathsOnly", TYPE_SWITCH, managed_read_paths_only),
     .setter = SET_BY_MANAGED, .merge = MERGE_ANY_TRUE},
    {VALUE(FILESYSTEM "disabled", TYPE_SWITCH, filesystem_disabled), .widening = WIDENS_IF_HIGHER,
     .setter = SET_UNLESS_MANAGED_HAS_FILE_RULES},
    {VALUE(FILESYSTEM "allowGitConfig", TYPE_SWITCH, allow_git_config),
     .widening = WIDENS_IF_HIGHER},
    {VALUE(FILESYSTEM "protectDepth", TYPE_NUMBER, protect_depth), .number = 2, .most = 10,
     .widening = WIDENS_IF_LOWER},

    {GROUP(SANDBOX "network")},
    {LIST(NETWORK "allowedDomains", TYPE_HOSTS, allowed_domains), .widening = WIDENS_ALWAYS,
     .setter = SET_UNLESS_LOCKED, .lock = NETWORK "allowManagedDomainsOnly"},
    {LIST(NETWORK "deniedDomains", TYPE_HOSTS, denied_domains)},
    {VALUE(NETWORK "allowManagedDomainsOnly", TYPE_SWITCH, managed_domains_only),
     .setter = SET_BY_MANAGED, .merge = MERGE_ANY_TRUE},
    {VALUE(NETWORK "allowAllUnixSockets", TYPE_SWITCH, allow_all_unix_sockets),
     .widening = WIDENS_IF_HIGHER},

    {GROUP(SANDBOX "credentials")},
    {VALUE(CREDENTIALS "defaults", TYPE_SWITCH, default_credentials), .number = true,
     .widening = WIDENS_IF_LOWER},
    {LIST(CREDENTIALS "files", TYPE_FILE_ENTRIES, denied_files)},
    {LIST(CREDENTIALS "envVars", TYPE_VARIABLE_ENTRIES, denied_variables)},
    {LIST(CREDENTIALS "scrub", TYPE_NAME_PATTERNS, scrub)},

    /* sbxsh's own */
    {NOT_ENFORCED("accounts", TYPE_ANY)},
    {NOT_ENFORCED(SANDBOX "presets", TYPE_STRINGS)},
    {GROUP(SANDBOX "commands")},
    {NOT_ENFORCED(SANDBOX "commands.deny", TYPE_STRINGS)},
    {NOT_ENFORCED(SANDBOX "commands.ask", TYPE_STRINGS)},
    {NOT_ENFORCED(SANDBOX "approver", TYPE_ANY)},
    {NOT_ENFORCED(SANDBOX "approvalTimeout", TYPE_ANY)},
    {GROUP(SANDBOX "limits")},
    {NOT_ENFORCED(SANDBOX "limits.memory", TYPE_ANY)},
    {NOT_ENFORCED(SANDBOX "limits.processes", TYPE_ANY)},
    {NOT_ENFORCED(SANDBOX "limits.cpu", TYPE_ANY)},
    {NOT_ENFORCED(SANDBOX "limits.timeout", TYPE_ANY)},
    {NOT_ENFORCED(SANDBOX "devices", TYPE_ANY)},
    {NOT_ENFORCED(NETWORK "unlisted", TYPE_CHOICE), .text = "deny",
     .choices = "\"deny\" or \"ask\""},
    {NOT_ENFORCED(NETWORK "publishPorts", TYPE_ANY)},
    {NOT_ENFORCED(NETWORK "sshForwarding", TYPE_SWITCH)},
    {NOT_ENFORCED(NETWORK "requests", TYPE_ANY)},
    {NOT_ENFORCED(NETWORK "parentProxy", TYPE_ANY)},

    /* Claude Code's */
    {NOT_ENFORCED(SANDBOX "autoAllowBashIfSandboxed", TYPE_SWITCH), .number = true},
    {NOT_ENFORCED(SANDBOX "excludedCommands", TYPE_STRINGS)},
    {NOT_ENFORCED(SANDBOX "ignoreViolations", TYPE_ANY)},
    {NOT_ENFORCED(SANDBOX "enableWeakerNestedSandbox", TYPE_SWITCH)},
    {NOT_ENFORCED(SANDBOX "ripgrep", TYPE_OBJECT)},
    {NOT_ENFORCED(SANDBOX "bwrapPath", TYPE_ANY)},
    {NOT_ENFORCED(SANDBOX "socatPath", TYPE_ANY)},
    {NOT_ENFORCED(NETWORK "allowUnixSockets", TYPE_STRINGS)},
    {NOT_ENFORCED(NETWORK "httpProxyPort", TYPE_NUMBER), .least = 1, .most = 65535},
    {NOT_ENFORCED(NETWORK "socksProxyPort", TYPE_NUMBER), .least = 1, .most = 65535},
    {NOT_ENFORCED(NETWORK "tlsTerminate", TYPE_OBJECT)},
    {NOT_ENFORCED(CREDENTIALS "allowPlaintextInject", TYPE_SWITCH)},
    {NOT_ENFORCED(CREDENTIALS "awsPairs", TYPE_ANY)},
    {NOT_ENFORCED(CREDENTIALS "sigv4", TYPE_ANY)},
    {GROUP("permissions")},
    {NOT_ENFORCED("permissions.allow", TYPE_PERMISSIONS), .widening = WIDENS_ALWAYS},
    {NOT_ENFORCED("permissions.deny", TYPE_PERMISSIONS)},
    {NOT_ENFORCED("permissions.additionalDirectories", TYPE_STRINGS)},
    {NOT_ENFORCED("permissions.blockReadsOutsideWorkingDirectories", TYPE_SWITCH)},

    /* Those of Claude Code's sandbox runtime */
    {NOT_ENFORCED(SANDBOX "default", TYPE_ANY)},
    {NOT_ENFORCED(SANDBOX "mandatoryDenySearchDepth", TYPE_NUMBER), .least = 1, .most = 10},
    {NOT_ENFORCED(SANDBOX "allowNestedUserNamespaces", TYPE_SWITCH)},
    {NOT_ENFORCED(SANDBOX "allowPty", TYPE_SWITCH), .number = true},
    {NOT_ENFORCED(SANDBOX "seccomp", TYPE_ANY)},
    {GROUP(SANDBOX "git")},
    {NOT_ENFORCED(SANDBOX "git.safeDirectories", TYPE_STRINGS)},
    {NOT_ENFORCED(SANDBOX "javaAgentJarPath", TYPE_ANY)},
    {NOT_ENFORCED(FILESYSTEM "default", TYPE_ANY)},
    {NOT_ENFORCED(NETWORK "deniedDomainReasons", TYPE_ANY)},
    {NOT_ENFORCED(NETWORK "deniedResolvedAddresses", TYPE_STRINGS)},
    {NOT_ENFORCED(NETWORK "mitmProxy", TYPE_ANY)},
    {NOT_ENFORCED(NETWORK "allowRead", TYPE_ANY)},
    {NOT_ENFORCED(NETWORK "allowWrite", TYPE_ANY)},
    {NOT_ENFORCED(NETWORK "askRead", TYPE_ANY)},
    {NOT_ENFORCED(NETWORK "askWrite", TYPE_ANY)},
    {NOT_ENFORCED(NETWORK "denyRead", TYPE_ANY)},
    {NOT_ENFORCED(NETWORK "denyWrite", TYPE_ANY)},
    {NOT_ENFORCED(NETWORK "stripResponseHeaders", TYPE_ANY)},
    {NOT_ENFORCED(NETWORK "refuseOpaqueTunnels", TYPE_ANY)},
    {NOT_ENFORCED(NETWORK "requireHostMatch", TYPE_ANY)},
    {NOT_ENFORCED(NETWORK "ambiguousRequestTarget", TYPE_ANY)},
    {NOT_ENFORCED(NETWORK "allowPlaintextHeaderSet", TYPE_ANY)},

    /* No command is retried outside, and an unlisted host is always refused. */
    {NO_EFFECT(SANDBOX "allowUnsandboxedCommands", TYPE_SWITCH)},
    {NO_EFFECT(NETWORK "strictAllowlist", TYPE_SWITCH)},

    /* For macOS and Windows */
    {NO_EFFECT(SANDBOX "enableWeakerNetworkIsolation", TYPE_SWITCH)},
    {NO_EFFECT(SANDBOX "allowAppleEvents", TYPE_SWITCH)},
    {NO_EFFECT(SANDBOX "windows", TYPE_ANY)},
    {NO_EFFECT(NETWORK "allowLocalBinding", TYPE_SWITCH)},
    {NO_EFFECT(NETWORK "allowLocalPorts", TYPE_ANY)},
    {NO_EFFECT(NETWORK "allowMachLookup", TYPE_STRINGS)},
};

const struct key *key_at(size_t index)
{
    return index < COUNT_OF(keys) ? &keys[index] : NULL;
}

const struct key *key_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (!strcmp(keys[i].name, name))
            return &keys[i];
    }
    return NULL;
}

const char *key_label(const struct key *key)
{
    return key->name + (strncmp(key->name, SANDBOX, strlen(SANDBOX)) ? 0 : strlen(SANDBOX));
}

const struct key *key_added_dirs(void)
{
    static const struct key key = {LIST("an added folder", TYPE_STRINGS, added_dirs),
                                   .widening = WIDENS_ALWAYS};

    return &key;
}
