#include "proxy/mask/entries.h"

#include "lib/credentials/logins.h"
#include "proxy/generation.h"
#include "proxy/mask/text.h"

#include <string.h>

#define HTTPS "https://"

/* Holds a command's place while it has no value. It is never sent. */
#define NO_VALUE "no-value-7Kq2Zr9LmX5vB8tW"

enum {
    LISTED_LABELS = 8,
    /* The variant of a value that changes behind its placeholder, as those past the limit do. */
    VARIANT_LATEST = PROXY_SEEN_LIMIT,
};

static const char *const gh_variables[] = {"GH_TOKEN", "GITHUB_TOKEN"};

/* Stands in for the entry of what auth.git and auth.gh find. */
static const struct policy_mask login = {.origin.source = "auth"};

struct masking {
    struct proxy *proxy;
    struct arena *arena;
    const char *seed;
    const secret_list *earlier;
    given_values *seen;
    struct masks masks;
};

/* One value, on its way into the table. */
struct supply {
    const struct policy_mask *entry;
    enum proxy_value kind; /* as in an answer */
    const char *name;
    const char *bytes;
    size_t length;
    unsigned variant;
    bool is_answered; /* new commands get it; else only those that are running have its placeholder
                       */
    bool roots;
    bool shells;
    bool lapsed;
    bool replaced; /* it is only searched for */
};

#define warn(masking, ...)                                 \
    VEC_PUSH((masking)->arena, &(masking)->masks.warnings, \
             arena_printf((masking)->arena, __VA_ARGS__))

/* `port` is for the patterns that name none; 0 leaves them open to all. A bad pattern is left out.
 */
static void add_hosts(struct masking *masking, struct secret *model, const char *const *patterns,
                      size_t count, uint16_t port)
{
    struct error ignored;

    for (size_t i = 0; i < count; i++)
        host_rules_add(&model->hosts, masking->arena, patterns[i], model->source, &ignored);
    VEC_EACH (rule, &model->hosts)
        if (!rule->pattern.port)
            rule->pattern.port = port;
}

/* Logins go only in headers, over HTTPS, to the hosts that they were made for. */
static struct secret describe_login(struct masking *masking, const struct supply *supply)
{
    const struct policy *policy = &masking->proxy->policy;
    struct secret model = {.name = supply->name, .source = policy->auth_gh.origin.source};

    if (supply->kind == VALUE_GH) {
        add_hosts(masking, &model, login_gh_hosts, COUNT_OF(login_gh_hosts), HTTPS_PORT);
        return model;
    }
    const char *rest = supply->name + strlen(HTTPS);
    const char *host = arena_strndup(masking->arena, rest, strcspn(rest, "/"));
    model.source = policy->auth_git.origin.source;
    model.path = strchr(rest, '/');
    add_hosts(masking, &model, &host, 1, HTTPS_PORT);
    return model;
}

static struct secret describe(struct masking *masking, const struct supply *supply)
{
    static const char *const any[] = {"*"};
    const struct policy_mask *entry = supply->entry;
    bool anywhere = !supply->roots && !entry->headers.count;
    const string_list *hosts = &entry->inject_hosts;

    if (supply->kind == VALUE_GH || supply->kind == VALUE_GIT)
        return describe_login(masking, supply);
    struct secret model = {.name = supply->name,
                           .source = entry->origin.source,
                           .every_header = anywhere,
                           .headers = entry->headers,
                           .body = !entry->headers_only && (anywhere || entry->body),
                           .plaintext =
                               !entry->headers_only && masking->proxy->policy.plaintext_inject.on,
                           .roots = supply->roots,
                           .whole = supply->kind != VALUE_FILE && !entry->extract &&
                                    !entry->decode && !entry->headers_only};
    if (hosts->count)
        add_hosts(masking, &model, hosts->items, hosts->count, supply->roots ? HTTPS_PORT : 0);
    else
        add_hosts(masking, &model, any, COUNT_OF(any), 0);
    return model;
}

static void answer(struct masking *masking, const struct supply *supply, const char *text)
{
    VEC_PUSH(masking->arena, &masking->masks.answers,
             (struct mask_answer){supply->kind, supply->name, text});
}

static void deny(struct masking *masking, const struct supply *supply, const char *cause)
{
    warn(masking, "%s is denied, not masked (%s): %s", supply->name, supply->entry->origin.source,
         cause);
    answer(masking, supply, NULL);
}

static void fall_back(struct masking *masking, const struct supply *supply,
                      struct mask_result result)
{
    const struct policy_mask *entry = supply->entry;
    enum mask_miss miss = result.outcome == MASK_NO_MATCH ? entry->on_no_match : MISS_DENY;

