#include "lib/ssh/config.h"

#include "lib/base/io.h"
#include "lib/base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#define BLANKS " \t\r"

enum {
    MOST_DEPTH = 16, /* as in sshd */
    FILE_LIMIT = 1 << 24
};

struct reading {
    struct sshd_config *config;
    struct arena *arena;
    const char *folder; /* where a relative Include starts */
    const char *mark;   /* if not "", only lines that start with it count */
};

/* Without its quotes, between which it may hold separators. */
static char *next_word(char **rest, const char *separators)
{
    char *word = *rest + strspn(*rest, separators);
    char *end = word;
    char *at = word;

    if (!*word || *word == '#')
        return NULL;
    for (char quote = '\0'; *at && (quote || !strchr(separators, *at)); at++) {
        if (*at == quote)
            quote = '\0';
        else if (!quote && strchr("\"'", *at))
            quote = *at;
        else
            *end++ = *at;
    }
    *rest = at + (*at != '\0');
    *end = '\0';
    return word;
}

static struct sshd_line *add_line(struct reading *reading, struct sshd_line line)
{
    struct sshd_line *kept = arena_alloc(reading->arena, sizeof(*kept));

    *kept = line;
    VEC_PUSH(reading->arena, &reading->config->lines, kept);
    return kept;
}

static void read_file(struct reading *reading, const char *path, const struct sshd_line *outer,
                      int depth);

static void read_included(struct reading *reading, const struct sshd_line *line, int depth)
{
    glob_t found;

    VEC_EACH (pattern, &line->words) {
        int result =
            glob(path_join(reading->arena, reading->folder, *pattern), GLOB_ERR, NULL, &found);
        reading->config->incomplete |= result == GLOB_ABORTED && errno != ENOENT;
        if (result != 0)
            continue;
        for (size_t i = 0; i < found.gl_pathc; i++)
            read_file(reading, arena_strdup(reading->arena, found.gl_pathv[i]), line->match,
                      depth + 1);
        globfree(&found);
    }
}

static void read_text(struct reading *reading, const char *path, char *text,
                      const struct sshd_line *outer, int depth)
{
    struct sshd_line next = {.path = path, .keyword = "", .match = outer};

    add_line(reading, next);
    for (char *rest; (rest = strsep(&text, "\n"));) {
        next.number++;
        rest += strspn(rest, BLANKS);
        if (strncmp(rest, reading->mark, strlen(reading->mark)) != 0)
            continue;
        rest += strlen(reading->mark);
        next.keyword = next_word(&rest, BLANKS "=");
        if (!next.keyword)
            continue;
        rest += strspn(rest, BLANKS "=");
        size_t length = strlen(rest);
        while (length && strchr(BLANKS, rest[length - 1]))
            length--;
        next.text = arena_strndup(reading->arena, rest, length);
        struct sshd_line *line = add_line(reading, next);
        bool is_match = !strcasecmp(line->keyword, "Match");
        for (const char *word; (word = next_word(&rest, is_match ? BLANKS "=" : BLANKS));)
            VEC_PUSH(reading->arena, &line->words, word);
        if (is_match) {
            line->match = outer;
            next.match = line;
        } else if (!strcasecmp(line->keyword, "Include") && depth < MOST_DEPTH) {
            read_included(reading, line, depth);
        }
    }
}

static void read_file(struct reading *reading, const char *path, const struct sshd_line *outer,
                      int depth)
{
    char *text = io_read_file(reading->arena, AT_FDCWD, path, FILE_LIMIT, NULL);

    reading->config->incomplete |= !text && errno != ENOENT;
    read_text(reading, path, text, outer, depth);
}

struct sshd_config sshd_config_read(struct arena *arena, const char *path)
{
    struct sshd_config config = {0};

    read_file(&(struct reading){&config, arena, path_parent(arena, path), ""}, path, NULL, 0);
    return config;
}

void sshd_config_add_marked(struct sshd_config *config, struct arena *arena, const char *path,
                            const char *text, const char *mark)
{
    read_text(&(struct reading){config, arena, "/", mark}, path, arena_strdup(arena, text), NULL,
              MOST_DEPTH);
}

/* Some name must match a pattern of the list, and none may match one that starts with "!". */
static bool list_matches(const char *list, const char *const *names, size_t count)
{
    struct arena arena = {0};
    char *rest = arena_strdup(&arena, list);
    bool matched = false;
    bool excluded = false;

    for (const char *pattern; (pattern = strsep(&rest, ","));)
        for (size_t i = 0; i < count; i++)
            if (fnmatch(pattern + (*pattern == '!'), names[i], FNM_NOESCAPE) == 0)
                *(*pattern == '!' ? &excluded : &matched) = true;
    arena_free(&arena);
    return matched && !excluded;
}

static enum sshd_applies criterion_applies(const char *name, const char *list, const char *user,
                                           const string_list *groups)
{
    if (!strcasecmp(name, "User"))
        return !user || list_matches(list, &user, 1) ? SSHD_ALWAYS : SSHD_NEVER;
    if (!strcasecmp(name, "Group"))
        return !user || list_matches(list, groups->items, groups->count) ? SSHD_ALWAYS : SSHD_NEVER;
    return SSHD_MAYBE;
}

enum sshd_applies sshd_match_applies(const struct sshd_line *match, const char *user,
                                     const string_list *groups)
{
    enum sshd_applies least = SSHD_ALWAYS;

    /* "Match all" has no pair of words. */
    for (; match; match = match->match)
        for (size_t i = 0; i + 1 < match->words.count; i += 2) {
            enum sshd_applies applies =
                criterion_applies(match->words.items[i], match->words.items[i + 1], user, groups);
            least = MIN(least, applies);
        }
    return least;
}

/* The first Match to set a value wins. Without one, the first line outside any Match does. */
struct sshd_setting sshd_config_find(const struct sshd_config *config, struct arena *arena,
                                     const char *keyword, const char *user,
                                     const string_list *groups, const char *except)
{
    struct sshd_setting setting = {0};
    const struct sshd_line *fallback = NULL;

    VEC_EACH (each, &config->lines) {
        const struct sshd_line *line = *each;
        if (strcasecmp(line->keyword, keyword) != 0 || !line->words.count ||
            (*except && !strncmp(path_name(line->path), except, strlen(except))))
            continue;
        enum sshd_applies applies = sshd_match_applies(line->match, user, groups);
        if (line->match && applies == SSHD_ALWAYS) {
            fallback = line;
            break;
        }
        if (applies == SSHD_MAYBE)
            VEC_PUSH(arena, &setting.lines, line);
        else if (!line->match && !fallback)
            fallback = line;
    }
    if (fallback)
        VEC_PUSH(arena, &setting.lines, fallback);
    setting.certain = fallback != NULL;
    return setting;
}
