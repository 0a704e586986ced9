#include "lib/plan/logins.h"

#include "lib/base/text.h"
#include "lib/credentials/names.h"
#include "lib/credentials/variables.h"
#include "lib/git/config.h"
#include "lib/plan/masker.h"

#include <string.h>

/* How the names of secret settings end. */
static const char *const secret_endings[] = {"password", "passwd",  "token",
                                             "secret",   "_auth",   "apikey",
                                             "api_key",  "api-key", "authorization"};

/* curl's options that take a login, with or without dashes. */
#define CURL_LOGINS "USER PROXY-USER OAUTH2-BEARER PASS PROXY-PASS COOKIE"

/* Free names, and the keys of filters that would encrypt wrongly without them. */
#define GIT_PLAIN_SECTIONS "ALIAS TRANSCRYPT GITCRYPT"

enum {
    USER_NAME_LIMIT = 16
};

/*
 * "$NAME", "${NAME}" or "%NAME%". The variable may be masked, and the setting then works. So does
 * the placeholder itself, which `git clone` saves with the URL.
 */
static bool is_reference(const char *text, size_t length)
{
    bool is_wrapped = length > 2 && ((text[0] == '%' && text[length - 1] == '%') ||
                                     (!strncmp(text, "${", 2) && text[length - 1] == '}'));
    size_t start = is_wrapped && text[0] == '$' ? 2 : 1;
    size_t end = is_wrapped ? length - 1 : length;

    if (!strncmp(text, MASK_PLACEHOLDER_START, strlen(MASK_PLACEHOLDER_START)))
        return true;
    return start < end && (is_wrapped || text[0] == '$') &&
           start + strspn(text + start, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") >= end;
}

static void cut(char *at, size_t length)
{
    memmove(at, at + length, strlen(at + length) + 1);
}

/* Over HTTP a token may stand in the place of the user's name. ssh needs its plain "git@". */
char *logins_cut_user_info(char *line)
{
    size_t length;

    for (char *at = line; (at = (char *)credential_find_user_info(at, &length));) {
        const char *colon = memchr(at, ':', length);
        const char *secret = colon ? colon + 1 : at;
        bool is_ssh = at - line >= 6 && !strncmp(at - 6, "ssh://", 6);
        if ((colon || !is_ssh) && !is_reference(secret, (size_t)(at + length - 1 - secret)))
            cut(at, length);
    }
    return line;
}

/* A proxy's address needs no scheme: `proxy = me:password@host`. */
static void cut_proxy_login(char *line)
{
    char *value = strcasestr(line, "proxy");

    if (!value || strstr(value, "://"))
        return;
    value += strlen("proxy");
    value += strspn(value, " \t=:\"'");
    const char *end = memrchr(value, '@', strcspn(value, " \t"));
    if (end && memchr(value, ':', (size_t)(end - value)))
        cut(value, (size_t)(end - value) + 1);
}

/* conda puts a token in a channel's path: https://host/t/TOKEN/channel. */
static void cut_channel_tokens(char *line)
{
    for (char *at = strstr(line, "://"); at && (at = strstr(at, "/t/"));)
        cut(at, strlen("/t/") + strcspn(at + strlen("/t/"), "/ \t\r\"',]"));
}

/*
 * `at` follows a secret's name. Empties its value, in `token = x`, `{ token = "x", url = "y" }`,
 * `"_authToken" "x"`, `"Authorization: x"` and `key="Password" value="x"`. Returns where to go on.
 */
static char *empty_value(char *at)
{
    char *after = at + (*at == '"' || *at == '\'');
    char *value = after + strspn(after, " \t");

    /* npm's "@design-token:registry" names a scope. */
    if (!strncmp(at, ":registry", strlen(":registry")))
        return at;
    if (!strncmp(value, "value=", strlen("value=")))
        value += strlen("value");
    bool has_sign = *value == '=' || *value == ':';
    value += has_sign ? 1 + strspn(value + 1, " \t") : 0;
    bool is_quoted = *value == '"' || *value == '\'';
    if (!has_sign && (!is_quoted || value == after))
        return at;
    char *end = value + strcspn(value, "\r");
    if (is_quoted) {
        char quote = *value;
        value += value[1] == quote && value[2] == quote ? 3 : 1;
        for (end = value; *end && *end != quote; end++)
            end += quote == '"' && end[0] == '\\' && end[1];
    } else if (end > value && end[-1] == '"') {
        end--;
    }
    if (is_reference(value, (size_t)(end - value)))
        return end;
    cut(value, (size_t)(end - value));
    return value;
}

static void empty_values(char *line)
{
    for (size_t i = 0; i < COUNT_OF(secret_endings); i++)
        for (char *at = line; (at = strcasestr(at, secret_endings[i]));)
            at = empty_value(at + strlen(secret_endings[i]));
}

static bool line_starts_with(const char *line, const char *start)
{
    return text_starts_with(line + strspn(line, " \t"), start);
}

/* Bundler names a login by its host, as BUNDLE_GEMS__EXAMPLE__COM. Its other settings differ so. */
static bool is_bundlers_login(const char *line)
{
    static const char *const others[] = {"BUNDLE_MIRROR__", "BUNDLE_BUILD__", "BUNDLE_LOCAL__",
                                         "BUNDLE_GEM__", "BUNDLE_PATH__"};

    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (line_starts_with(line, others[i]))
            return false;
    return line_starts_with(line, "BUNDLE_") && strstr(line, "__");
}

static bool is_curls_login(const char *line)
{
    const char *name = line + strspn(line, " \t#-");
    size_t length = strcspn(name, " \t=:");

    /* Other tools have a plain "user", without a password after a colon. */
    if (credential_word_is(name, length, "USER"))
        return name[length] && strchr(name + length + 1, ':');
    return line_starts_with(line, "-u") || line_starts_with(line, "-U") ||
           credential_word_is(name, length, CURL_LOGINS);
}

static const char *clean_lines(struct arena *arena, char *rest, void (*clean)(char *line))
{
    char *cleaned = arena_alloc(arena, strlen(rest) + 1);
    char *end = cleaned;

    for (char *line; (line = strsep(&rest, "\n"));) {
        logins_cut_user_info(line);
        cut_proxy_login(line);
        clean(line);
        end = stpcpy(end, line);
        if (rest)
            *end++ = '\n';
    }
    return cleaned;
}

static void clean_setting(char *line)
{
    empty_values(line);
    if (is_bundlers_login(line) || is_curls_login(line))
        line[0] = '\0';
}

static void clean_condas_setting(char *line)
{
    cut_channel_tokens(line);
    empty_values(line);
}

const char *logins_remove(struct arena *arena, const char *text, bool is_condas)
{
    return clean_lines(arena, arena_strdup(arena, text),
                       is_condas ? clean_condas_setting : clean_setting);
}

/* A helper may answer with a password that is written out, or with one that the shell fetches. */
static bool spells_password(const char *program)
{
    for (const char *at = program; (at = strstr(at, "password="));) {
        at += strlen("password=");
        at += strspn(at, "\"'");
        if (!strchr("$`%", *at))
            return true;
    }
    return false;
}

static bool is_gits_login(struct arena *arena, const struct git_setting *setting)
{
    const char *value = setting->value;

    if (!strcmp(setting->key, "extraheader"))
        return !strstr(value, MASK_PLACEHOLDER_START) &&
               credential_name_is_secret(arena_strndup(arena, value, strcspn(value, ":")), value);
    if (!strcmp(setting->key, "helper"))
        return spells_password(value);
    /* A value that starts with "!" is a command. */
    return !credential_word_is(setting->section, strlen(setting->section), GIT_PLAIN_SECTIONS) &&
           value[0] && value[0] != '!' &&
           (!strcmp(setting->key, "smtppass") || credential_name_is_secret(setting->key, value));
}

static void clean_comment(char *line)
{
    if (line_starts_with(line, "#") || line_starts_with(line, ";"))
        empty_values(line);
}

const char *logins_remove_from_git(struct arena *arena, const char *text)
{
    git_settings settings = git_config_parse(arena, text);
    char *kept = arena_alloc(arena, strlen(text) + 1);
    char *end = kept;

    VEC_EACH (setting, &settings)
        if (is_gits_login(arena, setting)) {
            end = mempcpy(end, text, (size_t)(setting->start - text));
            text = setting->end;
        }
    stpcpy(end, text);
    return clean_lines(arena, kept, clean_comment);
}

/* Bitbucket and Azure put the user's name in each URL. A token is longer, or not in small letters.
 */
static const char *without_user_names(struct arena *arena, const char *text)
{
    char *kept = arena_alloc(arena, strlen(text) + 1);
    char *end = kept;
    size_t length;

    for (const char *at; (at = credential_find_user_info(text, &length)); text = at + length) {
        bool is_name = length <= USER_NAME_LIMIT + 1 &&
                       strspn(at, "abcdefghijklmnopqrstuvwxyz.-") == length - 1;
        end = mempcpy(end, text, (size_t)(at - text) + (is_name ? 0 : length));
    }
    stpcpy(end, text);
    return kept;
}

bool logins_are_in_git(const char *text)
{
    struct arena scratch = {0};
    const char *rest = without_user_names(&scratch, text);
    bool found = strcmp(logins_remove_from_git(&scratch, rest), rest) != 0;

    arena_free(&scratch);
    return found;
}
