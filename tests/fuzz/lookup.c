/* The guard's walk along a path, against the kernel's. Both only look. */
#include "tests/fuzz/fuzz.h"

#include "lib/base/io.h"
#include "shell/guard/lookup.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    FOLDER_FD = 300, /* out of the way of the numbers that a walk uses */
    FILE_FD = 301,
};

/* Paths are spelt with a byte for each of these, so that most of them lead somewhere. */
static const char *const words[] = {
    "/", "/",    "a/",   "a",    "f",   "l",      "m",           "l/",       "m/",  "..",  "../",
    ".", "./",   "new",  "300",  "301", "302",    "/proc/self/", "/dev/fd/", "fd/", "cwd", "root",
    "0", "proc", "self", "task", "exe", "mounts", "thread-self", "-",        " ",   "+",
};

static const char *const links[] = {"l", "m", "a/l", "a/m"};

static const char *take_path(struct input *input)
{
    char *path = arena_alloc(input->arena, PATH_MAX);
    char *end = path;
    size_t length;
    const char *bytes = input_until(input, ';', &length);

    for (size_t i = 0; i < length && end - path < PATH_MAX - 16; i++)
        end = stpcpy(end, words[(uint8_t)bytes[i] % COUNT_OF(words)]);
    return path;
}

/* It goes with the fuzzer's temporary folder. */
static void make_tree(struct trap_context *context)
{
    struct arena arena = {0};
    char *top = arena_printf(&arena, "%s/lookup.XXXXXX", getenv("TMPDIR") ?: "/tmp");

    REQUIRE(mkdtemp(top));
    AUTO_CLOSE int folder = open(top, O_PATH | O_CLOEXEC);
    REQUIRE(mkdirat(folder, "a", 0700) == 0 && mkdirat(folder, "a/a", 0700) == 0);
    AUTO_CLOSE int file = openat(folder, "f", O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
    REQUIRE(dup2(folder, FOLDER_FD) >= 0 && dup2(file, FILE_FD) >= 0);
    REQUIRE(process_table_open(&context->processes, open("/proc", O_PATH | O_CLOEXEC)));
    /* This process is the caller too, whose folder in /proc must not be shunned as the guard's. */
    context->processes.is_in_view = false;
    arena_free(&arena);
}

static const char *path_of(struct arena *arena, int fd)
{
    char *path = arena_alloc(arena, PATH_MAX);

    REQUIRE(readlink(arena_printf(arena, "/proc/self/fd/%d", fd), path, PATH_MAX - 1) > 0);
    return path;
}

/* The same file or the same error, and the path that is judged is that file's. */
FUZZ(lookup)
{
    static struct trap_context context;
    static struct trap trap = {.context = &context};
    uint8_t choices = input_byte(input);
    struct open_how how = {.flags = O_PATH | O_CLOEXEC | (choices & 1 ? O_NOFOLLOW : 0),
                           .resolve = choices & 2 ? input_byte(input) % RESOLVE_CACHED : 0};
    struct lookup lookup = {
        input->arena, FOLDER_FD,  take_path(input), choices & 1 ? LOOKUP_LINK : LOOKUP_FOLLOW,
        false,        how.resolve};
    AUTO_CLOSE int home = open(".", O_PATH | O_CLOEXEC);
    struct place place;
    const char *path;

    if (!context.processes.descriptor_limit)
        make_tree(&context);
    for (size_t i = 0; i < COUNT_OF(links); i++) {
        const char *text = take_path(input);
        unlinkat(FOLDER_FD, links[i], 0);
        REQUIRE(!*text || symlinkat(text, FOLDER_FD, links[i]) == 0);
    }
    trap.request.pid = (uint32_t)gettid();
    REQUIRE(trap_find_caller(&trap) == 0);

    AUTO_CLOSE int theirs = (int)syscall(SYS_openat2, FOLDER_FD, lookup.path, &how, sizeof(how));
    int expected = theirs < 0 ? -errno : 0;
    /* Bad flags are the kernel's to find, and a rename anywhere on the host can cause EAGAIN. */
    if (expected == -EINVAL || expected == -EAGAIN)
        return;
    int result = lookup_place(&trap, &lookup, &place);
    if (result != expected)
        fprintf(stderr, "%s gives %d, and to the kernel %d\n", lookup.path, result, expected);
    REQUIRE(result == expected);
    if (!result) {
        REQUIRE_SAME(path_of(input->arena, place.file), path_of(input->arena, theirs));
        REQUIRE(place_path(&trap, &place, input->arena, &path) == 0);
        REQUIRE(!path || !strcmp(path, path_of(input->arena, theirs)));
    }
    place_close(&place);
    REQUIRE(fchdir(home) == 0);
}
