#include "policyd/handlers/approval.h"

#include "lib/base/io.h"
#include "lib/base/text.h"
#include "lib/daemon/enrolment.h"
#include "lib/daemon/folders.h"
#include "lib/daemon/places.h"
#include "lib/wire/blob.h"
#include "policyd/account.h"

#include <fcntl.h>
#include <glob.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Returns the user's name, if it is in one of the groups. */
static const char *find_member(const struct pending_approval *pending_approval, uid_t uid)
{
    struct policy_account account;
    struct arena arena = {0};
    struct error ignored;
    bool found = false;

    if (account_look_up(&account, &arena, uid, &ignored))
        VEC_EACH (group, &pending_approval->groups)
            found |= string_list_has(&account.groups, *group);
    const char *name = found ? arena_strdup(pending_approval->arena, account.name) : NULL;
    arena_free(&arena);
    return name;
}

static const char *check_answerer(const struct pending_approval *pending_approval, int socket,
                                  const struct ucred *peer, struct error *err)
{
    if (peer->uid == pending_approval->request.uid || enrolment_of(peer->uid) != ENROLMENT_NONE) {
        error_format(err, ERROR_REFUSED, "an enrolled account can answer no request; ask an admin");
        return NULL;
    }
    if (!worker_check_outside(socket, err))
        return NULL;
    const char *name = peer->uid == 0 ? "root" : find_member(pending_approval, peer->uid);
    if (!name)
        error_format(
            err, ERROR_REFUSED,
            "only root and the members of approverGroups may answer for an enrolled account");
    return name;
}

static const char *name_of(struct arena *arena, uid_t uid)
{
    const struct passwd *user = getpwuid(uid);

    return user ? user->pw_name : arena_printf(arena, "%u", uid);
}

static bool check_saved(struct arena *arena, const char *path, const char *text, struct error *err)
{
    policy_documents documents = {0};

    VEC_PUSH(arena, &documents, (struct policy_document){path, DOCUMENT_SBXSH, text});
    return parser_reply_check(&(bool){false}, &documents, err);
}

/* A parser of its own, so that what an account sent has no say in who approves. */
static bool check_hosts(const struct worker *worker, struct pending_approval *pending_approval,
                        struct error *err)
{
    struct approval_request *request = &pending_approval->request;
    struct question question = {.type = PARSER_HOSTS, .hosts = request->hosts};
    struct parser_reply terms;

    if (request->host)
        question = (struct question){
            .type = PARSER_CONNECTION, .hosts = {&request->host, 1, 1}, .port = request->port};
    if (!question.hosts.count)
        return true;
    if (!active_policy_ask(worker->current, &terms, pending_approval->arena, &worker->account,
                           &question, err))
        return false;
    request->secrets = terms.of[TERM_SECRETS];
    if (request->host) {
        request->host = parser_reply_text(&terms, TERM_HOST, 0) ?: "";
        approval_request_add_target(request, pending_approval->arena);
    }
    return true;
}

/* An enrolled account could steer a program that runs as itself, and the proxies hold secrets. */
static bool find_program_user(struct program_user *user, const char *name, struct error *err)
{
    const struct passwd *entry = name ? getpwnam(name) : NULL;

    if (entry)
        *user = (struct program_user){entry->pw_uid, entry->pw_gid};
    return !name ||
           (entry && enrolment_of(user->uid) == ENROLMENT_NONE && strcmp(name, PROXY_USER) != 0) ||
           error_set(err,
                     "approverUser \"%s\" is no user of its own that is not enrolled; ask an admin",
                     name);
}

static bool prepare(struct worker *worker, struct pending_approval *pending_approval,
                    struct error *err)
{
    AUTO_CLOSE int folder = -1;
    struct parser_reply terms;

    if (!active_policy_ask(worker->current, &terms, pending_approval->arena, &worker->account, NULL,
                           err))
        return false;
    pending_approval->seconds = parser_reply_number(&terms, TERM_APPROVAL_SECONDS, 0);
    pending_approval->program = parser_reply_text(&terms, TERM_APPROVER, 0);
    pending_approval->program_source = parser_reply_text(&terms, TERM_APPROVER, 1);
    pending_approval->groups = terms.of[TERM_APPROVER_GROUPS];
    pending_approval->request.uid = worker->peer.uid;
    pending_approval->request.account = worker->account.name;
    pending_approval->request.session = worker->audit.session;
    pending_approval->folder = APPROVALS_FOLDER;
    pending_approval->saved = POLICY_FOLDER "/policy.d/" APPROVED_NAME;
    pending_approval->who = "as an admin";
    pending_approval->audit = worker->audit;
    pending_approval->admit = check_answerer;
    pending_approval->check_saved = check_saved;
    pending_approval->name_of = name_of;
    return find_program_user(&pending_approval->program_user,
                             parser_reply_text(&terms, TERM_APPROVER_USER, 0), err) &&
           check_hosts(worker, pending_approval, err) &&
           folder_make(&folder, APPROVALS_FOLDER, FOLDER_PUBLIC, err);
}

