/* A look that the recorder does not see would let a kept plan outlive a change. */
#include "lib/base/io.h"
#include "lib/fs/glob.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <regex.h>
#include <string.h>

#define UNRECORDED                                                                            \
    "[^a-z_](l?stat|fstatat|statx|f?access(at)?|open(at|dir)?|readlink(at)?|realpath|getenv|" \
    "path_open|io_opendir|io_read_file|resolve_(path|folder)|glob_expand(_with)?|"            \
    "account_(find|home|home_of)|git_index_read|fork|posix_spawn|socket)\\("

/* Each of these follows a look that is recorded, or is no part of making a plan. */
static const char *const allowed[] = {
    "cleaned.c path_open",   "cleaned.c io_read_file",    "git_covers.c git_index_read",
    "grants.c resolve_path", "startup.c path_open",       "startup.c open",
    "startup.c stat",        "inside.c io_read_file",     "snapshot.c io_read_file",
    "verdict.c access",      "verdict.c lstat",           "verdict.c resolve_path",
    "caches.c statx",        "private_home.c io_opendir", "private_home.c fstatat",
    "copies.c fstatat",
};

TEST(planning_looks_at_files_only_through_the_recorder)
{
    string_list known = {(const char **)allowed, COUNT_OF(allowed), 0};
    struct glob_result files;
    struct error err;
    regmatch_t match[2];
    regex_t call;

    CU_ASSERT_FATAL(glob_expand(&files, unit_arena(), "lib/plan", "*.c", &err) &&
                    files.matches.count && regcomp(&call, UNRECORDED, REG_EXTENDED) == 0);
    VEC_EACH (path, &files.matches) {
        const char *text = io_read_file(unit_arena(), AT_FDCWD, *path, 1 << 20, NULL);
        for (; text && regexec(&call, text, COUNT_OF(match), match, 0) == 0; text += match->rm_eo) {
            const char *use = TEXT("%s %.*s", strrchr(*path, '/') + 1,
                                   (int)(match[1].rm_eo - match[1].rm_so), text + match[1].rm_so);
            CHECK_TEXT(string_list_has(&known, use) ? "" : use, "");
        }
    }
    regfree(&call);
}
