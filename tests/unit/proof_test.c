/* What ends a proof, and what must not. plan_cache_test.c tries whole plans at random. */
#include "lib/fs/proof.h"
#include "tests/unit/own_mounts.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <unistd.h>

#define TREE                                                                    \
    "mkdir -p work/a/b work/c far/deep data; echo one >data/read; "             \
    "touch work/c/.env data/there; ln data/read far/twin; ln -s data current; " \
    "ln -s ../nowhere work/dangling"

static const struct {
    const char *change; /* for sh */
    bool holds;
} cases[] = {
    {"true", true},
    {"touch work/new work/a/b/new data/new; echo more >>work/new; chmod 600 work/new", true},
    {"mkdir -p work/x/y/z; touch work/x/y/z/file; mv work/x work/a; rm -r work/a", true},
    {"touch data/next; mv data/next data/there", true},
    {"touch data/absent; rm data/absent", true},
    {"ln -s ../../far work/a/link; touch far/.env", true},
    {"touch work/a/b/.env", false},
    {"mkdir -p work/x/y; touch work/x/y/.env", false},
    {"touch far/deep/.env; mv far work/a", false},
    {"rm work/c/.env", false},
    {"mv work/c work/d", false},
    {"chmod 0 work/a/b", false},
    {"mkdir nowhere; touch nowhere/x.pem", false},
    {"touch far/x.pem; ln -s ../far work/link", false},
    {"touch data/absent", false},
    {"chmod 600 data/there", false},
    {"echo two >data/read", false},
    {"echo two >far/twin", false},
    {"ln -sfn far current", false},
    {"mv data old; mkdir data", false},
    {"touch work/c/listed", false},
};

static bool shell(const char *script)
{
    return system(TEXT("cd %s && set -e && %s", unit_folder(), script)) == 0; /* NOLINT */
}

static void look(struct recorder *recorder)
{
    const char *top = unit_folder();
    struct listings listings = {0};
    struct glob_result result;
    struct error err;

    recorder_start(recorder);
    recorder_stat(recorder, TEXT("%s/current/there", top), NULL, 0);
    recorder_access(recorder, TEXT("%s/data/absent", top), F_OK);
    recorder_read(recorder, unit_arena(), TEXT("%s/data/read", top), 100, NULL);
    recorder_list(recorder, &listings, TEXT("%s/work/c", top));
    recorder_glob(recorder, &result, unit_arena(), &listings, top, "work/**/.env", &err);
    recorder_glob(recorder, &result, unit_arena(), &listings, top, "work/*/*.pem", &err);
    arena_free(&listings.arena);
}

static struct proof *prove_new_tree(struct watcher *watcher, struct recorder *recorder)
{
    if (mount("none", unit_folder(), "tmpfs", 0, "mode=755") < 0 || !shell(TREE))
        return NULL;
    for (look(recorder); recorder->unsure; look(recorder))
        usleep(10 * 1000);
    return proof_start(watcher, recorder);
}

static const char *try_cases(void)
{
    struct watcher watcher = {0};
    struct recorder recorder = {0};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct proof *proof = prove_new_tree(&watcher, &recorder);
        if (!proof_holds(proof) || !shell(cases[i].change) || proof_holds(proof) != cases[i].holds)
            return cases[i].change;
        proof_end(proof);
    }
    return NULL;
}

TEST(a_proof_ends_just_when_an_answer_changes)
{
    unit_with_own_mounts(try_cases, -1);
}

TEST(a_proof_ends_just_when_an_answer_changes_with_no_inotify)
{
    unit_with_own_mounts(try_cases, 0);
}

static const char *try_later_changes(void)
{
    struct watcher watcher = {0};
    struct recorder recorder = {0};
    struct proof *proof = prove_new_tree(&watcher, &recorder);

    if (!shell("mkdir -p work/x/y") || !proof_holds(proof) || !shell("touch work/x/y/.env") ||
        proof_holds(proof))
        return "a match in a folder that came later";

    proof = prove_new_tree(&watcher, &recorder);
    if (!proof_holds(proof) ||
        mount("none", TEXT("%s/data", unit_folder()), "tmpfs", 0, NULL) < 0 || proof_holds(proof))
        return "a mount";

    proof = prove_new_tree(&watcher, &recorder);
    proof_end(proof_start(&watcher, &recorder));
    if (!proof_holds(proof) || !shell("touch work/a/.env") || proof_holds(proof))
        return "a change after another proof of the same files has ended";

    proof_end(prove_new_tree(&watcher, &recorder));
    if (!shell("touch data/absent") || proof_holds(proof_start(&watcher, &recorder)))
        return "a change before the proof started";

    proof = prove_new_tree(&watcher, &recorder);
    if (!shell("cd work/a; seq $(cat /proc/sys/fs/inotify/max_queued_events) | head -n 20000 | "
               "xargs touch; touch .env") ||
        proof_holds(proof))
        return "a match after more events than the queue holds";
    return NULL;
}

TEST(no_change_slips_past_a_proof_by_its_timing)
{
    unit_with_own_mounts(try_later_changes, -1);
}

TEST(a_file_that_has_just_changed_may_change_again_unseen)
{
    struct recorder recorder = {0};

    recorder_start(&recorder);
    recorder_stamp(&recorder, "/usr/bin/env");
    CU_ASSERT(!recorder.unsure);
    recorder_stamp(&recorder, unit_write("file", "text"));
    CU_ASSERT(recorder.unsure);
    recorder_free(&recorder);
}

TEST(an_io_error_is_kept_and_an_absent_file_is_none)
{
    struct recorder recorder = {0};

    CU_ASSERT(!recorder_stat(&recorder, TEXT("%s/absent", unit_folder()), NULL, 0));
    CU_ASSERT(errno == ENOENT && !recorder.failure);
    errno = EIO;
    recorder_fail(&recorder, "/first");
    errno = EMFILE;
    recorder_fail(&recorder, "/second");
    CU_ASSERT_EQUAL(recorder.failure, EIO);
    CHECK_TEXT(recorder.failed_path, "/first");
    recorder_free(&recorder);
}
