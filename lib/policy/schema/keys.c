#include "lib/policy/schema/keys.h"

#include "lib/policy/schema/git_records.h"
#include "lib/policy/schema/record_types.h"

#include <string.h>

#define TLS NETWORK "tlsTerminate"

#define GROUP(key) .name = (key), .shape = SHAPE_GROUP
#define STORED(key, kind, member) \
    .name = (key), .shape = (kind), .stored = true, .field = offsetof(struct policy, member)
#define SWITCH(key, member) STORED(key, SHAPE_SWITCH, member)
#define NUMBER(key, member, low, high) \
    STORED(key, SHAPE_NUMBER, member), .least = (low), .most = (high)
#define TEXT(key, kind, member) STORED(key, SHAPE_TEXT, member), .form = (kind)
#define LIST(key, kind, member) \
    STORED(key, SHAPE_LIST, member), .form = (kind), .merge = MERGE_UNION
#define RECORDS(key, type, member) \
    STORED(key, SHAPE_RECORDS, member), .record = &(type), .merge = MERGE_UNION
#define MASKS(key, type, member)                                                     \
    STORED(key, SHAPE_RECORDS, member), .record = &(type), .merge = MERGE_BY_TARGET, \
                                        .widening = WIDENS_ALWAYS, .setter = SET_OUTSIDE_PROJECTS
#define TRANSLATED(key, kind, handler) .name = (key), .shape = (kind), .translate = (handler)
#define READ_BY(key, handler) .name = (key), .shape = SHAPE_ANY, .read = (handler)
#define REQUEST_LIST(key, handler) .name = (key), .shape = SHAPE_LIST, .read = (handler)

#define GRANTS .widening = WIDENS_ALWAYS
#define GRANTS_IF_ON .widening = WIDENS_IF_HIGHER
#define GRANTS_IF_OFF .number = true, .widening = WIDENS_IF_LOWER
#define TRUSTED .setter = SET_OUTSIDE_PROJECTS
#define LOCK .setter = SET_BY_MANAGED, .merge = MERGE_ANY_TRUE
#define PARENT_PROXY(key, kind, member)                                           \
    TEXT(NETWORK "parentProxy." key, kind, parent_proxy.member), GRANTS, TRUSTED, \
        .lock = LOCK_PARENT_PROXY, .guards_secrets = true
#define PROXY_PORT(key, member) \
    NUMBER(NETWORK key, member, 1, 65535), GRANTS, .lock = LOCK_PROXY_PORT, .guards_secrets = true
#define LIMIT(key, kind, low, high) \
    NUMBER(SANDBOX "limits." key, limits[kind], low, high), .merge = MERGE_LOWEST
#define OF_TLS GRANTS, TRUSTED, .whole = TLS, .guards_secrets = true
#define SIGV4(key, member)                                                      \
    TEXT(CREDENTIALS "sigv4." key, FORM_CHOICE, sigv4.member), GRANTS, TRUSTED, \
        .text = "deny", .choices = "\"deny\" or \"passthrough\""

#define NOT_ENFORCED(key, kind) .name = (key), .shape = (kind), .support = KEY_NOT_ENFORCED
#define NO_EFFECT(key, kind, reason) \
    .name = (key), .shape = (kind), .support = KEY_NO_EFFECT, .why = (reason)
#define FOR_MACOS(key, kind) NO_EFFECT(key, kind, "it is for macOS")
#define FOR_WINDOWS(key) NO_EFFECT(key, SHAPE_ANY, "it is for Windows")
#define HELPER(key) NO_EFFECT(key, SHAPE_ANY, "sbxsh needs no such helper")
#define OBSOLETE(key) NO_EFFECT(key, SHAPE_ANY, "Copilot no longer reads it")
#define SERVERS(key) NO_EFFECT(key, SHAPE_SWITCH, "whatever starts through sbxsh is confined")