    if (miss == MISS_ERROR || result.outcome == MASK_AMBIGUOUS) {
        masking->masks.refusal =
            arena_printf(masking->arena, "cannot mask %s (%s): %s; mend the entry or the value",
                         supply->name, entry->origin.source, result.text);
    } else if (miss == MISS_WARN && !supply->roots && !entry->command.count) {
        warn(masking, "%s is left unmasked, as onExtractNoMatch is \"warn\" (%s): %s", supply->name,
             entry->origin.source, result.text);
        answer(masking, supply, arena_strndup(masking->arena, supply->bytes, supply->length));
    } else {
        deny(masking, supply, result.text);
    }
}

/* "A, B, C", with a count in the place of those that have no label or would make it too long. */
static const char *list_labels(struct arena *arena, const string_list *labels)
{
    const char *text = "";
    size_t listed = 0;

    VEC_EACH (label, labels)
        if (**label && listed < LISTED_LABELS)
            text = arena_printf(arena, "%s%s%s", text, listed++ ? ", " : "", *label);
    size_t rest = labels->count - listed;
    if (!rest)
        return text;
    return listed      ? arena_printf(arena, "%s and %zu more", text, rest)
           : rest == 1 ? "a value"
                       : arena_printf(arena, "%zu values", rest);
}

/* One line for the entry, however many of its values are concerned. */
static void warn_of_unusable(struct masking *masking, const struct maker *maker)
{
    struct arena *arena = masking->arena;
    const char *shown = "";
    const char *kept = "";

    if (maker->made.count == 1 && maker->made.items[0].indistinct && !maker->settings.count) {
        warn(masking,
             "%s is masked (%s), but never put into a request: its value is " NATURE_PROBLEM
             "; use a longer, random one",
             maker->model.name, maker->model.source);
        return;
    }
    if (maker->settings.count)
        shown = arena_printf(arena, "; shown unmasked, as plain settings: %s",
                             list_labels(arena, &maker->settings));
    if (maker->indistinct.count)
        kept = arena_printf(arena, "; masked, but never put into a request: %s",
                            list_labels(arena, &maker->indistinct));
    if (*shown || *kept)
        warn(masking,
             "%s (%s) has values " NATURE_PROBLEM "%s%s. Narrow its mask to long, random secrets",
             maker->model.name, maker->model.source, shown, kept);
}

static void apply(struct masking *masking, struct supply supply)
{
    static const struct policy_mask whole = {0};
    struct proxy *proxy = masking->proxy;
    const struct given_value *padded = values_find(&proxy->values, VALUE_PADDED, NULL);
    struct maker maker = {.arena = masking->arena,
                          .seed = masking->seed,
                          .kind = supply.kind,
                          .model = describe(masking, &supply),
                          .earlier = masking->earlier,
                          .padded = padded ? padded->bytes : NULL};

    maker.model.accounts = proxy->policy.enrolled && supply.shells;
    maker.model.variant = supply.variant;
    maker.model.lapsed = supply.lapsed;
    maker.model.withdrawn = supply.lapsed || supply.replaced;
    maker.current = supply.replaced ? &proxy->secrets : NULL;
    struct mask_result result =
        mask_text(&maker, supply.lapsed ? &whole : supply.entry, supply.bytes, supply.length);
    if (result.outcome == MASK_DONE)
        VEC_EACH (secret, &maker.made)
            VEC_PUSH(masking->arena, &proxy->secrets, *secret);
    if (!supply.is_answered)
        return;
    if (result.outcome != MASK_DONE) {
        fall_back(masking, &supply, result);
        return;
    }
    warn_of_unusable(masking, &maker);
    answer(masking, &supply, result.text);
}

static struct supply filled(struct supply supply, const struct given_value *value)
{
    supply.bytes = value->bytes;
    supply.length = value->length;
    supply.is_answered &= !value->lingers;
    supply.roots = value->kind == VALUE_STORED;
    supply.shells = value->kind >= VALUE_VARIABLE;
    return supply;
}

static bool is_variant_of(const struct given_value *value, const struct supply *supply)
{
    return (value->kind == VALUE_GH) == (supply->kind == VALUE_GH) &&
           !strcmp(value->name, supply->name);
}

/* Returns its variant, and remembers it if it is new. */
static unsigned remember(struct masking *masking, const struct supply *supply,
                         const struct given_value *value)
{
    unsigned variant = 0;

    VEC_EACH (seen, masking->seen) {
        if (values_equal(seen, value))
            return variant;
        variant += is_variant_of(seen, supply);
    }
    if (masking->seen->count == PROXY_SEEN_LIMIT || value->length > PROXY_VARIABLE_LIMIT)
        return VARIANT_LATEST;
    VEC_PUSH(&masking->proxy->arena, masking->seen, values_copy(&masking->proxy->arena, value));
    return variant;
}

