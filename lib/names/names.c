/*
 * The rules are sorted so that all below a folder follows it, with case ignored, and each knows the
 * nearest one above it. One binary search thus finds the chain of rules that may hold for a path.
 * That chain is read twice: with case, and then without. If only the second reading forbids the
 * change, the file system is asked whether it tells cases apart.
 */
#include "lib/names/names.h"

#include "lib/base/io.h"
#include "lib/base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/vfs.h>

/* What folds to ASCII letters, and what HFS+ and ext4 leave out. The last byte has a range. */
/* NOLINTBEGIN(misc-misleading-bidirectional): these are data */
static const struct {
    const char *first;
    unsigned char last;
    const char *folded;
} foldings[] = {
    {"\u212a", 0xaa, "k"},  {"\u017f", 0xbf, "s"},  {"\u00df", 0x9f, "ss"}, {"\u1e9e", 0x9e, "ss"},
    {"\ufb01", 0x81, "fi"}, {"\ufb02", 0x82, "fl"}, {"\ufb05", 0x86, "st"}, {"\u00ad", 0xad, ""},
    {"\u200b", 0x8f, ""},   {"\u202a", 0xae, ""},   {"\u2060", 0xaf, ""},   {"\ufe00", 0x8f, ""},
    {"\ufeff", 0xbf, ""},
};
/* NOLINTEND(misc-misleading-bidirectional) */

struct question {
    const struct names *names;
    const char *path;
    bool folds;     /* case is ignored */
    size_t nearest; /* the rule at or above the path, as in `parent`; only `judge` needs it */
};

static int lower(unsigned char letter)
{
    return letter >= 'A' && letter <= 'Z' ? letter + ('a' - 'A') : letter;
}

/* Writes what the character at `at` folds to, and returns its length. */
static size_t fold_one(char **out, const char *at)
{
    for (size_t i = 0; (*at & 0x80) && i < COUNT_OF(foldings); i++) {
        const char *first = foldings[i].first;
        size_t last = strlen(first) - 1;
        if (!strncmp(at, first, last) && (unsigned char)at[last] >= (unsigned char)first[last] &&
            (unsigned char)at[last] <= foldings[i].last) {
            *out = stpcpy(*out, foldings[i].folded);
            return last + 1;
        }
    }
    *(*out)++ = (char)lower((unsigned char)*at);
    return 1;
}

static char *fold(struct arena *arena, const char *path)
{
    char *folded = arena_alloc(arena, strlen(path) + 1);

    for (char *out = folded; *path;)
        path += fold_one(&out, path);
    return folded;
}

/* Every change asks this of each part of its path many times, and the first letter mostly tells. */
bool name_is(const char *part, const char *name)
{
    while (*part && *part != '/') {
        char folded[sizeof("ss")];
        char *end = folded;
        if (!(*part & 0x80)) {
            if (lower((unsigned char)*part++) != *name++)
                return false;
            continue;
        }
        part += fold_one(&end, part);
        for (const char *letter = folded; letter < end; letter++)
            if (*letter != *name++)
                return false;
    }
    return !*name;
}

bool name_is_one_of(const char *part, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (name_is(part, names[i]))
            return true;
    return false;
}

static int rank(char letter)
{
    return letter == '/' ? 1 : letter ? lower((unsigned char)letter) + 1 : 0;
}

static int compare(const char *left, const char *right)
{
    while (*left && (*left == *right || rank(*left) == rank(*right)))
        left++, right++;
    return rank(*left) - rank(*right);
}

/* What follows `folder` in a path at or below it, with no slash ahead; else NULL. */
static const char *rest_of(const char *path, const char *folder, bool folds)
{
    size_t length = folder[1] ? strlen(folder) : 0;

    if ((folds ? strncasecmp : strncmp)(path, folder, length) != 0 ||
        (path[length] && path[length] != '/'))
        return NULL;
    return path + length + (path[length] == '/');
}