static const struct key keys[] = {
    {GROUP("sandbox")},
    {SWITCH(SANDBOX "enabled", enabled), GRANTS_IF_OFF, .setter = WIDENED_BY_MANAGED},
    {SWITCH(SANDBOX "failIfUnavailable", fail_if_unavailable), GRANTS_IF_OFF,
     .setter = WIDENED_BY_MANAGED},
    {TEXT(SANDBOX "userSettings", FORM_CHOICE, user_settings), .text = "merge",
     .choices = "\"merge\", \"narrow\" or \"ignore\"", .setter = SET_BY_MANAGED},
    {LIST(SANDBOX "trustedProjects", FORM_ROOT, trusted_projects), GRANTS, TRUSTED},
    {SWITCH(SANDBOX "enableWeakerNestedSandbox", weaker_nested), GRANTS_IF_ON},
    {SWITCH(SANDBOX "allowUnsandboxedCommands", allow_unsandboxed), .number = true, GRANTS_IF_ON,
     .merge = MERGE_FALSE_BEATS_PROJECT},
    {LIST(SANDBOX "presets", FORM_STRING, presets), GRANTS},
    {TEXT(SANDBOX "shell", FORM_PROGRAM, shell), .text = "/bin/bash", GRANTS},
    {LIST(SANDBOX "workspaces", FORM_ROOT, workspaces), GRANTS, .lock = LOCK_WORKSPACES},
    {LIST(KEY_ADDED_DIRS, FORM_STRING, added_dirs), .label = "an added folder", GRANTS,
     .lock = LOCK_WRITES},
    {SWITCH(SANDBOX "allowDevToolAccess", dev_tool_access), GRANTS_IF_ON},
    {READ_BY("accounts", READ_ACCOUNTS), .setter = SET_BY_MANAGED},

    {GROUP(SANDBOX "filesystem")},
    {LIST(FILESYSTEM "allowWrite", FORM_PATH, allow_write), GRANTS, .lock = LOCK_WRITES},
    {LIST(FILESYSTEM "denyWrite", FORM_PATH, deny_write)},
    {LIST(FILESYSTEM "denyRead", FORM_PATH, deny_read)},
    {LIST(FILESYSTEM "allowRead", FORM_PATH, allow_read), GRANTS, .lock = LOCK_READS},
    {SWITCH(FILESYSTEM "allowManagedReadPathsOnly", managed_read_paths_only), LOCK},
    {SWITCH(FILESYSTEM "disabled", filesystem_disabled), GRANTS_IF_ON, TRUSTED,
     .lock = LOCK_FILE_RULES},
    {SWITCH(FILESYSTEM "privateHome", private_home), GRANTS_IF_ON, TRUSTED},
    {SWITCH(FILESYSTEM "allowGitConfig", allow_git_config), GRANTS_IF_ON},
    {LIST(FILESYSTEM "unprotect", FORM_PATH, unprotect), GRANTS, TRUSTED, .lock = LOCK_WRITES},
    {TEXT(FILESYSTEM "protectedWrites", FORM_CHOICE, protected_writes), .text = "deny",
     .choices = "\"deny\" or \"ask\"", GRANTS, TRUSTED},
    {NUMBER(FILESYSTEM "protectDepth", protect_depth, 0, 10), .number = 2,
     .widening = WIDENS_IF_LOWER},
    {GROUP(SANDBOX "git")},
    {LIST(SANDBOX "git.safeDirectories", FORM_PATH, safe_directories), GRANTS},
    {RECORDS(SANDBOX "git.push", record_git_push, git_pushes), .read = READ_GIT_PUSH},

    {GROUP(SANDBOX "network")},
    {LIST(NETWORK "allowedDomains", FORM_HOST, allowed_domains), GRANTS, .lock = LOCK_DOMAINS},
    {LIST(NETWORK "deniedDomains", FORM_HOST, denied_domains)},
    {RECORDS(NETWORK "deniedDomainReasons", record_reason, denial_reasons), TRUSTED,
     .read = READ_CLAUDE_REASONS},
    {SWITCH(NETWORK "allowManagedDomainsOnly", managed_domains_only), LOCK},
    {SWITCH(NETWORK "strictAllowlist", strict_allowlist), TRUSTED, .merge = MERGE_ANY_TRUE},
    {SWITCH(NETWORK "allowAllUnixSockets", allow_all_unix_sockets), GRANTS_IF_ON},
    {LIST(NETWORK "allowUnixSockets", FORM_PATH, unix_sockets), GRANTS},
    {LIST(NETWORK "publishPorts", FORM_PORT, published_ports), GRANTS},
    {RECORDS(NETWORK "requests", record_requests, requests)},
    {GROUP(NETWORK "parentProxy")},
    {PARENT_PROXY("http", FORM_PROXY, http)},
    {PARENT_PROXY("https", FORM_PROXY, https)},
    {PARENT_PROXY("noProxy", FORM_STRING, no_proxy)},
    {PROXY_PORT("httpProxyPort", http_proxy_port)},
    {PROXY_PORT("socksProxyPort", socks_proxy_port)},
    {STORED(TLS, SHAPE_GROUP, tls_terminate), GRANTS_IF_ON, TRUSTED},
    {TEXT(TLS ".caCertPath", FORM_PATH, tls.ca_cert), OF_TLS},
    {TEXT(TLS ".caKeyPath", FORM_PATH, tls.ca_key), OF_TLS},
    {LIST(TLS ".excludeDomains", FORM_HOST, tls.exclude_domains), OF_TLS},
    {LIST(TLS ".extraCaCertPaths", FORM_PATH, tls.extra_ca_certs), OF_TLS},
    {NUMBER(TLS ".maxTunnels", tls.max_tunnels, 1, 65536), .number = 256, OF_TLS},
    {NUMBER(TLS ".handshakeTimeoutMs", tls.handshake_timeout_ms, 1, 600000), .number = 10000,
     OF_TLS},

    {GROUP(SANDBOX "credentials")},
    {SWITCH(CREDENTIALS "defaults", default_credentials), GRANTS_IF_OFF},
    {LIST(CREDENTIALS "files", FORM_PATH, denied_files), .read = READ_CREDENTIALS},
    {MASKS(KEY_MASKED_FILES, record_file_mask, masked_files), .label = "credentials.files"},
    {LIST(CREDENTIALS "envVars", FORM_VARIABLE, denied_variables), .read = READ_CREDENTIALS},
    {MASKS(KEY_MASKED_VARIABLES, record_variable_mask, masked_variables),
     .label = "credentials.envVars"},
    {LIST(CREDENTIALS "scrub", FORM_NAME_PATTERN, scrub)},
    {LIST(CREDENTIALS "pass", FORM_NAME_PATTERN, passed_variables), GRANTS, TRUSTED},
    {SWITCH(KEY_SCRUB_ALL, scrub_all), .label = SCRUB_VARIABLE, .merge = MERGE_ANY_TRUE},
    {SWITCH(CREDENTIALS "allowPlaintextInject", plaintext_inject), GRANTS_IF_ON, TRUSTED,
     .guards_secrets = true},
    {RECORDS(CREDENTIALS "awsPairs", record_aws_pair, aws_pairs), GRANTS, TRUSTED,
     .whole = CREDENTIALS "awsPairs"},
    {RECORDS(CREDENTIALS "sshKeys", record_ssh_key, ssh_keys), GRANTS, TRUSTED,
     .guards_secrets = true},
    {GROUP(CREDENTIALS "sigv4")},
    {SIGV4("streaming", streaming)},
    {SIGV4("presigned", presigned)},
    {SIGV4("sigv4a", sigv4a)},

    {GROUP(SANDBOX "commands")},
    {LIST(SANDBOX "commands.deny", FORM_STRING, denied_commands)},
    {LIST(SANDBOX "commands.ask", FORM_STRING, asked_commands)},
    {SWITCH(SANDBOX "autoAllowBashIfSandboxed", auto_allow), .number = true, GRANTS_IF_ON,
     .prompts = true},
    {LIST(SANDBOX "excludedCommands", FORM_STRING, excluded_commands), GRANTS,
     .lock = LOCK_EXCLUSIONS},
    {SWITCH(SANDBOX "allowManagedExcludedCommandsOnly", managed_exclusions_only), LOCK},
    {RECORDS(SANDBOX "ignoreViolations", record_silence, silences), GRANTS,
     .read = READ_CLAUDE_SILENCES},

    /* Claude Code's other ways to say the above */
    {GROUP("permissions")},
    {TRANSLATED("permissions.allow", SHAPE_LIST, AS_CLAUDE_ALLOW), GRANTS},
    {TRANSLATED("permissions.deny", SHAPE_LIST, AS_CLAUDE_DENY)},
    {TRANSLATED("permissions.ask", SHAPE_LIST, AS_CLAUDE_ASK)},
    {SWITCH(KEY_MANAGED_PERMISSIONS, managed_permissions_only), LOCK},
    {LIST("permissions.additionalDirectories", FORM_PATH, additional_dirs), GRANTS,
     .lock = LOCK_WRITES},
    {SWITCH("permissions.blockReadsOutsideWorkingDirectories", user_files_hidden),
     .merge = MERGE_ANY_TRUE},
    {READ_BY("env", READ_CLAUDE_ENV)},
    {.name = SANDBOX "mandatoryDenySearchDepth", .shape = SHAPE_NUMBER, .least = 1, .most = 10},
    {TRANSLATED(NETWORK "deniedResolvedAddresses", SHAPE_LIST, AS_CLAUDE_DENY_ADDRESS),
     .form = FORM_HOST},

    /* Copilot's */
    {SWITCH(SANDBOX "addCurrentWorkingDirectory", workspace_writable), .number = true,
     GRANTS_IF_ON},
    {TRANSLATED(SANDBOX "allowBypass", SHAPE_SWITCH, AS_COPILOT_BYPASS)},
    {GROUP(SANDBOX "auth")},
    {SWITCH(SANDBOX "auth.git", auth_git), GRANTS_IF_ON, TRUSTED},
    {SWITCH(SANDBOX "auth.gh", auth_gh), GRANTS_IF_ON, TRUSTED},
    {GROUP(SANDBOX "userPolicy")},
    {GROUP(SANDBOX "userPolicy.filesystem")},
    {TRANSLATED(COPILOT_FILES "readwritePaths", SHAPE_LIST, AS_COPILOT_READ_WRITE),
     .form = FORM_PATH, GRANTS},
    {TRANSLATED(COPILOT_FILES "readonlyPaths", SHAPE_LIST, AS_COPILOT_READ_ONLY),
     .form = FORM_PATH},
    {LIST(KEY_READ_ONLY, FORM_PATH, read_only), .label = "userPolicy.filesystem.readonlyPaths"},
    {LIST(KEY_SHOWN, FORM_PATH, shown), .label = "reading by readonlyPaths", GRANTS,
     .lock = LOCK_READS},
    {LIST(COPILOT_FILES "deniedPaths", FORM_PATH, denied_paths)},
    {TRANSLATED(SANDBOX "userPolicy.deniedPaths", SHAPE_LIST, AS_COPILOT_DENY_PATH),
     .form = FORM_PATH},
    {SWITCH(KEY_READS_NEED_GRANT, reads_need_grant), .label = "reads need a grant",
     .merge = MERGE_ANY_TRUE},
    {GROUP(SANDBOX "userPolicy.network")},
    {TRANSLATED(COPILOT_NETWORK "allowOutbound", SHAPE_SWITCH, AS_COPILOT_OUTBOUND), GRANTS_IF_ON},
    {SWITCH(COPILOT_NETWORK "allowLocalNetwork", local_network), GRANTS_IF_ON,
     .lock = LOCK_LOCAL_NETWORK, .translate = AS_COPILOT_LOCAL_NETWORK},
    {.name = COPILOT_NETWORK "allowedHosts", .shape = SHAPE_LIST, .form = FORM_HOST, GRANTS},
    {TRANSLATED(COPILOT_NETWORK "blockedHosts", SHAPE_LIST, AS_COPILOT_BLOCK), .form = FORM_HOST},
    {READ_BY(COPILOT_NETWORK "proxy", READ_COPILOT_PROXY), GRANTS},

    {TEXT(SANDBOX "approver", FORM_PROGRAM, approver), GRANTS, TRUSTED, .guards_secrets = true},
    {TEXT(SANDBOX "approverUser", FORM_STRING, approver_user), .setter = SET_BY_MANAGED},
    {LIST(SANDBOX "approverGroups", FORM_STRING, approver_groups), GRANTS,
     .setter = SET_BY_MANAGED},
    {NUMBER(SANDBOX "approvalTimeout", approval_timeout, 1, 86400), .form = FORM_SECONDS,
     .number = 60, GRANTS, TRUSTED, .guards_secrets = true},
    {GROUP(SANDBOX "audit")},
    {SWITCH(SANDBOX "audit.required", audit_required), .widening = WIDENS_IF_LOWER},
    {GROUP(SANDBOX "sessions")},
    {NUMBER(SANDBOX "sessions.idleTimeout", idle_timeout, 0, 86400), .form = FORM_SECONDS,
     .number = 600, .widening = WIDENS_IF_HIGHER},
    {GROUP(SANDBOX "undo")},
    {SWITCH(SANDBOX "undo.enabled", undo.enabled), GRANTS_IF_OFF, TRUSTED},
    {NUMBER(SANDBOX "undo.maxSize", undo.max_size, 256L << 10, LIMIT_MOST), .form = FORM_BYTES,
     .number = 5L << 30, .widening = WIDENS_IF_LOWER, TRUSTED},
    {NUMBER(SANDBOX "undo.keep", undo.keep, 1, 3650 * 86400L), .form = FORM_SECONDS,
     .number = 7 * 86400L, .widening = WIDENS_IF_LOWER, TRUSTED},
    {GROUP(SANDBOX "limits")},
    {LIMIT("memory", LIMIT_MEMORY, 16L << 20, LIMIT_MOST), .form = FORM_BYTES},
    {LIMIT("processes", LIMIT_PROCESSES, 1, 4194304)},
    {LIMIT("cpu", LIMIT_CPU, 1, 4096 * 100L), .form = FORM_CORES},
    {LIMIT("timeout", LIMIT_TIMEOUT, 1, 14 * 86400L), .form = FORM_SECONDS},
    {LIST(SANDBOX "devices", FORM_PATH, devices), GRANTS, TRUSTED},
    {TEXT(NETWORK "unlisted", FORM_CHOICE, unlisted), .text = "deny",
     .choices = "\"deny\", \"ask\" or \"log\"", GRANTS, .lock = LOCK_DOMAINS},
    {SWITCH(NETWORK "sshForwarding", ssh_forwarding), GRANTS_IF_ON, .setter = SET_BY_MANAGED},

    /* Of Claude Code's sandbox runtime */
    {REQUEST_LIST(NETWORK "allowRead", READ_SRT_GRANTS), GRANTS},
    {REQUEST_LIST(NETWORK "allowWrite", READ_SRT_GRANTS), GRANTS},
    {REQUEST_LIST(NETWORK "askRead", READ_SRT_DENIALS)},
    {REQUEST_LIST(NETWORK "askWrite", READ_SRT_DENIALS)},
    {REQUEST_LIST(NETWORK "denyRead", READ_SRT_DENIALS)},
    {REQUEST_LIST(NETWORK "denyWrite", READ_SRT_DENIALS)},
    {NOT_ENFORCED(SANDBOX "default", SHAPE_ANY)},
    {NOT_ENFORCED(SANDBOX "allowNestedUserNamespaces", SHAPE_SWITCH), GRANTS_IF_ON},
    {NOT_ENFORCED(SANDBOX "allowPty", SHAPE_SWITCH), .number = true},
    {NOT_ENFORCED(FILESYSTEM "default", SHAPE_ANY)},
    {NOT_ENFORCED(NETWORK "mitmProxy", SHAPE_ANY)},
    {NOT_ENFORCED(NETWORK "stripResponseHeaders", SHAPE_ANY)},
    {NOT_ENFORCED(NETWORK "refuseOpaqueTunnels", SHAPE_ANY)},
    {NOT_ENFORCED(NETWORK "requireHostMatch", SHAPE_ANY)},
    {NOT_ENFORCED(NETWORK "ambiguousRequestTarget", SHAPE_ANY)},
    {NOT_ENFORCED(NETWORK "allowPlaintextHeaderSet", SHAPE_ANY), GRANTS},

    {HELPER(SANDBOX "ripgrep")},
    {HELPER(SANDBOX "bwrapPath")},
    {HELPER(SANDBOX "socatPath")},
    {HELPER(SANDBOX "seccomp")},
    {HELPER(SANDBOX "javaAgentJarPath")},
    {SERVERS(SANDBOX "sandboxMcpServers")},
    {SERVERS(SANDBOX "sandboxLspServers")},
    {FOR_MACOS(SANDBOX "enableWeakerNetworkIsolation", SHAPE_SWITCH)},
    {FOR_MACOS(SANDBOX "allowAppleEvents", SHAPE_SWITCH)},
    {FOR_MACOS(NETWORK "allowLocalBinding", SHAPE_SWITCH)},
    {FOR_MACOS(NETWORK "allowLocalPorts", SHAPE_ANY)},
    {FOR_MACOS(NETWORK "allowMachLookup", SHAPE_ANY)},
    {FOR_MACOS(SANDBOX "userPolicy.seatbelt", SHAPE_ANY)},
    {FOR_WINDOWS(SANDBOX "windows")},
    {FOR_WINDOWS(SANDBOX "learningMode")},
    {OBSOLETE(SANDBOX "allowDevToolCaches")},
    {OBSOLETE(SANDBOX "gitAuth")},
    {OBSOLETE(SANDBOX "ghAuth")},
    {OBSOLETE(COPILOT_FILES "clearPolicyOnExit")},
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
    if (key->label)
        return key->label;
    return key->name + (strncmp(key->name, SANDBOX, strlen(SANDBOX)) ? 0 : strlen(SANDBOX));
}

bool key_within(const struct key *key, const char *name)
{
    size_t length = strlen(name);

    return !strncmp(key->name, name, length) && (!key->name[length] || key->name[length] == '.');
}
