/* Who may say what. */
#include "lib/host/host_pattern.h"
#include "lib/policy/merge/merger.h"
#include "lib/policy/schema/entry.h"
#include "lib/policy/schema/field.h"

#include <string.h>

/* Whether the value allows more than the default does. */
static bool widens(const struct setting *setting)
{
    const struct key *key = setting->key;

    switch (key->widening) {
    case WIDENS_ALWAYS:
        return key->shape != SHAPE_TEXT || !key->text || strcmp(setting->text, key->text) != 0;
    case WIDENS_IF_HIGHER:
        return setting->number > key->number;
    case WIDENS_IF_LOWER:
        return setting->number < key->number;
    default:
        return false;
    }
}

static const char *because(struct merger *merger, const char *what, struct origin origin)
{
    const char *who = origin.scope == SCOPE_MANAGED ? "managed policy" : "another source";

    return arena_printf(merger->arena, "%s sets %s (%s)", who, what, origin.source);
}

static const char *because_on(struct merger *merger, const char *name)
{
    struct setting lock = field_at(merger->policy, key_find(name), 0);

    return lock.number ? because(merger, key_label(lock.key), lock.origin) : NULL;
}

const char *locks_bind(struct merger *merger)
{
    const struct policy *policy = merger->policy;
    const struct layer *layer = merger->layer;
    const struct policy_text *mode = &policy->user_settings;

    if (layer->scope == SCOPE_MANAGED)
        return NULL;
    if (strcmp(mode->text, "merge") != 0)
        return mode->origin.scope == SCOPE_DEFAULT
                   ? "an enrolled account's own settings may only restrict"
                   : because(merger,
                             arena_printf(merger->arena, "userSettings = \"%s\"", mode->text),
                             mode->origin);
    if (!scope_is_project(layer->scope))
        return layer->bound_by;
    /* Claude Code calls the sandbox "admin-required" in these two cases. */
    if (!policy->allow_unsandboxed.on && policy->allow_unsandboxed.origin.scope >= SCOPE_FLAG)
        return because(merger, "allowUnsandboxedCommands = false",
                       policy->allow_unsandboxed.origin);
    const char *lock = because_on(merger, NETWORK "allowManagedDomainsOnly");
    return lock ? lock : layer->bound_by;
}

static bool has_like(const struct layer *layer, const struct setting *setting)
{
    for (size_t i = layer->settings.count; i-- > 0;)
        if (layer->settings.items[i].key == setting->key &&
            layer->settings.items[i].heading == setting->heading)
            return true;
    return false;
}

void locks_outline(struct merger *merger)
{
    VEC_EACH (layer, merger->layers) {
        struct layer outline = {.scope = layer->scope};
        VEC_EACH (setting, &layer->settings)
            if (!has_like(&outline, setting))
                VEC_PUSH(merger->arena, &outline.settings, *setting);
        VEC_PUSH(merger->arena, &merger->outlines, outline);
    }
}

/* The first setting at or below `name` from `scope` upward. Projects lock nothing. */
static const struct setting *written(const struct merger *merger, const char *name,
                                     enum scope scope, bool headings)
{
    VEC_EACH (layer, &merger->outlines) {
        if (layer->scope < scope || scope_is_project(layer->scope))
            continue;
        VEC_EACH (setting, &layer->settings)
            if ((headings || !setting->heading) && key_within(setting->key, name))
                return setting;
    }
    return NULL;
}

static const char *because_written(struct merger *merger, const char *name, enum scope scope,
                                   bool headings)
{
    const struct setting *setting = written(merger, name, scope, headings);

    return setting ? because(merger, key_label(key_find(name)), setting->origin) : NULL;
}

static const char *because_of_file_rules(struct merger *merger)
{
    static const char *const names[] = {
        SANDBOX "filesystem", SANDBOX "userPolicy.filesystem", KEY_READS_NEED_GRANT,
        "permissions.blockReadsOutsideWorkingDirectories", CREDENTIALS "files"};

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const struct setting *rule = written(merger, names[i], SCOPE_MANAGED, i < 2);
        if (rule)
            return because(merger, "file rules", rule->origin);
    }
    return NULL;
}

static bool admits(const struct setting *entry, const char *text)
{
    struct arena scratch = {0};
    bool admitted = entry->key->form == FORM_HOST
                        ? host_text_covers(&scratch, entry->text, text)
                        : !strcmp(entry_literal(&scratch, entry->text), text);

    arena_free(&scratch);
    return admitted;
}

/* Each of Copilot's managed lists must hold the text. Of hosts, an empty list holds all. */
static const char *because_filtered(struct merger *merger, const char *name, const char *text)
{
    const struct layer *outline = merger->outlines.items;

    VEC_EACH (layer, merger->layers) {
        const struct setting *list =
            layer->scope == SCOPE_MANAGED ? layer_find(outline, name) : NULL;
        outline++;
        if (!list)
            continue;
        bool limits = list->key->form != FORM_HOST;
        bool held = false;
        VEC_EACH (entry, &layer->settings) {
            if (entry->key != list->key || entry->heading || held)
                continue;
            limits = true;
            held = admits(entry, text);
        }
        if (limits && !held)
            return arena_printf(merger->arena, "managed policy's %s leaves it out (%s)",
                                key_label(list->key), list->origin.source);
    }
    return NULL;
}

static const char *either(const char *one, const char *other)
{
    return one ? one : other;
}

static const char *because_of_paths(struct merger *merger, const struct setting *setting,
                                    const char *list)
{
    const char *blocked =
        scope_is_project(setting->origin.scope)
            ? because_on(merger, "permissions.blockReadsOutsideWorkingDirectories")
            : NULL;

    return either(blocked, because_filtered(merger, list, setting->text));
}