static int by_path(const void *left, const void *right)
{
    const struct name_rule *one = left;
    const struct name_rule *other = right;

    /* The chain is read backward, so the lowest kind at one path is met first. */
    return compare(one->path, other->path)  ?: (int)other->kind - (int)one->kind
           ?: strcmp(one->path, other->path) ?: !one->owner - !other->owner ?: strcmp(one->reason, other->reason);
}

/* From the rule before `index`, the nearest that is at or above `path`; as in `parent`. */
static size_t climb(const name_rules *rules, size_t index, const char *path)
{
    while (index && !rest_of(path, rules->items[index - 1].path, true))
        index = rules->items[index - 1].parent;
    return index;
}

void names_sort(struct names *names)
{
    name_rules *rules = &names->rules;
    size_t kept = 1;

    if (!rules->count)
        return;
    qsort(rules->items, rules->count, sizeof(rules->items[0]), by_path);
    rules->items[0].parent = 0;
    for (size_t i = 1; i < rules->count; i++) {
        struct name_rule rule = rules->items[i];
        const struct name_rule *last = &rules->items[kept - 1];
        if (last->kind == rule.kind && !strcmp(last->path, rule.path))
            continue;
        rule.parent = climb(rules, kept, rule.path);
        rules->items[kept++] = rule;
    }
    rules->count = kept;
}

