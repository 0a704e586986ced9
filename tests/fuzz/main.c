/* libFuzzer's way in. FUZZ_TARGET names the target; without it, their names are printed. */
#include "tests/fuzz/fuzz.h"

#include "lib/base/io.h"

#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static struct fuzz_target *targets;

void fuzz_register(struct fuzz_target *target)
{
    target->next = targets;
    targets = target;
}

void fuzz_fail(const char *property, const char *file, int line)
{
    fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, property);
    abort();
}

uint8_t input_byte(struct input *input)
{
    if (!input->left)
        return 0;
    input->left--;
    return (uint8_t)*input->bytes++;
}

char *input_until(struct input *input, char separator, size_t *length)
{
    const char *end = memchr(input->bytes, separator, input->left);

    *length = end ? (size_t)(end - input->bytes) : input->left;
    char *copy = arena_strndup(input->arena, input->bytes, *length);
    input->bytes += *length;
    input->left -= *length;
    input_byte(input);
    return copy;
}

char *input_text(struct input *input)
{
    size_t length;

    return input_until(input, '\0', &length);
}

const char *input_damage(struct input *input, const char *text)
{
    char *copy = arena_alloc(input->arena, strlen(text) + input->left + 1);

    stpcpy(copy, text);
    while (input->left >= 4) {
        size_t length = strlen(copy);
        size_t high = input_byte(input);
        size_t at = (high << 8 | input_byte(input)) % (length + 1);
        size_t removed = input_byte(input) % 3;
        if (removed > length - at)
            removed = length - at;
        memmove(copy + at + 1, copy + at + removed, length - at - removed + 1);
        copy[at] = (char)input_byte(input);
    }
    return arena_strdup(input->arena, copy);
}

const char *input_folder(struct input *input)
{
    input->folder = arena_printf(input->arena, "%s/fuzz.XXXXXX", getenv("TMPDIR") ?: "/tmp");
    REQUIRE(mkdtemp(input->folder));
    return input->folder;
}

void fuzz_write_file(int folder, const char *path, const void *bytes, size_t length)
{
    AUTO_CLOSE int fd = openat(folder, path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

    REQUIRE(io_write_all(fd, bytes, length) && fd >= 0);
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk)
{
    (void)info, (void)kind, (void)walk;
    return remove(path);
}

/* libconfig loses a string that it has read when a syntax error follows. */
const char *__lsan_default_suppressions(void)
{
    return "leak:libconfig.so\n";
}

// NOLINTNEXTLINE(readability-non-const-parameter): libFuzzer gives the type.
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    const char *name = getenv("FUZZ_TARGET");

    (void)argc;
    (void)argv;
    for (; targets && (!name || strcmp(targets->name, name) != 0); targets = targets->next)
        if (!name)
            puts(targets->name);
    if (!targets)
        exit(name ? EXIT_FAILURE : EXIT_SUCCESS);
    signal(SIGPIPE, SIG_IGN);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    struct arena arena = {0};
    struct input input = {.bytes = (const char *)bytes, .left = length, .arena = &arena};

    targets->run(&input);
    REQUIRE(!input.folder || nftw(input.folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS) == 0);
    arena_free(&arena);
    return 0;
}
