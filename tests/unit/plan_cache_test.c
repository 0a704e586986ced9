/*
 * Changes files, policy, mounts and callers at random. Whenever the proof says that the kept plan
 * holds, a fresh one must be the same. SBXSH_SEED and SBXSH_ROUNDS choose other and longer runs.
 */
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/variables.h"
#include "lib/fs/proof.h"
#include "lib/plan/call.h"
#include "lib/plan/planner.h"
#include "lib/policy/encoding.h"
#include "lib/policy/load.h"
#include "tests/unit/own_mounts.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

#define PICK(array) ((array)[draw(COUNT_OF(array))])

/* All paths are below the test's folder, for which "@" stands in texts. */
static const char *const folders[] = {
    "home/work/a",      "home/work/a/b",      "home/work/c",         "home/work/c/d",
    "home/work/out",    "home/work/.claude",  "home/work/keys",      "home/work/.git/hooks",
    "home/.ssh",        "home/.aws",          "home/.kube",          "home/.claude",
    "home/.bashrc.d",   "home/.config/gh",    "home/other",          "home/other/e",
    "etc/sbxsh",        "etc/sbxsh/policy.d", "home/.claude/skills", "home/work/.vscode",
    "home/work/a/.git", "home/.config/sbxsh",
};

static const char *const names[] = {".env", "x.pem", "notes", "main.c", "config", "main.o"};

static const char *const scripts[] = {"",
                                      "alias l=ls\n",
                                      "export MY_API_TOKEN=abcdefgh12345678\n",
                                      "export MY_API_TOKEN=12345678abcdefgh\n",
                                      ". ~/other/notes\n",
                                      ". $EXTRA/config\n",
                                      "export KUBECONFIG=~/other/config\n"};

static const char *const own_policies[] = {
    "sandbox = { filesystem = { denyRead = [ '**/.env' ]; }; };",
    "sandbox = { filesystem = { denyRead = [ '**/.env', '*/*.pem', 'keys/*' ]; }; };",
    "sandbox = { filesystem = { denyRead = [ '~/other/**/n?tes' ]; denyWrite = [ 'a/b' ]; }; };",
    "sandbox = { filesystem = { allowWrite = ['~/other/e']; denyRead = ['**/c/**/*.pem']; }; };",
    "sandbox = { filesystem = { allowRead = [ '~/.aws/c*' ]; denyRead = [ 'a/config' ]; }; };",
    "sandbox = { credentials = { files = ( { path = '~/other/config'; mode = 'mask'; } ); }; };",
    "sandbox = { credentials = { envVars = ( { name = 'MY_API_TOKEN'; mode = 'mask'; } ); }; };",
    "sandbox = { allowDevToolAccess = true; network = { allowedDomains = [ 'localhost:80' ]; }; };",
};

static const char *const harness_policies[] = {
    "{}", "{'permissions': {'deny': ['Read(./c/**/notes)']}}",
    "{'env': {'DB_PASSWORD': 'abcdefgh12345678'}}",
    "{'sandbox': {'filesystem': {'denyRead': ['**/main.c']}}}"};

static const char *const git_files[] = {
    "", "[core]\nhooksPath = out\n", "[include]\npath = @/home/other/config\n",
    "[remote 'o']\nurl = https://me:abcdefgh12345678@@example.test/r\n"};

#define TEXTS(array) array, COUNT_OF(array)
static const struct {
    const char *path;
    const char *const *texts;
    size_t count;
} files[] = {
    {"home/.config/sbxsh/policy.conf", TEXTS(own_policies)},
    {"etc/sbxsh/policy.conf", TEXTS(own_policies)},
    {"etc/sbxsh/policy.d/more.conf", TEXTS(own_policies)},
    {"home/work/.claude/settings.json", TEXTS(harness_policies)},
    {"home/.claude/settings.json", TEXTS(harness_policies)},
    {"home/.bashrc", TEXTS(scripts)},
    {"home/.profile", TEXTS(scripts)},
    {"home/.bashrc.d/notes", TEXTS(scripts)},
    {"home/other/notes", TEXTS(scripts)},
    {"home/work/a/.git/config", TEXTS(git_files)},
    {"home/.gitconfig", TEXTS(git_files)},
    {"home/work/.git/config", TEXTS(git_files)},
};

