#include "shell/client/forced_command.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/ssh/key.h"
#include "lib/ssh/login_settings.h"
#include "shell/supervisor/helper.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define AUTH_INFO_PATTERN "/tmp/sshauth.*"
#define KEY_METHOD "publickey "
#define DEFAULT_KEY_FILES "%h/.ssh/authorized_keys", "%h/.ssh/authorized_keys2"

enum {
    LIST_LIMIT = 64 << 20
};

/* Gathers what the lines that sshd may have gone by say. */
struct search {
    struct arena *arena;
    const struct policy_account *account;
    const struct login_settings *settings;
    const struct ssh_key *key;
    const char *command;  /* that of the first line */
    const char *first;    /* where that line is; NULL while there is none */
    const char *conflict; /* where a line with another command is, or NULL */
    bool sure;            /* one of them admits the key from anywhere and at any time */
    bool over;            /* that one has a command, so no later line can make this safer */
    bool unseen;          /* a program that may print such a line could not be run */
};

static void consider(struct search *search, const char *place, const char *command)
{
    if (!search->first) {
        search->first = place;
        search->command = command;
    } else if (!command != !search->command || (command && strcmp(command, search->command) != 0)) {
        search->conflict = place;
    }
}

static bool conclude(const struct search *search, const char **command, struct error *err)
{
    if (search->conflict)
        return error_refuse(err,
                            "cannot tell which command this login is held to, as %s and %s differ; "
                            "have an admin make them agree",
                            search->first, search->conflict);
    *command = *command ?: search->command;
    return true;
}

static const char *token_value(const struct search *search, char letter)
{
    const struct ssh_key *key = search->key;
    const struct {
        char letter;
        const char *value;
    } tokens[] = {
        {'%', "%"},
        {'u', search->account->name},
        {'U', arena_printf(search->arena, "%u", getuid())},
        {'h', search->account->home},
        {'t', key->key.type},
        {'k', key->key.base64},
        {'f', key->key.fingerprint},
        {'T', key->authority.type},
        {'K', key->authority.base64},
        {'F', key->authority.fingerprint},
        {'i', key->id},
        {'s', key->serial},
    };

    for (size_t i = 0; i < COUNT_OF(tokens); i++)
        if (tokens[i].letter == letter && tokens[i].value)
            return tokens[i].value;
    return "";
}

static const char *expand(const struct search *search, const char *text)
{
    const char *done = "";

    for (const char *token; (token = strchr(text, '%')) && token[1]; text = token + 2)
        done = arena_printf(search->arena, "%s%.*s%s", done, (int)(token - text), text,
                            token_value(search, token[1]));
    return arena_printf(search->arena, "%s%s", done, text);
}

static void search_text(struct search *search, enum ssh_list list, const char *name, char *text,
                        bool certain)
{
    struct ssh_authorization found;
    unsigned number = 0;

    for (const char *line; !search->over && (line = strsep(&text, "\n"));) {
        number++;
        if (!ssh_key_is_named(&found, search->arena, search->key, list, line))
            continue;
        consider(search, arena_printf(search->arena, "%s:%u", name, number), found.command);
        /* sshd also passes over a line with a misspelt option, or in a file that others can write.
         */
        search->sure |= certain && !found.conditional;
        search->over = certain && !found.conditional && found.command;
    }
}

/* From OpenSSH 10, a name may have wildcards. */
static void search_files(struct search *search, enum ssh_list list, const string_list *names,
                         bool certain)
{
    struct arena *arena = search->arena;
    glob_t found;

    VEC_EACH (name, names) {
        const char *pattern = expand(search, *name + (strncmp(*name, "~/", 2) ? 0 : 2));
        if (glob(path_join(arena, search->account->home, pattern), GLOB_NOCHECK, NULL, &found) != 0)
            continue;
        for (char **path = found.gl_pathv; *path; path++)
            search_text(search, list, *path, io_read_file(arena, AT_FDCWD, *path, LIST_LIMIT, NULL),
                        certain);
        globfree(&found);
    }
}

/*
 * The program is root's, as sshd has checked. Here it has the account's rights, but not its home,
 * from which curl or Python would load what a command has put there.
 */
static void search_output(struct search *search, enum ssh_list list, const string_list *words,
                          bool certain)
{
    char *const environment[] = {"PATH=" HELPER_PATH, "HOME=/nonexistent", NULL};
    string_list argv = {0};
    char *output;

    if (search->sure)
        return;
    VEC_EACH (word, words)
        VEC_PUSH(search->arena, &argv, expand(search, *word));
    if (list == SSH_KEYS && argv.count == 1)
        VEC_PUSH(search->arena, &argv, search->account->name);
    VEC_PUSH(search->arena, &argv, NULL);
    search->unseen |=
        helper_run(&output, search->arena, argv.items, environment, "") != HELPER_ENDED;
    search_text(search, list, argv.items[0], output, certain);
}

