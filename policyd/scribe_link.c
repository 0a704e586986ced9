#include "policyd/scribe_link.h"

#include "lib/base/io.h"
#include "lib/base/log.h"
#include "lib/daemon/audit/open.h"
#include "lib/wire/blob.h"
#include "policyd/helper.h"
#include "policyd/scribe/scribe.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* It belongs to the process, and a fork must start its own. */
static struct {
    pid_t owner;
    struct helper helper;
} scribe;

static void stop(void)
{
    helper_stop(&scribe.helper);
    scribe.owner = 0;
}

/* The lock lasts until the scribe closes its copy. */
static bool send_files(const struct audit *audit)
{
    struct audit_fds fds = audit_open(audit);
    int socket = scribe.helper.socket;
    bool sent = message_send_number(socket, SCRIBE_FILE, 0, fds.head) &&
                message_send_number(socket, SCRIBE_FILE, 0, fds.budget) &&
                message_send_number(socket, SCRIBE_FILE, (uint32_t)fds.cause, fds.log);

    audit_close(&fds);
    return sent;
}

bool scribe_prepare(void)
{
    if (scribe.owner != getpid() && helper_start(&scribe.helper, SCRIBE_NAME))
        scribe.owner = getpid();
    return scribe.owner == getpid();
}

/* Leaves SCRIBE_DONE in the message, or fails with errno. */
static bool exchange(struct message *message, const struct audit *audit)
{
    /* One that has ended since the last batch is replaced. */
    for (int tries = 2; !scribe_prepare() || !message_send(scribe.helper.socket, message, 0);) {
        if (scribe.owner == getpid())
            stop();
        if (!--tries)
            return false;
    }
    while (helper_receive(&scribe.helper, message) &&
           (message->type == SCRIBE_DONE || send_files(audit)))
        if (message->type == SCRIBE_DONE)
            return true;
    stop();
    return false;
}

static bool lose(const struct audit *audit, const string_list *batch, int cause, struct error *err)
{
    struct audit_fds fds = audit_open(audit);
    struct audit_head head = {0};
    size_t count = 0;

    VEC_EACH (field, batch)
        count += !strncmp(*field, "event=", strlen("event="));
    bool known = pread(fds.head, &head, sizeof(head), 0) >= 0;
    audit_head_lose(&head, count, cause);
    known = known && pwrite(fds.head, &head, sizeof(head), 0) > 0;
    audit_close(&fds);
    error_format(err, ERROR_FAULT, "sbxpolicyd has lost %zu records%s, as its scribe failed: %s",
                 count, known ? "" : " with no mark", strerror(cause));
    log_line("%s", err->text);
    return false;
}

bool scribe_write(const struct audit *audit, enum audit_source source, const string_list *batch,
                  struct error *err)
{
    const char *names[] = {audit->account, audit->session, audit->run, audit->login};
    struct arena arena = {0};
    string_list texts = string_list_copy(&arena, &audit->secrets);
    struct message message;

    VEC_EACH (field, batch)
        VEC_PUSH(&arena, &texts, *field);
    AUTO_CLOSE int blob = blob_make_list(&texts);
    arena_free(&arena);
    message_start(&message, SCRIBE_BATCH);
    message_put_number(&message, source);
    message_put_number(&message, audit->uid);
    message_put_number(&message, (uint32_t)audit->secrets.count);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        message_put_text(&message, names[i] ?: "");
    message.fd = blob;
    if (!exchange(&message, audit))
        return lose(audit, batch, errno, err);
    /* That is the first process, whose workers would inherit the socket. */
    if (!audit->account)
        stop();
    const char *fault = message_get_text(&message);
    return !*fault || error_set(err, "%s", fault);
}