static const char *const variables[] = {
    "SSH_CONNECTION=1",
    "SSH_CONNECTION=2",
    "SSH_CONNECTION",
    "OLDPWD=/a",
    "OLDPWD",
    "SSH_AUTH_SOCK=/a",
    "SSH_AUTH_SOCK",
    "TMPDIR=/tmp",
    "TMPDIR=/a",
    "TMPDIR",
    "EXTRA=@/home/other",
    "EXTRA",
    "KUBECONFIG=@/home/work/c/config",
    "KUBECONFIG",
    "MY_API_TOKEN=abcdefgh12345678",
    "MY_API_TOKEN",
    "NAME=abcdefgh12345678",
    "NAME",
    "HTTP_PROXY=http://a.test",
    "HTTP_PROXY",
    "GOCACHE=off",
    "GOCACHE",
    "XDG_CONFIG_HOME=@/home/other",
    "XDG_CONFIG_HOME",
};

/* A policy and its plan, as a session would keep them. */
struct kept {
    struct arena arena;
    struct recorder recorder;
    struct policy policy;
    struct plan plan;
    struct proof *proof;
    bool made;
};

static unsigned short state[3];
static struct caller caller;
static const char *first_seed;

static size_t draw(size_t limit)
{
    return (size_t)nrand48(state) % limit;
}

static const char *whole(const char *name)
{
    return TEXT("%s/%s", unit_folder(), name);
}

static const char *fill_in(const char *text)
{
    const char *at = strchr(text = unit_requote(text), '@');

    if (!at)
        return text;
    return TEXT("%.*s%s%s", (int)(at - text), text, at[1] == '@' ? "" : unit_folder(), at + 1);
}

static const char *any_file(void)
{
    const char *folder = draw(4) ? PICK(folders) : "home/work";

    return whole(TEXT("%s/%s", folder, PICK(names)));
}

static const char *any_path(void)
{
    size_t kind = draw(5);

    return kind < 2 ? any_file() : whole(kind < 4 ? PICK(folders) : PICK(files).path);
}

/* Most changes are tried blindly, and many fail. */
static void save(const char *path, const char *text)
{
    const char *draft = draw(2) ? whole("draft") : path;
    AUTO_CLOSE int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

    if (fd >= 0 && io_write_all(fd, text, strlen(text)) && draft != path)
        rename(draft, path);
}

static const char *change_files(void)
{
    const char *one = any_path();
    const char *other = any_path();
    size_t file = draw(COUNT_OF(files));

    switch (draw(18)) {
    case 0:
    case 1:
    case 16:
    case 17:
        save(whole(files[file].path), fill_in(files[file].texts[draw(files[file].count)]));
        return TEXT("save %s", files[file].path);
    case 2:
    case 3:
        return TEXT("remove %s: %d", one, remove(one));
    case 4:
        return TEXT("rename %s %s: %d", one, other, rename(one, other));
    case 5:
        return TEXT("symlink %s %s: %d", one, other, symlink(one, other));
    case 6:
        return TEXT("link %s %s: %d", one, other, link(one, other));
    case 7:
        return TEXT("chmod %s: %d", one, chmod(one, draw(3) ? 0755 : draw(2) ? 0300 : 0));
    case 8:
        one = whole(PICK(folders));
        return TEXT("mount or unmount %s: %d", one,
                    umount2(one, MNT_DETACH) == 0 ||
                        (draw(2) ? mount("none", one, "tmpfs", 0, "mode=755")
                                 : mount(whole(PICK(folders)), one, NULL, MS_BIND, NULL)));
    case 9:
    case 10:
    case 11:
        one = whole(PICK(folders));
        return TEXT("mkdir %s: %d", one, mkdir(one, 0755));
    default:
        save(one = any_file(), fill_in(PICK(scripts)));
        return TEXT("save %s", one);
    }
}

static const char *change_caller(void)
{
    const char *entry = fill_in(PICK(variables));
    string_list environment = {0};

    VEC_EACH (each, &caller.environment)
        VEC_PUSH(unit_arena(), &environment, *each);
    variables_unset(&environment, variables_name(unit_arena(), entry));
    if (strchr(entry, '='))
        VEC_PUSH(unit_arena(), &environment, entry);
    caller.environment = environment;
    caller.command = draw(2) ? "git push" : "npm test";
    if (!draw(8))
        caller.folder = whole(draw(2) ? "home/work" : "home/work/stay");
    return entry;
}

/* Called when the start-up files have been searched, and the plan is not yet finished. */
static void (*midway)(void);