/* What the daemon gave is for the managed policy's entries alone. */
static const struct given_value *
find_from_daemon(const struct masking *masking, const struct supply *supply, enum proxy_value kind)
{
    return supply->entry->origin.scope == SCOPE_MANAGED
               ? values_find(&masking->proxy->values, kind, supply->name)
               : NULL;
}

/* `latest` is the newest caller's value, or NULL. */
static void mask_callers_values(struct masking *masking, struct supply supply,
                                const struct given_value *latest)
{
    unsigned answered = latest ? remember(masking, &supply, latest) : VARIANT_LATEST;
    bool is_managed = supply.entry->origin.scope == SCOPE_MANAGED;

    VEC_EACH (seen, masking->seen) {
        if (!is_variant_of(seen, &supply))
            continue;
        supply.is_answered = supply.variant == answered;
        if (seen->kind != VALUE_HANDED || is_managed)
            apply(masking, filled(supply, seen));
        supply.variant++;
    }
    supply.variant = VARIANT_LATEST;
    supply.is_answered = true;
    if (latest && answered == VARIANT_LATEST)
        apply(masking, filled(supply, latest));
}

/* A value of the entry's own stands behind the placeholders of callers' values too. */
static void mask_own_value(struct masking *masking, struct supply supply)
{
    unsigned variants = 0;

    VEC_EACH (seen, masking->seen)
        variants += supply.kind == VALUE_VARIABLE && is_variant_of(seen, &supply);
    do {
        apply(masking, supply);
        supply.is_answered = false;
    } while (++supply.variant < variants);
}

static void mask_command(struct masking *masking, struct supply supply)
{
    const struct policy_mask *entry = supply.entry;
    struct proxy *proxy = masking->proxy;
    bool is_token = supply.kind == VALUE_VARIABLE && !entry->extract;

    supply.roots = proxy->policy.enrolled;
    if (supply.roots && entry->origin.scope != SCOPE_MANAGED) {
        deny(masking, &supply, "only managed policy can give an enrolled account a command");
        return;
    }
    /* The shell has said why it will not run it. */
    if (!supply.roots && !values_find(&proxy->values, VALUE_COMMAND, supply.name))
        return;
    const struct secret_command *command =
        commands_want(&proxy->commands, supply.name, entry, is_token);
    supply.lapsed = !command->value;
    supply.bytes = command->value ?: NO_VALUE;
    supply.length = strlen(supply.bytes);
    /* A bare placeholder needs no value, so commands need not wait for one. */
    if (supply.lapsed && (!is_token || entry->decode)) {
        masking->masks.is_incomplete |= !command->ended;
        deny(masking, &supply,
             arena_printf(masking->arena, "its command gives no value: %s",
                          *command->cause ? command->cause : "the last has expired"));
        supply.is_answered = false;
    }
    mask_own_value(masking, supply);
}

/* Root's earlier values, which may be from before this proxy's start. */
static void mask_replaced(struct masking *masking, struct supply supply,
                          const struct given_value *stored)
{
    if (supply.entry->origin.scope != SCOPE_MANAGED || !supply.entry->inject_hosts.count)
        return;
    supply.is_answered = false;
    supply.roots = supply.replaced = true;
    VEC_EACH (value, &masking->proxy->values) {
        if (value->kind != VALUE_REPLACED || strcmp(value->name, supply.name) != 0)
            continue;
        for (size_t at = 0; at < value->length; at += supply.length + 1) {
            supply.bytes = value->bytes + at;
            supply.length = strlen(supply.bytes);
            if (!stored || strcmp(stored->bytes, supply.bytes) != 0)
                apply(masking, supply);
        }
    }
}

static void mask_entry(struct masking *masking, const struct policy_mask *entry,
                       enum proxy_value kind)
{
    const struct proxy *proxy = masking->proxy;
    struct supply supply = {.entry = entry,
                            .kind = kind,
                            .name = kind == VALUE_FILE ? proxy_mask_name(entry, masking->arena)
                                                       : entry->target,
                            .is_answered = true};
    const struct given_value *stored = find_from_daemon(masking, &supply, VALUE_STORED);
    const struct given_value *given = values_find(&proxy->values, kind, supply.name);
    if (entry->command.count)
        mask_command(masking, supply);
    else if (stored && !entry->inject_hosts.count)
        deny(masking, &supply,
             "a secret from root's store needs injectHosts; ask an admin to add them");
    else if (stored)
        mask_own_value(masking, filled(supply, stored));
    else if (entry->secret && proxy->policy.enrolled)
        deny(masking, &supply,
             entry->origin.scope == SCOPE_MANAGED
                 ? arena_printf(masking->arena,
                                "root's store has no %s for this account; ask an admin to run "
                                "sbxctl secret set",
                                entry->secret)
                 : "only managed policy can name a secret in root's store");
    else if (kind == VALUE_VARIABLE)
        mask_callers_values(masking, supply,
                            find_from_daemon(masking, &supply, VALUE_HANDED) ?: given);
    else
        VEC_EACH (value, &proxy->values)
            if (value->kind == VALUE_FILE && !strcmp(value->name, supply.name))
                apply(masking, filled(supply, value));
    mask_replaced(masking, supply, stored);
}