static bool is_none(const struct sshd_line *line)
{
    return !strcasecmp(line->text, "none");
}

/* An admin may have written the drop-in's line by hand too. */
static const char *command_of(const struct sshd_line *line)
{
    return is_none(line) || fnmatch("*sbxsh* --from-sshd", line->text, 0) == 0 ? NULL : line->text;
}

static void search_setting(struct search *search, enum login_setting which, enum ssh_list list)
{
    const struct sshd_setting *setting = &search->settings->of[which];
    bool runs = which == LOGIN_KEYS_COMMAND || which == LOGIN_PRINCIPALS_COMMAND;

    VEC_EACH (line, &setting->lines)
        if (!search->over && !is_none(*line))
            (runs ? search_output : search_files)(search, list, &(*line)->words,
                                                  setting->certain && setting->lines.count == 1);
    if (which == LOGIN_KEYS_FILE && !setting->certain)
        search_files(search, list, &(string_list){(const char *[]){DEFAULT_KEY_FILES}, 2, 2},
                     !setting->lines.count);
}

static bool is_set(const struct login_settings *settings, enum login_setting which)
{
    VEC_EACH (line, &settings->of[which].lines)
        if (!is_none(*line))
            return true;
    return false;
}

/* In sshd's order. */
static bool find_for_key(struct search search, const char **command, struct error *err)
{
    const struct login_settings *settings = search.settings;
    bool trusted = search.key->is_certificate && is_set(settings, LOGIN_AUTHORITIES);

    /* sshd has refused the login if a line names another. */
    if (search.key->command) {
        *command = search.key->command;
        return true;
    }
    search_setting(&search, LOGIN_KEYS_FILE, SSH_KEYS);
    if (trusted) {
        search_setting(&search, LOGIN_PRINCIPALS_FILE, SSH_PRINCIPALS);
        search_setting(&search, LOGIN_PRINCIPALS_COMMAND, SSH_PRINCIPALS);
    }
    search_setting(&search, LOGIN_KEYS_COMMAND, SSH_KEYS);
    bool found = search.first && (search.sure || search.command || !search.unseen);
    if (found || (trusted && !is_set(settings, LOGIN_PRINCIPALS_FILE) &&
                  !is_set(settings, LOGIN_PRINCIPALS_COMMAND)))
        return conclude(&search, command, err);
    return error_refuse(err,
                        "cannot tell whether the key %s is held to a command, as this account "
                        "finds no line for it where sshd looks; have an admin let it read sshd's "
                        "lists of keys and run their programs, then run sbxctl enroll again",
                        search.key->key.fingerprint);
}

/* Only where sshd has left the variable unset could a client have set it. */
static bool find_for_keys(struct search search, const char *info, const char **command,
                          struct error *err)
{
    char *text = info && fnmatch(AUTH_INFO_PATTERN, info, FNM_PATHNAME) == 0
                     ? io_read_file(search.arena, AT_FDCWD, info, LIST_LIMIT, NULL)
                     : NULL;
    struct ssh_key key;

    if (!text || !*text)
        return error_refuse(err, "sshd has not said which key this login used; have an admin check "
                                 "the room in /tmp, and reload sshd");
    search.key = &key;
    for (const char *line; (line = strsep(&text, "\n"));) {
        if (strncmp(line, KEY_METHOD, strlen(KEY_METHOD)) != 0)
            continue;
        if (!ssh_key_parse(&key, search.arena, strrchr(line, ' ') + 1))
            return error_refuse(err, "cannot read this login's certificate; use another key type");
        if (!find_for_key(search, command, err))
            return false;
    }
    return true;
}

bool forced_command_find(const char **command, struct arena *arena,
                         const struct policy_account *account, const char *info, struct error *err)
{
    struct login_settings settings = login_settings_read(arena, account->name, &account->groups);
    const struct sshd_setting *forced = &settings.of[LOGIN_FORCE_COMMAND];
    struct search fresh = {.arena = arena, .account = account, .settings = &settings};
    struct search search = fresh;

    *command = NULL;
    VEC_EACH (line, &forced->lines)
        consider(&search, arena_printf(arena, "%s:%u", (*line)->path, (*line)->number),
                 command_of(*line));
    if (!forced->certain)
        consider(&search, "the default of no ForceCommand", NULL);
    return conclude(&search, command, err) &&
           (*command || !settings.keys_exposed || find_for_keys(fresh, info, command, err));
}