/* The index of the first rule that comes after `path`. */
static size_t search(const name_rules *rules, const char *path)
{
    size_t low = 0;

    for (size_t high = rules->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare(rules->items[middle].path, path) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static size_t nearest_to(const struct names *names, const char *path)
{
    return climb(&names->rules, search(&names->rules, path), path);
}

static const char *next_part(const char *path)
{
    path = strchrnul(path, '/');
    return path + strspn(path, "/");
}

static bool part_matches(const char *pattern, const char *path, bool folds)
{
    char wanted[2 * NAME_MAX];
    char name[NAME_MAX + 1];
    size_t wanted_length = strcspn(pattern, "/");
    size_t length = strcspn(path, "/");

    if (wanted_length >= sizeof(wanted) || length >= sizeof(name))
        return false;
    *(char *)mempcpy(wanted, pattern, wanted_length) = '\0';
    *(char *)mempcpy(name, path, length) = '\0';
    return fnmatch(wanted, name, FNM_NOESCAPE | (folds ? FNM_CASEFOLD : 0)) == 0;
}

static bool is_any_depth(const char *pattern)
{
    return !strncmp(pattern, "**", 2) && (!pattern[2] || pattern[2] == '/');
}

/*
 * Whether the pattern matches `path` or a folder above it. With `partly`, a path that could lead to
 * a match counts too. After a mismatch only the last "**" needs to take in one more folder.
 */
static bool matches(const char *pattern, const char *path, bool folds, bool partly)
{
    const char *retry_pattern = NULL;
    const char *retry_path = NULL;

    while (*pattern) {
        if (is_any_depth(pattern)) {
            retry_pattern = pattern = next_part(pattern);
            retry_path = path;
        } else if (!*path) {
            return partly;
        } else if (part_matches(pattern, path, folds)) {
            pattern = next_part(pattern);
            path = next_part(path);
        } else if (retry_path) {
            pattern = retry_pattern;
            path = retry_path = next_part(retry_path);
        } else {
            return false;
        }
    }
    return true;
}

static const struct name_rule *find_pattern(const struct question *question, enum name_kind kind)
{
    VEC_EACH (rule, &question->names->patterns) {
        const char *rest = rest_of(question->path, rule->path, question->folds);
        if (rule->kind == kind && rest && matches(rule->pattern, rest, question->folds, false))
            return rule;
    }
    return NULL;
}

/* The first rule strictly below the path that passes the test. A pattern counts by its start. */
static const struct name_rule *find_below(const struct question *question,
                                          bool (*test)(const struct name_rule *rule))
{
    const name_rules *rules = &question->names->rules;

    for (size_t i = search(rules, question->path);
         i < rules->count && rest_of(rules->items[i].path, question->path, true); i++)
        if (test(&rules->items[i]) &&
            rest_of(rules->items[i].path, question->path, question->folds))
            return &rules->items[i];
    VEC_EACH (rule, &question->names->patterns)
        if (test(rule) && rest_of(rule->path, question->path, question->folds))
            return rule;
    return NULL;
}

bool name_rule_forbids(const struct name_rule *rule)
{
    return rule->kind == NAME_DENIED || rule->kind == NAME_PROTECTED || rule->kind == NAME_HOOKS;
}

bool name_rule_yields(const struct name_rule *rule)
{
    return rule->kind != NAME_DENIED && rule->kind != NAME_PINNED;
}

static bool makes_room(const struct name_rule *rule)
{
    return rule->kind == NAME_OPEN || rule->kind == NAME_LIFTED;
}

static bool restricts(const struct name_rule *rule)
{
    return !makes_room(rule);
}

static bool is_denial(const struct name_rule *rule)
{
    return rule->kind == NAME_DENIED;
}

bool names_lifted(const struct names *names, const char *path)
{
    const name_rules *rules = &names->rules;

    for (size_t i = nearest_to(names, path); i; i = rules->items[i - 1].parent)
        if (rules->items[i - 1].kind == NAME_LIFTED && path_within(path, rules->items[i - 1].path))
            return true;
    return find_pattern(&(struct question){.names = names, .path = path}, NAME_LIFTED);
}

/* rsync saves NAME by way of ".NAME.XXXXXX". */
bool name_is_sample(const char *name)
{
    const char *suffix = strrchr(name, '.');

    return suffix && !strchr(name, '/') &&
           (!strcmp(suffix, ".sample") || (name[0] == '.' && strstr(name, ".sample.")));
}

/* `rest` is the part of the path below the rule's. */
static bool applies(const struct name_rule *rule, const char *rest, enum name_action action)
{
    switch (rule->kind) {
    case NAME_DENIED:
    case NAME_PROTECTED:
        return true;
    case NAME_HOOKS:
        return *rest ? !name_is_sample(rest) : action != NAME_FOLDER;
    case NAME_OPEN:
        return *rest || action == NAME_FOLDER;
    case NAME_KEPT:
        return !*rest && action == NAME_REMOVE;
    case NAME_PINNED:
        return !*rest && (action == NAME_REMOVE || action == NAME_REPLACE);
    case NAME_LIFTED:
    case NAME_KINDS:
        break;
    }
    return false;
}

static const struct name_rule *judge(const struct question *question, enum name_action action)
{
    const name_rules *rules = &question->names->rules;
    const char *path = question->path;
    const struct name_rule *firm = find_pattern(question, NAME_DENIED);
    const struct name_rule *nearest = NULL;

    for (size_t i = question->nearest; i && !firm; i = rules->items[i - 1].parent) {
        const struct name_rule *rule = &rules->items[i - 1];
        const char *rest = rest_of(path, rule->path, question->folds);
        if (!rest || !applies(rule, rest, action))
            continue;
        if (!name_rule_yields(rule))
            firm = rule;
        else if (!nearest)
            nearest = rule;
    }
    /* A link would take the names below it to where they are not protected. */
    if (action == NAME_LINK) {
        firm = firm ?: find_below(question, is_denial);
        nearest = find_below(question, name_rule_forbids) ?: nearest;
    }
    if (firm || !nearest || nearest->kind == NAME_OPEN || names_lifted(question->names, path))
        return firm;
    /* An empty folder does nothing, and is needed on the way to what may be written in it. */
    if (action == NAME_FOLDER && (question->names->asks || find_below(question, makes_room)))
        return NULL;
    return nearest;
}

static bool folder_ignores_case(int folder)
{
    struct statfs info;
    int flags = 0;

    if (fstatfs(folder, &info) < 0)
        return true;
    switch ((unsigned)info.f_type) {
    case EXT4_SUPER_MAGIC:
    case F2FS_SUPER_MAGIC:
    case TMPFS_MAGIC:
    case OVERLAYFS_SUPER_MAGIC:
    case BTRFS_SUPER_MAGIC:
    case XFS_SUPER_MAGIC:
        return ioctl(folder, FS_IOC_GETFLAGS, &flags) == 0 && (flags & FS_CASEFOLD_FL);
    default:
        return true;
    }
}

/* ext4 ignores case folder by folder. A file system that is not known here may do so too. */
static bool may_ignore_case(struct arena *arena, const char *path)
{
    bool found = false;
    struct stat info;

    for (dev_t device = 0; path[1];) {
        path = path_parent(arena, path);
        AUTO_CLOSE int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (folder < 0 || fstat(folder, &info) < 0) {
            if (errno == ENOENT)
                continue;
            return true;
        }
        if (found && info.st_dev != device)
            break;
        if (folder_ignores_case(folder))
            return true;
        device = info.st_dev;
        found = true;
    }
    return false;
}

/* ASCII letters are folded as they are compared, so only a path with others needs a copy. */
static const char *fold_if_needed(struct arena *arena, const char *path)
{
    for (const char *at = path; *at; at++)
        if (*at & 0x80)
            return fold(arena, path);
    return path;
}

const struct name_rule *names_judge(const struct names *names, const char *path,
                                    enum name_action action)
{
    size_t nearest = nearest_to(names, path);
    const struct name_rule *rule = judge(&(struct question){names, path, false, nearest}, action);
    struct arena arena = {0};

    if (rule)
        return rule;
    const char *folded = fold_if_needed(&arena, path);
    rule = judge(&(struct question){names, path, true, nearest}, action);
    if (!rule && folded != path)
        rule = judge(&(struct question){names, folded, true, nearest_to(names, folded)}, action);
    if (rule && !may_ignore_case(&arena, path))
        rule = NULL;
    arena_free(&arena);
    return rule;
}

bool names_reach_below(const struct names *names, const char *folder)
{
    struct arena arena = {0};
    /* A protected folder may be made empty, and that must not let a full one be moved there. */
    bool reaches =
        names_judge(names, folder, NAME_WRITE) ||
        find_below(&(struct question){names, folder, true, 0}, restricts) ||
        find_below(&(struct question){names, fold_if_needed(&arena, folder), true, 0}, restricts);

    arena_free(&arena);
    VEC_EACH (rule, &names->patterns) {
        const char *rest = rest_of(folder, rule->path, true);
        reaches = reaches || (is_denial(rule) && rest && matches(rule->pattern, rest, true, true));
    }
    return reaches;
}

static void transfer_rules(struct codec *codec, name_rules *rules)
{
    size_t count = codec_count(codec, rules->count);

    for (size_t i = 0; i < count && !codec->broken; i++) {
        if (codec->in)
            VEC_PUSH(codec->arena, rules, (struct name_rule){0});
        struct name_rule *rule = &rules->items[i];
        rule->kind = (enum name_kind)codec_number(codec, rule->kind, NAME_KINDS - 1);
        rule->path = codec_text(codec, rule->path);
        rule->pattern = codec_optional_text(codec, rule->pattern);
        rule->reason = codec_common_text(codec, rule->reason);
        rule->owner = codec_optional_text(codec, rule->owner);
        rule->parent = codec_number(codec, rule->parent, i);
        codec->broken |= rule->path[0] != '/';
    }
}

void names_transfer(struct codec *codec, struct names *names)
{
    transfer_rules(codec, &names->rules);
    transfer_rules(codec, &names->patterns);
    VEC_EACH (rule, &names->patterns)
        codec->broken |= !rule->pattern;
    size_t count = codec_count(codec, names->tracked.count);
    for (size_t i = 0; i < count && !codec->broken; i++) {
        if (codec->in)
            VEC_PUSH(codec->arena, &names->tracked, (struct name_tracked){0});
        struct name_tracked *file = &names->tracked.items[i];
        file->folder = codec_text(codec, file->folder);
        file->name = codec_text(codec, file->name);
        file->path = codec_text(codec, file->path);
    }
    codec_texts(codec, &names->projects);
    codec_texts(codec, &names->repositories);
    codec_texts(codec, &names->global_hooks);
    codec_texts(codec, &names->templates);
    names->guards_git = codec_number(codec, names->guards_git, true);
    names->any_git_config = codec_number(codec, names->any_git_config, true);
    names->asks = codec_number(codec, names->asks, true);
}
