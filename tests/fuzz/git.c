/* The readers of a repository's files, which a command can write. */
#include "tests/fuzz/fuzz.h"

#include "lib/base/io.h"
#include "lib/git/config.h"
#include "lib/git/index.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* `line_end` is what stands for one: git has no escape for it in a subsection. */
static const char *quote(struct arena *arena, const char *text, char line_end)
{
    char *quoted = arena_alloc(arena, 2 * strlen(text) + 1);

    for (char *at = quoted; *text; text++) {
        if (strchr("\"\\\n", *text))
            *at++ = '\\';
        *at++ = (char)(*text == '\n' ? line_end : *text);
    }
    return quoted;
}

/* Each setting, written out as git would, reads back as itself. */
FUZZ(git_config)
{
    struct arena *arena = input->arena;
    git_settings settings = git_config_parse(arena, input_text(input));

    VEC_EACH (setting, &settings) {
        const char *subsection =
            *setting->subsection
                ? arena_printf(arena, " \"%s\"", quote(arena, setting->subsection, '\n'))
                : "";
        git_settings again = git_config_parse(
            arena, arena_printf(arena, "[%s%s]\n\t%s = \"%s\"\n", setting->section, subsection,
                                setting->key, quote(arena, setting->value, 'n')));
        REQUIRE(again.count == 1);
        REQUIRE_SAME(again.items->section, setting->section);
        REQUIRE_SAME(again.items->subsection, setting->subsection);
        REQUIRE_SAME(again.items->key, setting->key);
        REQUIRE_SAME(again.items->value, setting->value);
    }
}

/* Each name of an index that is in order is found in it. */
FUZZ(git_index)
{
    char *folder = arena_printf(input->arena, "%s/index.XXXXXX", getenv("TMPDIR") ?: "/tmp");
    bool in_order = true;

    REQUIRE(mkdtemp(folder));
    const char *path = arena_printf(input->arena, "%s/index", folder);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    REQUIRE(io_write_all(fd, input->bytes, input->left));
    struct git_index index = git_index_read(input->arena, folder, &(size_t){GIT_INDEX_BUDGET});
    REQUIRE(unlink(path) == 0 && rmdir(folder) == 0);

    REQUIRE(!index.known || !memcmp(input->bytes, "DIRC", strlen("DIRC")));
    for (size_t i = 1; i < index.names.count; i++)
        in_order &= strcmp(index.names.items[i - 1], index.names.items[i]) <= 0;
    VEC_EACH (name, &index.names)
        REQUIRE(!in_order || git_index_has(&index, *name, false));
}
