#include "ctl/history/ask.h"

#include "ctl/admin.h"
#include "ctl/since.h"
#include "lib/base/io.h"
#include "lib/base/log.h"
#include "lib/base/path.h"
#include "lib/fs/resolve.h"
#include "lib/history/answer.h"
#include "lib/policy/flags.h"
#include "lib/wire/blob.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pwd.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/xattr.h>
#include <unistd.h>

enum {
    SHORTEST_ID = 4
};

static bool take_option(struct asking *asking, char ***words, const char *flag)
{
    struct context *context = &asking->context;
    const char *option = **words;
    struct timespec since;
    const char *value;

    if (!strcmp(option, flag)) {
        ++*words;
        return asking->flag = true;
    }
    if (asking->request.verb != HISTORY_LIST && (value = policy_take_value(words, "--since"))) {
        if (!since_parse(&since, asking->arena, value))
            return false;
        asking->request.since =
            MIN(MAX(since.tv_sec, 1), INT64_MAX / NANOSECONDS - 1) * NANOSECONDS + since.tv_nsec;
        return true;
    }
    if ((value = policy_take_value(words, "--user")))
        context->user = value;
    else if ((value = policy_take_value(words, "--workspace")))
        context->sources.workspace = value;
    if (!value || !value[0])
        log_line(value ? "%s needs a value" : "there is no option %s", option);
    return value && value[0];
}

bool asking_parse(struct asking *asking, char **words, const char *flag)
{
    while (*words && strcmp(*words, "--") != 0) {
        if (**words != '-')
            VEC_PUSH(asking->arena, &asking->words, *words++);
        else if (!take_option(asking, &words, flag))
            return false;
    }
    asking->first_path = asking->words.count;
    while (*words && *++words)
        VEC_PUSH(asking->arena, &asking->words, *words);
    return asking->request.verb != HISTORY_LIST || !asking->words.count;
}

/* By the text alone, since the file may be gone. */
static const char *normalize(struct arena *arena, const char *path)
{
    const char *plain = "/";

    for (const char *name; (name = resolve_next_name(arena, &path));)
        plain = !strcmp(name, "..") ? path_parent(arena, plain) : path_join(arena, plain, name);
    return plain;
}

static bool take_path(struct asking *asking, const struct workspace *workspace, const char *word,
                      struct error *err)
{
    struct arena *arena = asking->arena;
    const char *here = asking->context.here;
    const char *real = normalize(
        arena, path_join(arena, here && path_within(here, workspace->path) ? here : workspace->path,
                         word));
    const char *folder = resolve_folder(arena, path_parent(arena, real));
    const char *path =
        workspace_path_of(workspace, real)
            ?: workspace_path_of(workspace,
                                 folder ? path_join(arena, folder, path_name(real)) : NULL);

    if (!path || !word[0])
        return error_set(err, "\"%s\" is not in the workspace, %s", word, workspace->path);
    VEC_PUSH(arena, &asking->request.paths, path);
    return true;
}

/* A first word of hexadecimal digits is an id. A path that looks like one goes after "--". */
static bool take_words(struct asking *asking, const char *path, struct error *err)
{
    const char *first = asking->first_path ? asking->words.items[0] : "";
    bool has_id = (strlen(first) >= SHORTEST_ID && !first[strspn(first, "0123456789abcdef")]) ||
                  !strcmp(first, NO_STEP);

    if (has_id && asking->request.since)
        return error_set(err, "give an id or --since, not both");
    asking->request.step = has_id ? first : NULL;
    for (size_t i = has_id; i < asking->words.count; i++)
        if (!take_path(asking, &(struct workspace){.path = path}, asking->words.items[i], err))
            return false;
    return true;
}

static bool ask_guard(struct asking *asking, struct history_sink sink, struct error *err)
{
    const char *workspace = asking->context.plan.workspace;
    struct codec codec = {.arena = asking->arena};

    if (!workspace)
        return error_set(err, "this sandbox has no workspace, and so no history");
    asking->context.here = getcwd(arena_alloc(asking->arena, PATH_MAX), PATH_MAX);
    if (!take_words(asking, workspace, err))
        return false;
    history_request_transfer(&codec, &asking->request);
    const char *text = codec_finish(&codec);
    AUTO_CLOSE int blob = setxattr(PLAN_MARKER, "history", text, strlen(text), HISTORY_CALL);
    if (blob < 0 && errno == EINVAL)
        return error_set(err, "no history is kept, as this kernel cannot run the guard");
    codec = (struct codec){.arena = asking->arena};
    codec.in = blob < 0 ? NULL : blob_read(asking->arena, blob, HISTORY_ANSWER_LIMIT, NULL);
    if (!codec.in)
        return error_set(err, "cannot ask the guard: %m");
    while (*codec.in) {
        struct history_item item = {0};
        history_item_transfer(&codec, &item);
        if (codec.broken)
            return error_set(err, "cannot read the guard's answer; run sbxctl outside");
        sink.take(sink.owner, &item);
    }
    return true;
}

static int open_all(const struct plan *plan)
{
    return plan->history.folder ? path_open(AT_FDCWD, plan->history.folder, O_PATH | O_DIRECTORY)
                                : -1;
}