static bool is_git_login(const struct proxy *proxy, const struct given_value *value)
{
    return value->kind == VALUE_GIT && proxy->policy.auth_git.on &&
           !strncmp(value->name, HTTPS, strlen(HTTPS));
}

static void mask_logins(struct masking *masking)
{
    const struct proxy *proxy = masking->proxy;

    VEC_EACH (value, &proxy->values) {
        bool is_git = is_git_login(proxy, value);
        if (is_git || (value->kind == VALUE_GH_LOGIN && proxy->policy.auth_gh.on))
            apply(masking, filled((struct supply){.entry = &login,
                                                  .kind = is_git ? VALUE_GIT : VALUE_GH,
                                                  .name = arena_strdup(masking->arena, value->name),
                                                  .variant = VARIANT_LATEST + 1,
                                                  .is_answered = true},
                                  value));
    }
    for (size_t i = 0; proxy->policy.auth_gh.on && i < COUNT_OF(gh_variables); i++)
        mask_callers_values(
            masking, (struct supply){.entry = &login, .kind = VALUE_GH, .name = gh_variables[i]},
            values_find(&proxy->values, VALUE_GH, gh_variables[i]));
}

struct masks mask_entries(struct proxy *proxy, const char *seed, const secret_list *earlier,
                          given_values *seen)
{
    struct masking masking = {proxy, generation_arena(proxy), seed, earlier, seen, .masks = {{0}}};
    const struct policy *policy = &proxy->policy;

    VEC_EACH (entry, &policy->masked_variables)
        mask_entry(&masking, entry, VALUE_VARIABLE);
    VEC_EACH (entry, &policy->masked_files)
        mask_entry(&masking, entry, VALUE_FILE);
    mask_logins(&masking);
    if (proxy->secrets.count && !policy->tls_terminate.on && !policy->plaintext_inject.on)
        warn(&masking,
             "%s is masked (%s), but TLS termination is unavailable, so servers will get its "
             "placeholder; set network.tlsTerminate to {}",
             proxy->secrets.items[0].name, proxy->secrets.items[0].source);
    return masking.masks;
}

static bool is_searched_for(const secret_list *secrets, const struct secret *old)
{
    VEC_EACH (secret, secrets)
        if (!secret->indistinct && !strcmp(secret->name, old->name) &&
            !strcmp(secret->value, old->value))
            return true;
    return false;
}

static void mask_earlier(struct masking *masking, const secret_list *known, struct supply supply)
{
    struct proxy *proxy = masking->proxy;
    /* An account's own entry must not choose the hosts at which root's values are looked for. */
    bool is_accounts = proxy->policy.enrolled && supply.entry->origin.scope != SCOPE_MANAGED;

    VEC_EACH (old, known) {
        if (strcmp(old->name, supply.name) != 0 || (is_accounts && !old->accounts) ||
            is_searched_for(&proxy->secrets, old))
            continue;
        supply.roots = old->roots;
        struct maker maker = {.arena = masking->arena,
                              .seed = masking->seed,
                              .model = describe(masking, &supply),
                              .current = &proxy->secrets,
                              .slot = old->slot};
        maker.model.accounts = old->accounts;
        maker.model.withdrawn = true;
        maker_mask(&maker, old->value, "", NATURE_SECRET);
        VEC_PUSH(masking->arena, &proxy->secrets, maker.made.items[0]);
    }
}

void mask_earlier_values(struct proxy *proxy, const char *seed, const secret_list *known)
{
    struct masking masking = {proxy, generation_arena(proxy), seed, .masks = {{0}}};
    const struct policy *policy = &proxy->policy;

    VEC_EACH (entry, &policy->masked_variables)
        mask_earlier(
            &masking, known,
            (struct supply){.entry = entry, .kind = VALUE_VARIABLE, .name = entry->target});
    VEC_EACH (entry, &policy->masked_files)
        mask_earlier(&masking, known,
                     (struct supply){.entry = entry,
                                     .kind = VALUE_FILE,
                                     .name = proxy_mask_name(entry, masking.arena)});
    for (size_t i = 0; policy->auth_gh.on && i < COUNT_OF(gh_variables); i++)
        mask_earlier(&masking, known,
                     (struct supply){.entry = &login, .kind = VALUE_GH, .name = gh_variables[i]});
    VEC_EACH (value, &proxy->values)
        if (is_git_login(proxy, value))
            mask_earlier(&masking, known,
                         (struct supply){.entry = &login,
                                         .kind = VALUE_GIT,
                                         .name = arena_strdup(masking.arena, value->name)});
}
