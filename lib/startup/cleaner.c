#include "lib/base/path.h"
#include "lib/credentials/environment.h"
#include "lib/credentials/names.h"
#include "lib/fs/recorder.h"
#include "lib/startup/readers.h"

#include <ctype.h>
#include <string.h>

/* Scripts have their own uses for these names. */
#define GENERIC_NAMES "KEY PASS AUTH COOKIE"
#define MARKS EXPANSION_UNKNOWN EXPANSION_ARGUMENT

enum {
    SECRET_LEAST = 12, /* of a value that is looked for wherever it stands */
    SECRET_LIMIT = 1024,
    NAME_PART_LEAST = 3,
};

/* One word that no text holds by chance, and that can be cut whatever quotes it stands in. */
static bool is_distinct(const char *value)
{
    return strlen(value) >= SECRET_LEAST && !strpbrk(value, " \t\r\n\"'`\\$(){}<>;&|" MARKS) &&
           !strchr("/~.", value[0]);
}

/* If DB_NAME equals DB_PASSWORD, to cut its value would hide nothing and break DB_NAME. */
static bool is_passed_anyway(const struct cleaner *cleaner, const char *value)
{
    recorder_value(cleaner->expander.recorder, value);
    VEC_EACH (entry, cleaner->expander.environment) {
        const char *sign = strchr(*entry, '=');
        if (sign && !strcmp(sign + 1, value) &&
            credentials_fate(cleaner->policy,
                             arena_strndup(cleaner->arena, *entry, (size_t)(sign - *entry)),
                             value) == FATE_KEPT)
            return true;
    }
    return false;
}

static void add_secret(struct cleaner *cleaner, const char *value, bool untrusted)
{
    string_list *secrets = untrusted ? &cleaner->untrusted_secrets : &cleaner->secrets;

    if (is_distinct(value) && secrets->count < SECRET_LIMIT && !string_list_has(secrets, value) &&
        !is_passed_anyway(cleaner, value))
        VEC_PUSH(cleaner->arena, secrets, value);
}

void cleaner_start(struct cleaner *cleaner, struct expander expander)
{
    struct arena *arena = expander.arena;
    string_list values = credentials_secret_values(arena, expander.policy, expander.environment);

    *cleaner = (struct cleaner){arena, expander.policy, .expander = expander};
    cleaner->harmless = arena_alloc(arena, CLEANER_NAME_SLOTS * sizeof(*cleaner->harmless));
    VEC_EACH (value, &values)
        add_secret(cleaner, *value, false);
}

/* Whether the name alone gives no reason to remove a variable. */
static bool is_harmless(const struct cleaner *cleaner, const char *name)
{
    char *slot = cleaner->harmless[path_hash(name) % CLEANER_NAME_SLOTS].text;

    if (*slot && !strcmp(slot, name))
        return true;
    if (credentials_fate(cleaner->policy, name, "x") != FATE_KEPT)
        return false;
    if (strlen(name) < sizeof(cleaner->harmless->text))
        memcpy(slot, name, strlen(name) + 1);
    return true;
}

bool cleaner_cares(const struct cleaning *cleaning, const char *name, const char *value)
{
    const struct cleaner *cleaner = cleaning->cleaner;
    /* A login in a URL, a connection string or a private key is a secret under any name. */
    bool may_tell = cleaner->policy->scrub_all.on || strchr(value, '=') || strstr(value, "://") ||
                    strstr(value, "-----");

    return (may_tell || !is_harmless(cleaner, name)) &&
           credentials_fate(cleaner->policy, name, value) != FATE_KEPT;
}

void cleaner_note(struct cleaning *cleaning, struct assignment assignment)
{
    VEC_PUSH(cleaning->cleaner->arena, &cleaning->assignments, assignment);
}

void cleaner_define(struct cleaning *cleaning, struct definition definition)
{
    definition.source = cleaning->source;
    VEC_PUSH(cleaning->cleaner->arena, &cleaning->cleaner->expander.definitions, definition);
}

