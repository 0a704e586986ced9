#include "shell/exec/sign_in.h"

#include "lib/base/io.h"
#include "lib/base/json_file.h"
#include "lib/base/path.h"
#include "lib/base/replace.h"
#include "lib/base/text.h"
#include "lib/base/variables.h"
#include "lib/plan/harnesses.h"
#include "lib/plan/masker.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define ONBOARDED "hasCompletedOnboarding"

/* Sessions share Codex's folder and may differ in placeholder. Each has a /dev/shm of its own. */
#define CODEX_LOGIN "/dev/shm/.sbxsh-codex-auth.json"

enum {
    KEY_TAIL_LENGTH = 20, /* Claude Code knows a key by so many of its last characters */
    MOST_APPROVED_KEYS = 200,
    LOCK_STALE_SECONDS = 10,
    LOCK_TRIES = 1200,
    LOCK_PAUSE_MICROSECONDS = 10000,
    CODEX_FILE_MAX_BYTES = 1024 * 1024,
};

static const char *state_folder(const string_list *environment, const char *name,
                                const char *pattern)
{
    const char *folder = variables_get(environment, name);

    return folder && fnmatch(pattern, folder, 0) == 0 ? folder : NULL;
}

static const char *placeholder(const string_list *environment, const char *name)
{
    const char *value = variables_get(environment, name);

    return value && strlen(value) >= KEY_TAIL_LENGTH &&
                   !strncmp(value, MASK_PLACEHOLDER_START, strlen(MASK_PLACEHOLDER_START))
               ? value
               : NULL;
}

/* A user's link must stay, and one to /proc/self/fd would have us copy what the caller passed. */
static const char *read_unless_link(struct arena *arena, const char *path, size_t limit)
{
    AUTO_CLOSE int fd = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);

    return fd < 0 ? NULL
                  : io_read_file(arena, AT_FDCWD, arena_printf(arena, "/proc/self/fd/%d", fd),
                                 limit, NULL);
}

/* Spares each later command the parsing of a file that grows to megabytes. */
static bool is_ready(const char *state, const char *tail)
{
    return strstr(state, "\"" ONBOARDED "\": true") && (!tail || strstr(state, tail));
}

static void update_claude_state(struct arena *arena, const char *path, const char *tail)
{
    const char *old = read_unless_link(arena, path, JSON_FILE_MAX_BYTES);
    AUTO_JSON json_object *state = old || errno == ENOENT ? json_file_parse(old ? old : "") : NULL;

    if (!state)
        return;
    json_object_object_add(state, ONBOARDED, json_object_new_boolean(true));
    if (tail) {
        json_object *answers = json_file_member(state, "customApiKeyResponses", json_type_object);
        json_object *approved = json_file_member(answers, "approved", json_type_array);
        if (json_object_array_length(approved) >= MOST_APPROVED_KEYS)
            json_object_array_del_idx(approved, 0, 1);
        json_object_array_add(approved, json_object_new_string(tail));
    }
    const char *text = json_object_to_json_string_ext(
        state, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE);
    if (text)
        replace_text(arena, path, text, 0600);
}

/*
 * Claude Code's lock is a folder, which its holder touches every few seconds. One that a killed
 * process left must not hold up the command for long.
 */
static bool take_lock(const char *lock)
{
    struct stat info;

    for (int i = 0; i < LOCK_TRIES; i++) {
        if (mkdir(lock, 0700) == 0)
            return true;
        if (errno != EEXIST)
            break;
        if (lstat(lock, &info) == 0 && labs(time(NULL) - info.st_mtime) > LOCK_STALE_SECONDS)
            return true;
        usleep(LOCK_PAUSE_MICROSECONDS);
    }
    return false;
}

static void sign_in_claude(struct arena *arena, const char *folder, const char *key)
{
    const char *path = path_join(arena, folder, ".claude.json");
    const char *tail = key ? key + strlen(key) - KEY_TAIL_LENGTH : NULL;
    const char *state = io_read_file(arena, AT_FDCWD, path, JSON_FILE_MAX_BYTES, NULL);

    if (state && is_ready(state, tail))
        return;
    const char *lock = arena_printf(arena, "%s.lock", path);
    if (!take_lock(lock))
        return;
    update_claude_state(arena, path, tail);
    rmdir(lock);
}

static void sign_in_codex(struct arena *arena, const char *folder, const char *key)
{
    const char *path = path_join(arena, folder, "auth.json");
    const char *login = io_read_file(arena, AT_FDCWD, path, CODEX_FILE_MAX_BYTES, NULL);

    /* A login that holds no placeholder is one that the user has made. */
    if (!key ||
        (login ? strstr(login, key) || !strstr(login, MASK_PLACEHOLDER_START) : errno != ENOENT))
        return;
    if (!replace_text(
            arena, CODEX_LOGIN,
            arena_printf(arena, "{\"auth_mode\": \"apikey\", \"OPENAI_API_KEY\": \"%s\"}\n", key),
            0600))
        return;
    if (login)
        unlink(path);
    if (symlink(CODEX_LOGIN, path) < 0)
        return; /* as a rule, an earlier session has made it */
}

/* Its own sandbox needs user namespaces, so by default no command of the model's would start. */
static void configure_codex(struct arena *arena, const char *folder)
{
    const char *path = path_join(arena, folder, "config.toml");
    const char *text = read_unless_link(arena, path, CODEX_FILE_MAX_BYTES);

    if (text ? strstr(text, "sandbox_mode") || strstr(text, "default_permissions")
             : errno != ENOENT)
        return;
    replace_text(arena, path,
                 arena_printf(arena, "sandbox_mode = \"danger-full-access\" # it is in sbxsh\n%s",
                              text ? text_skip_mark(text) : ""),
                 0600);
}

void sign_in_harnesses(struct arena *arena, const string_list *environment)
{
    const char *claude = state_folder(environment, "CLAUDE_CONFIG_DIR", "*/" CLAUDE_STATE_FOLDER);
    const char *codex = state_folder(environment, "CODEX_HOME", "*/" CODEX_STATE_FOLDER);

    if (claude)
        sign_in_claude(arena, claude, placeholder(environment, "ANTHROPIC_API_KEY"));
    if (codex) {
        sign_in_codex(arena, codex, placeholder(environment, "CODEX_API_KEY"));
        configure_codex(arena, codex);
    }
}