static const char *because_of_domains(struct merger *merger, const struct setting *setting)
{
    const char *host = setting->key->form == FORM_HOST ? setting->text : "*";
    const char *strict = scope_is_project(setting->origin.scope)
                             ? because_on(merger, NETWORK "strictAllowlist")
                             : NULL;

    return either(either(because_on(merger, NETWORK "allowManagedDomainsOnly"), strict),
                  because_filtered(merger, COPILOT_NETWORK "allowedHosts", host));
}

/* Whoever names such a port takes over the filtering. */
static const char *because_of_port(struct merger *merger, const struct setting *setting)
{
    enum scope scope = setting->origin.scope;
    bool project = scope_is_project(scope);
    const char *requests =
        because_written(merger, NETWORK "requests", project ? SCOPE_USER : scope + 1, false);
    const char *denials =
        project ? because_written(merger, NETWORK "deniedDomains", SCOPE_FLAG, false) : NULL;

    VEC_EACH (entry, &merger->policy->requests)
        if (entry->exclusive_to && (project || entry->origin.scope > scope))
            requests = because(merger, "an exclusive mask", entry->origin);
    requests = either(requests, because_written(merger, SANDBOX "git.push",
                                                project ? SCOPE_USER : scope + 1, false));
    VEC_EACH (entry, &merger->policy->denied_domains)
        if (entry->origin.dialect == DIALECT_COPILOT && entry->origin.scope == SCOPE_MANAGED)
            denials = because(merger, "hosts to block", entry->origin);
    return either(because_of_domains(merger, setting), either(requests, denials));
}

static const char *lock_objection(struct merger *merger, const struct setting *setting)
{
    switch (setting->key->lock) {
    case LOCK_NONE:
        break;
    case LOCK_WORKSPACES:
        if (merger->policy->login_account)
            return "only managed policy may set it for a login account";
        return either(because_written(merger, SANDBOX "workspaces", SCOPE_MANAGED, true),
                      because_of_paths(merger, setting, COPILOT_FILES "readwritePaths"));
    case LOCK_FILE_RULES:
        return because_of_file_rules(merger);
    case LOCK_READS:
        return either(because_on(merger, FILESYSTEM "allowManagedReadPathsOnly"),
                      setting->origin.bound
                          ? NULL
                          : because_of_paths(merger, setting, COPILOT_FILES "readonlyPaths"));
    case LOCK_WRITES:
        return because_of_paths(merger, setting, COPILOT_FILES "readwritePaths");
    case LOCK_DOMAINS:
        return widens(setting) ? because_of_domains(merger, setting) : NULL;
    case LOCK_LOCAL_NETWORK:
        return widens(setting) ? because_on(merger, NETWORK "allowManagedDomainsOnly") : NULL;
    case LOCK_PROXY_PORT:
        return because_of_port(merger, setting);
    case LOCK_PARENT_PROXY:
        return because_written(merger, NETWORK "parentProxy", SCOPE_MANAGED, true);
    case LOCK_EXCLUSIONS:
        return because_on(merger, SANDBOX "allowManagedExcludedCommandsOnly");
    }
    return NULL;
}

/* A harness's file says whether that harness confines, and must not free an enrolled account. */
static const char *managed_objection(struct merger *merger, const struct setting *setting)
{
    if (setting->key->setter != WIDENED_BY_MANAGED || !widens(setting))
        return NULL;
    if (setting->origin.dialect == DIALECT_COPILOT)
        return "in Copilot's managed settings, only true has a meaning";
    if (setting->origin.dialect == DIALECT_CLAUDE && merger->policy->enrolled)
        return "for an enrolled account, only sbxsh's own files may turn it off";
    return NULL;
}

/* The plan keeps such an entry to lifting its own source's denials. */
static bool is_harmless(const struct setting *setting)
{
    return setting->key->field == offsetof(struct policy, allow_read) &&
           setting->origin.bound < BOUND_LAST;
}

/* Nobody sits at a login account's harness, so there sbxsh puts an admin's questions itself. */
static bool is_harness_prompt(const struct merger *merger, const struct setting *setting)
{
    bool asks = (setting->key->prompts && merger->layer->shared) ||
                (setting->origin.dialect == DIALECT_PERMISSION &&
                 !strcmp(setting->key->name, SANDBOX "commands.ask"));

    return asks && !(merger->policy->login_account && setting->origin.scope == SCOPE_MANAGED);
}

const char *locks_object(struct merger *merger, const struct setting *setting)
{
    const struct key *key = setting->key;
    enum scope scope = setting->origin.scope;

    if (is_harness_prompt(merger, setting))
        return "the harness asks its user, and sbxsh does not ask again";
    if (scope == SCOPE_MANAGED)
        return managed_objection(merger, setting);
    if (setting->origin.dialect == DIALECT_PERMISSION && widens(setting) &&
        merger->policy->managed_permissions_only.on)
        return because_on(merger, KEY_MANAGED_PERMISSIONS);
    if (key->setter == SET_BY_MANAGED)
        return "only managed policy may set it";
    if (key->setter == WIDENED_BY_MANAGED && widens(setting))
        return "only managed policy may turn it off";
    if (key->setter == SET_OUTSIDE_PROJECTS && scope_is_project(scope))
        return "a project's files may not set it";
    if (merger->bound_by && (widens(setting) || key->widening == WIDENS_ALWAYS) &&
        !is_harmless(setting))
        return merger->bound_by;
    if (key->guards_secrets && merger->policy->enrolled)
        return "only managed policy may set it for an enrolled account";
    return either(key->whole ? because_written(merger, key->whole, scope + 1, true) : NULL,
                  lock_objection(merger, setting));
}