/* "~/.bashrc.$HOST" may be any file that starts so. NULL if too little is known of the path. */
static const char *as_pattern(struct arena *arena, const char *path)
{
    char *pattern = arena_strdup(arena, path);
    char *mark = strpbrk(pattern, MARKS);

    if (!mark)
        return *pattern ? pattern : NULL;
    if (pattern[0] != '/' || strchr(mark, '/'))
        return NULL;
    size_t known = strlen(path_name(pattern));
    for (; mark; mark = strpbrk(mark, MARKS), known--)
        *mark = '*';
    return known >= NAME_PART_LEAST ? pattern : NULL;
}

bool cleaner_follow(struct cleaner *cleaner, const char *word, struct source source,
                    enum startup_format format)
{
    if (!cleaner->follow)
        return false;
    string_list paths = expander_expand(&cleaner->expander, word, &source);

    VEC_EACH (path, &paths) {
        const char *pattern = as_pattern(cleaner->arena, *path);
        /* A login starts in the home. */
        if (pattern)
            cleaner->follow(cleaner->owner,
                            path_join(cleaner->arena, cleaner->expander.home, pattern), format,
                            source.untrusted);
    }
    return string_list_has(&paths, EXPANSION_ARGUMENT);
}

static bool has_lower_case(const char *name)
{
    while (*name && !islower((unsigned char)*name))
        name++;
    return *name;
}

/* The FILE of "$(cat FILE)", "$(<FILE)", "$(head -n 1 FILE)" and the like, or NULL. */
static const char *file_read_by(struct arena *arena, const char *value)
{
    value += value[0] == '$';
    if (*value++ != '(')
        return NULL;
    value += strspn(value, " ");
    char *words = expansion_bare(arena, value, strcspn(value, "|;)"));
    const char *command = basename(strsep(&words, " <"));
    bool is_cat = !*command || !strcmp(command, "cat");
    if (!is_cat && !credential_word_is(command, strlen(command), "HEAD TAIL TR XARGS"))
        return NULL;
    for (const char *word; (word = strsep(&words, " <"));)
        if (*word && (is_cat ? *word != '-' : strchr("/~$", *word) != NULL))
            return word;
    return NULL;
}

/* Whether it seems to set a secret, and not a script's own variable such as `local key=$1`. */
static bool looks_meant(struct arena *arena, const struct assignment *assignment, const char *value)
{
    const char *name = assignment->name;

    if (credential_word_is(name, strlen(name), GENERIC_NAMES))
        return assignment->literal && is_distinct(value) && strpbrk(value, "0123456789");
    if (has_lower_case(name))
        return assignment->literal && !credentials_value_is_common(value) && value[0] != '-' &&
               !strpbrk(value, " \t");
    if (assignment->literal || assignment->context != CONTEXT_CODE)
        return assignment->literal;
    const char *file = file_read_by(arena, value);
    return assignment->starts_line || (file && expansion_is_in_home(file));
}

static bool is_meant(struct cleaner *cleaner, const struct assignment *assignment,
                     const char *value)
{
    const char *name = assignment->name;

    if (assignment->context == CONTEXT_TEXT && strchr("$%*.[(^<\\", value[0]))
        return false;
    if (assignment->context == CONTEXT_COMMENT && value[0] == '$' && !assignment->literal)
        return false;
    return assignment->exported || looks_meant(cleaner->arena, assignment, value) ||
           recorder_variable(cleaner->expander.recorder, cleaner->expander.environment, name) ||
           credentials_masks_variable(cleaner->policy, name) ||
           credentials_denies_variable(cleaner->policy, name) ||
           !expander_spend(&cleaner->expander, cleaner->exported.count) ||
           string_list_has(&cleaner->exported, name);
}

/* `KEY=$KEY` brings nothing back, and `KEY=$MASKED` only a placeholder. */
static bool is_harmless_copy(const struct cleaner *cleaner, const char *name, const char *value)
{
    if (value[0] != '$')
        return false;
    value += 1 + (value[1] == '{');
    const char *other = arena_strndup(cleaner->arena, value, expansion_name_length(value));
    const char *rest = value + strlen(other);
    return !rest[strspn(rest, ":-}")] &&
           (!strcmp(other, name) || credentials_masks_variable(cleaner->policy, other));
}