static void make(struct kept *kept, bool records)
{
    struct policy_sources sources = {.managed_folder = whole("etc/sbxsh"),
                                     .folder = caller.folder,
                                     .workspace = caller.workspace,
                                     .environment = caller.environment};
    struct caller planned = caller;
    struct error err;

    arena_free(&kept->arena);
    if (records) {
        recorder_start(&kept->recorder);
        sources.recorder = planned.recorder = &kept->recorder;
    }
    kept->made = policy_load(&kept->policy, &kept->arena, &sources, &err);
    if (!kept->made)
        return;
    struct planner *planner =
        planner_start(&kept->plan, &kept->arena, &kept->policy, &planned, NULL, &err);
    for (struct plan_question *question; (question = planner_question(planner));)
        question->answer = "";
    if (midway)
        midway();
    mask_values masked = {0};
    const mask_values *real = planner_secrets(planner);
    for (size_t i = 0; real && i < real->count; i++) {
        struct mask_value value = real->items[i];
        value.bytes = arena_printf(&kept->arena, "fake %jx", (uintmax_t)path_hash(value.bytes));
        VEC_PUSH(&kept->arena, &masked, value);
    }
    kept->made = planner_finish(planner, &masked);
}

static int by_text(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static void add_lines(string_list *lines, struct arena *arena, const char *kind,
                      const string_list *texts)
{
    VEC_EACH (text, texts)
        VEC_PUSH(arena, lines, arena_printf(arena, "%s %s", kind, *text));
}

/* One step's text is the sandbox's copy of its policy and rules. */
static string_list describe(struct arena *arena, const struct kept *kept)
{
    const struct plan *plan = &kept->plan;
    string_list lines = {0};

    if (!kept->made) {
        VEC_PUSH(arena, &lines, "no plan");
        return lines;
    }
    struct call_plan call = plan_call(arena, plan, &caller);
    qsort(call.environment.items, call.environment.count, sizeof(char *), by_text);
    add_lines(&lines, arena, "variable", &call.environment);
    add_lines(&lines, arena, "secret", &plan->secrets);
    add_lines(&lines, arena, "writable", &plan->writable);
    add_lines(&lines, arena, "withheld", &plan->withheld);
    add_lines(&lines, arena, "notice", &plan->notices);
    VEC_EACH (hint, &call.hints)
        VEC_PUSH(arena, &lines, hint->text);
    VEC_EACH (step, &plan->steps)
        VEC_PUSH(arena, &lines,
                 arena_printf(arena, "step %s %d %d %s", step->path, step->kind, step->closed,
                              step->reason));
    VEC_EACH (step, &plan->steps)
        VEC_PUSH(arena, &lines, arena_printf(arena, "text %s %s", step->path, step->text ?: ""));
    VEC_PUSH(arena, &lines, policy_encode(arena, &kept->policy, POLICY_WITH_PASSWORDS));
    VEC_PUSH(arena, &lines, call.folder);
    return lines;
}

static const char *first_difference(const struct kept *kept)
{
    struct kept fresh = {0};
    const char *difference = NULL;

    make(&fresh, false);
    string_list old = describe(&fresh.arena, kept);
    string_list new = describe(&fresh.arena, &fresh);
    for (size_t i = 0; !difference && i < old.count && i < new.count; i++)
        if (strcmp(old.items[i], new.items[i]) != 0)
            difference = TEXT("kept <%.900s>, fresh <%.900s>", old.items[i], new.items[i]);
    arena_free(&fresh.arena);
    return difference;
}

/* Returns the change that fell between the plan and its proof, if any. */
static const char *renew(struct kept *kept, struct watcher *watcher)
{
    struct proof *old = kept->proof;

    make(kept, true);
    if (kept->recorder.unsure && draw(4)) {
        usleep(25 * 1000);
        make(kept, true);
    }
    const char *change = draw(4) ? "" : change_files();
    kept->proof = proof_start(watcher, &kept->recorder);
    proof_end(old);
    return change;
}

static void start_caller(void)
{
    caller = (struct caller){.uid = geteuid(),
                             .gid = getegid(),
                             .folder = whole("home/work"),
                             .workspace = whole("home/work"),
                             .self = "/usr/bin/env",
                             .programs = "/usr/libexec"};
    VEC_PUSH(unit_arena(), &caller.environment, TEXT("HOME=%s", whole("home")));
}

static void prepare(void)
{
    unit_write("home/work/stay/notes", "");
    unit_write("home/work/.git/HEAD", "ref: refs/heads/main\n");
    unit_write("home/work/.git/objects/notes", "");
    unit_write("home/work/.git/refs/notes", "");
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (draw(4) || strstr(folders[i], "sbxsh"))
            remove(unit_write(TEXT("%s/notes", folders[i]), ""));
    for (size_t i = 0; i < COUNT_OF(files); i++)
        if (!i || !draw(3))
            save(whole(files[i].path), fill_in(files[i].texts[draw(files[i].count)]));
    start_caller();
}

/* Each round has a fresh tree, since one that has been changed for long is mostly broken. */
static const char *play_round(struct watcher *watcher, unsigned seed, size_t *hits)
{
    struct kept kept = {0};
    const char *fault = NULL;
    const char *changes = "";

    memcpy(state, (unsigned short[]){1, (unsigned short)seed, (unsigned short)(seed >> 16)},
           sizeof(state));
    if (mount("none", unit_folder(), "tmpfs", 0, "mode=755") < 0)
        return TEXT("cannot mount: %m");
    prepare();
    for (int turn = 0; turn < 40 && !fault; turn++) {
        if (!kept.made || !plan_fits(&kept.plan, &caller) || !proof_holds(kept.proof)) {
            changes = renew(&kept, watcher);
        } else if ((fault = first_difference(&kept))) {
            fault = TEXT("SBXSH_SEED=%u, turn %d, after %s: %s", seed, turn, changes, fault);
        } else {
            ++*hits;
        }
        changes = TEXT("%s; %s", changes, draw(5) ? change_files() : change_caller());
    }
    proof_end(kept.proof);
    recorder_free(&kept.recorder);
    arena_free(&kept.arena);
    umount2(unit_folder(), MNT_DETACH);
    return fault;
}

static const char *play(void)
{
    unsigned seed = (unsigned)strtoul(getenv("SBXSH_SEED") ?: first_seed, NULL, 10);
    unsigned rounds = (unsigned)strtoul(getenv("SBXSH_ROUNDS") ?: "10", NULL, 10);
    const char *fault = NULL;
    struct watcher watcher = {0};
    size_t hits = 0;

    for (unsigned i = 0; i < rounds && !fault; i++)
        fault = play_round(&watcher, seed + i, &hits);
    return fault ?: hits < rounds * 4 ? TEXT("the kept plan held only %zu times", hits) : NULL;
}

TEST(a_kept_plan_that_is_proved_equals_a_fresh_one)
{
    first_seed = "1";
    unit_with_own_mounts(play, -1);
}

TEST(a_kept_plan_that_is_proved_equals_a_fresh_one_when_inotify_runs_out)
{
    first_seed = "1001";
    unit_with_own_mounts(play, 20);
}

TEST(a_kept_plan_that_is_proved_equals_a_fresh_one_with_no_inotify)
{
    first_seed = "2001";
    unit_with_own_mounts(play, 0);
}

/* A start-up file below the home, and what a tool renames away while it saves that file. */
static const struct saving {
    const char *file;
    const char *moved;
} savings[] =
    {
        {".zshenv", ".zshenv"},
        {"dotfiles/zshrc", "dotfiles/zshrc"}, /* read through a link */
        {"shell/keys.sh", "shell"},
        {"parts/keys.sh", "parts/keys.sh"}, /* found by a pattern */
},
  *saving;

static void finish_saving(void)
{
    CU_ASSERT(rename(whole("away"), whole(TEXT("home/%s", saving->moved))) == 0);
}

static const char *private_copy(const char *name)
{
    const char *path = whole(TEXT("home/" PLAN_PRIVATE_HOME "/files/%s", name));

    return io_read_file(unit_arena(), AT_FDCWD, path, 1 << 20, NULL) ?: "";
}

TEST(a_start_up_file_that_was_away_during_the_search_is_not_copied_into_the_private_home)
{
    struct kept kept = {0};

    unit_write("home/work/notes", "");
    unit_write("home/notes", "plain");
    unit_write("home/.profile", ". ~/shell/keys.sh\nfor f in ~/parts/*.sh; do . $f; done\n");
    unit_write("home/.config/sbxsh/policy.conf",
               "sandbox = { filesystem = { privateHome = true; }; };");
    CU_ASSERT(symlink("dotfiles/zshrc", whole("home/.zshrc")) == 0);
    start_caller();
    for (saving = savings; saving < savings + COUNT_OF(savings); saving++) {
        unit_write(TEXT("home/%s", saving->file), "A=kept\nexport MY_TOKEN=SECRET0123456789\n");
        CU_ASSERT(rename(whole(TEXT("home/%s", saving->moved)), whole("away")) == 0);
        midway = finish_saving;
        make(&kept, true);
        midway = NULL;
        CHECK_TEXT(private_copy("notes"), "plain");
        CHECK_TEXT(strstr(private_copy(saving->file), "SECRET") ? saving->file : "", "");
        make(&kept, true);
        CU_ASSERT(strstr(private_copy(saving->file), "A=kept") &&
                  !strstr(private_copy(saving->file), "SECRET"));
    }
    recorder_free(&kept.recorder);
    arena_free(&kept.arena);
}