/* The nearest at or above the current folder. For another account, else its only one. */
static bool choose_workspace(struct asking *asking, const char **chosen, struct error *err)
{
    const struct context *context = &asking->context;
    AUTO_CLOSE int all = open_all(&context->plan);
    string_list workspaces = store_list_workspaces(asking->arena, all);
    const char *planned = context->plan.workspace;

    *chosen = NULL;
    VEC_EACH (workspace, &workspaces)
        if (!context->sources.workspace && context->here &&
            path_within(context->here, *workspace) &&
            (!*chosen || path_within(*workspace, *chosen)))
            *chosen = *workspace;
    if (*chosen || context->sources.workspace || !context->user || !workspaces.count)
        *chosen = *chosen ?: planned;
    else if (workspaces.count == 1)
        *chosen = workspaces.items[0];
    else
        return error_set(err,
                         "%s has several workspaces, such as %s and %s; choose with --workspace",
                         context->user, workspaces.items[0], workspaces.items[1]);
    return true;
}

/* An undo goes by the rules that a command would have in that workspace. */
static bool plan_for(struct asking *asking, const char *workspace, struct error *err)
{
    struct context *context = &asking->context;
    struct context there = {.user = context->user, .sources.workspace = workspace};

    if (context->plan.workspace && !strcmp(context->plan.workspace, workspace) && context->here &&
        path_within(context->here, workspace))
        return true;
    if (chdir(workspace) < 0)
        return error_set(err, "cannot enter the workspace %s: %m", workspace);
    /* Root has become the account by now, and could not read managed policy again. */
    there.policy = context->policy;
    there.sources = context->sources;
    there.sources.workspace = workspace;
    there.sources.folder = there.here = workspace;
    if (!context_plan(&there, asking->arena, err))
        return false;
    context->plan = there.plan;
    return true;
}

static bool answer_here(struct asking *asking, struct history_sink sink, struct error *err)
{
    struct context *context = &asking->context;
    struct store store = {0};
    const char *path;

    if (!context_plan(context, asking->arena, err))
        return false;
    if (!context->plan.steps.count)
        return error_set(err, "no history is kept, as policy turns the sandbox off");
    if (!choose_workspace(asking, &path, err))
        return false;
    AUTO_CLOSE int all = open_all(&context->plan);
    store_expire_all(all);
    errno = ENOENT;
    if (!path || all < 0 || !store_open(&store, all, path, false, err)) {
        if (errno != ENOENT)
            return false;
        return asking->request.verb == HISTORY_LIST ||
               error_set(err, "there is no history for %s", path ?: "this folder");
    }
    AUTO_CLOSE int root = path_open(AT_FDCWD, path, O_PATH | O_DIRECTORY);
    AUTO_CLOSE int descriptors = open("/proc/self/fd", O_PATH | O_DIRECTORY | O_CLOEXEC);
    const struct workspace workspace = {path, root, root, descriptors};
    struct ledger ledger = store_read_ledger(&store);
    store.limit = ledger.limit;
    store.keep = ledger.keep;
    bool good = (root >= 0 || error_set(err, "cannot open the workspace %s: %m", path)) &&
                take_words(asking, path, err) &&
                (asking->request.verb != HISTORY_UNDO || plan_for(asking, path, err));
    signal(SIGIO, SIG_IGN);
    if (good)
        history_answer(&(struct history){&store, &workspace, &context->plan, false, sink},
                       &asking->request);
    store_close(&store);
    return good;
}

static bool check_user(struct context *context, struct error *err)
{
    const struct passwd *user = context->user ? getpwnam(context->user) : NULL;

    if (context->user && !user)
        return error_set(err, "there is no account named \"%s\"", context->user);
    if (user && user->pw_uid == geteuid())
        context->user = NULL;
    return !context->user || geteuid() == 0 || error_set(err, "only root can use --user");
}

struct relay {
    struct asking *asking;
    struct history_sink sink;
};

static void take(void *owner, const struct history_item *item)
{
    const struct relay *relay = owner;
    struct asking *asking = relay->asking;

    relay->sink.take(relay->sink.owner, item);
    if (item->kind == ITEM_LEFT)
        log_line(asking->request.verb == HISTORY_UNDO ? "left %s alone: %s" : "%s: %s", item->name,
                 item->text);
    else if (item->kind == ITEM_WARNING || item->kind == ITEM_ERROR)
        log_line("%s", item->text);
    asking->is_short |= item->kind == ITEM_LEFT || item->kind == ITEM_WARNING;
    asking->has_failed |= item->kind == ITEM_ERROR;
}

int asking_run(struct asking *asking, struct history_sink sink)
{
    struct context *context = &asking->context;
    struct relay relay = {asking, sink};
    const struct history_sink ours = {take, &relay};
    struct error err;
    bool is_allowed = check_user(context, &err);

    /* Only root can write the log, and it is about to become the account. */
    if (is_allowed && context->user && asking->request.verb == HISTORY_UNDO)
        admin_record(asking->arena, "undo", asking->words.count ? asking->words.items[0] : NULL,
                     context->user);
    if (!is_allowed || !context_read_policy(context, asking->arena, &err) ||
        !(context->inside ? ask_guard(asking, ours, &err) : answer_here(asking, ours, &err)))
        take(&relay, &(struct history_item){ITEM_ERROR, .text = err.text});
    return asking->has_failed || (asking->is_short && asking->request.verb == HISTORY_UNDO)
               ? EXIT_FAILURE
               : EXIT_SUCCESS;
}