static void add_passwords(struct cleaner *cleaner, const char *value, bool untrusted)
{
    for (size_t length; (value = credential_find_url_password(value, &length));)
        add_secret(cleaner, arena_strndup(cleaner->arena, value, length), untrusted);
}

static void strip_logins(const struct assignment *assignment)
{
    const char *text = assignment->value->text;
    const char *info = text + assignment->value_from;

    for (size_t length; (info = credential_find_user_info(info, &length)); info += length)
        passage_cut(assignment->value, (size_t)(info - text), (size_t)(info - text) + length,
                    FILLER_NONE);
}

static void undo(struct cleaning *cleaning, const struct assignment *assignment, const char *value)
{
    struct cleaner *cleaner = cleaning->cleaner;
    const char *entry = arena_printf(cleaner->arena, "%s=%s", assignment->name, value);
    const char *file = assignment->literal ? NULL : file_read_by(cleaner->arena, value);
    struct cut cut = assignment->cut;

    /* With the CR of a file from Windows, `export NAME` would be an error. */
    passage_cut(cut.passage, cut.from, cut.to + (cut.passage->text[cut.to] == '\r'), cut.filler);
    VEC_PUSH(cleaner->arena, &cleaning->removed, entry);
    if (assignment->context == CONTEXT_CODE)
        VEC_PUSH(cleaner->arena, &cleaning->given,
                 assignment->literal && assignment->lasting
                     ? entry
                     : arena_printf(cleaner->arena, "%s=", assignment->name));
    if (file)
        cleaner_follow(cleaner, file, cleaning->source, FORMAT_SECRET);
}

void cleaner_decide(struct cleaning *cleaning, const struct assignment *assignment)
{
    struct cleaner *cleaner = cleaning->cleaner;
    const char *value = assignment->value->text + assignment->value_from;
    struct source source = cleaning->source;
    string_list meanings = {0};
    enum credential_fate fate = FATE_KEPT;

    if (!*value || !is_meant(cleaner, assignment, value) ||
        (cleaning->unmasked && assignment->literal && !strstr(cleaning->unmasked, value)) ||
        (!assignment->literal && is_harmless_copy(cleaner, assignment->name, value)))
        return;
    if (!assignment->literal)
        meanings = expander_expand(&cleaner->expander, value, &source);
    if (!meanings.count)
        VEC_PUSH(cleaner->arena, &meanings, value);
    VEC_EACH (meaning, &meanings) {
        enum credential_fate own =
            credentials_fate(cleaner->policy, assignment->name, **meaning ? *meaning : value);
        if (own == FATE_REMOVED)
            add_secret(cleaner, *meaning, source.untrusted);
        if (own != FATE_KEPT)
            add_passwords(cleaner, *meaning, source.untrusted);
        fate = own > fate ? own : fate;
    }
    if (fate == FATE_REMOVED)
        undo(cleaning, assignment, value);
    else if (fate == FATE_STRIPPED)
        strip_logins(assignment);
}

static void cut_copies(struct cleaning *cleaning, const string_list *secrets)
{
    const char *text = cleaning->draft.text;

    VEC_EACH (secret, secrets) {
        size_t length = strlen(*secret);
        for (const char *at = text; (at = strstr(at, *secret)); at += length)
            passage_cut(&cleaning->whole, (size_t)(at - text), (size_t)(at - text) + length,
                        FILLER_WORD);
    }
}

const char *cleaner_finish(struct cleaning *cleaning)
{
    cut_copies(cleaning, &cleaning->cleaner->secrets);
    if (cleaning->source.untrusted)
        cut_copies(cleaning, &cleaning->cleaner->untrusted_secrets);
    return cleaning->lexing.tangled ? "" : draft_finish(&cleaning->draft);
}