bool approval_brief_approval_worker(void *worker, struct pending_approval *pending_approval,
                                    struct error *err)
{
    return prepare(worker, pending_approval, err);
}

static const char *grant_path(struct arena *arena, const struct worker *worker)
{
    return arena_printf(arena, APPROVALS_FOLDER "/hosts-%u-%s", worker->peer.uid,
                        worker->audit.session);
}

/* The worker of the command's session finds the hosts by that session's id. */
static bool grant(struct worker *worker, const string_list *hosts, struct error *err)
{
    const char *path = grant_path(&worker->arena, worker);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    bool good = fd >= 0;

    worker->grant = path;
    VEC_EACH (host, hosts)
        good = good && io_write_all(fd, *host, strlen(*host) + 1);
    return good || error_set(err, "sbxpolicyd cannot write %s: %m", path);
}

static bool read_request(struct approval_request *request, struct arena *arena,
                         struct message *message)
{
    request->kind = message_get_number(message);
    request->reason = message_get_text(message);
    for (uint32_t count = message_get_number(message); count > 0 && !message->broken; count--)
        VEC_PUSH(arena, &request->hosts, message_get_text(message));
    return message_complete(message) && request->kind > APPROVAL_CONNECTION &&
           request->kind < APPROVAL_KINDS &&
           (request->kind == APPROVAL_WRITE) == (request->diff != NULL) &&
           (request->kind == APPROVAL_HOSTS) == (request->hosts.count > 0);
}

bool approval_serve(struct worker *worker, struct message *message, const char *folder,
                    const char *text, struct error *err)
{
    struct arena *arena = &worker->arena;
    const string_list *secrets = &worker->audit.secrets;
    string_list texts = {
        0}; /* from the guard: a write's path and diff, or ""; folder; command; step; session */

    if (!folder &&
        (!blob_read_list(&texts, arena, message->fd, APPROVAL_JSON_LIMIT / 4) || texts.count != 6))
        return worker_reject(message, err);
    bool writes = !folder && *texts.items[0];
    struct pending_approval pending_approval = {
        .arena = arena,
        .asker = worker->socket,
        .request = {.step = folder ? NULL : texts.items[4],
                    .path = !writes ? NULL : text_redact(arena, texts.items[0], secrets),
                    .diff = !writes ? NULL : text_redact(arena, texts.items[1], secrets),
                    .folder = text_redact(arena, folder ?: texts.items[2], secrets),
                    .command = text_redact(arena, folder ? text : texts.items[3], secrets)}};
    const string_list *hosts = &pending_approval.request.hosts;

    if (!read_request(&pending_approval.request, arena, message) || worker->grant ||
        (!folder && hosts->count))
        return worker_reject(message, err);
    pending_approval.request.reason = text_redact(arena, pending_approval.request.reason, secrets);
    if (!folder)
        account_name_session(worker, texts.items[5]);
    if (hosts->count)
        worker->audit.session = text_draw(arena, DAEMON_SESSION_DIGITS);
    if (!prepare(worker, &pending_approval, err))
        return false;

    struct approval_verdict verdict = pending_approval_hold(&pending_approval);
    if (hosts->count && verdict.scope != APPROVAL_NONE &&
        !(grant(worker, hosts, err) &&
          message_post(worker->socket, DAEMON_SESSION, worker->audit.session)))
        verdict = (struct approval_verdict){.text = "the approved hosts could not be passed on"};
    /* A command keeps the hosts that it starts with, so it needs no end. */
    verdict.until = 0;
    return pending_approval_announce(worker->socket, &verdict) ||
           error_set(err, "sbxpolicyd cannot answer: %m");
}

void approval_revoke(struct worker *worker)
{
    if (worker->grant)
        unlink(worker->grant);
    worker->grant = NULL;
}

bool approval_pass_on(struct worker *worker, struct error *err)
{
    const char *path = arena_printf(&worker->arena, "%s-%s", grant_path(&worker->arena, worker),
                                    worker->audit.run);

    if (!worker->grant)
        return true;
    if (rename(worker->grant, path) < 0)
        return error_set(err, "sbxpolicyd cannot write %s: %m", path);
    worker->grant = path;
    return true;
}

string_list approval_hosts(struct arena *arena, const struct worker *worker)
{
    string_list hosts = {0};
    glob_t found;

    if (!worker->audit.session ||
        glob(arena_printf(arena, "%s{,-*}", grant_path(arena, worker)), GLOB_BRACE, NULL, &found))
        return hosts;
    for (char **path = found.gl_pathv; *path; path++) {
        size_t length = 0;
        const char *bytes = io_read_file(arena, AT_FDCWD, *path, MESSAGE_LIMIT, &length);
        string_list granted = string_list_split(arena, bytes, length);
        VEC_EACH (host, &granted)
            VEC_PUSH(arena, &hosts, *host);
    }
    globfree(&found);
    return hosts;
}
