#include "policyd/scribe/scribe.h"

#include "lib/base/io.h"
#include "lib/daemon/audit/syslog.h"
#include "lib/daemon/audit/write.h"
#include "lib/wire/blob.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static struct audit_fds ask_for_files(const struct audit *audit)
{
    struct audit_fds fds;
    int *const wanted[] = {&fds.head, &fds.budget, &fds.log};
    struct message message;

    (void)audit;
    message_send_number(STDIN_FILENO, SCRIBE_OPEN, 0, -1);
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        if (!message_receive(STDIN_FILENO, &message, 0))
            exit(EXIT_FAULT);
        *wanted[i] = message.fd;
        fds.cause = (int)message_get_number(&message);
    }
    return fds;
}

static const char *optional_text(struct message *message)
{
    const char *text = message_get_text(message);

    return *text ? text : NULL;
}

static bool write_batch(struct message *message, struct arena *arena, struct error *err)
{
    enum audit_source source = message_get_number(message);
    struct audit audit = {.uid = message_get_number(message)};
    size_t secrets = message_get_number(message);
    AUTO_CLOSE int blob = message->fd;
    string_list texts;

    audit.account = optional_text(message);
    audit.session = optional_text(message);
    audit.run = optional_text(message);
    audit.login = optional_text(message);
    /* Root then counts the batch as lost. */
    if (!blob_read_list(&texts, arena, blob, SCRIBE_BLOB_LIMIT) || texts.count < secrets)
        exit(EXIT_FAULT);
    audit.secrets = (string_list){texts.items, secrets, 0};
    return audit_write_by(ask_for_files, &audit, source,
                          &(string_list){texts.items + secrets, texts.count - secrets, 0}, err);
}

void scribe_open(void)
{
    tzset();
    audit_syslog_open();
}

int scribe_serve(void)
{
    struct message message;

    /* They lead to the daemon's log. */
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    while (message_receive(STDIN_FILENO, &message, 0)) {
        struct arena arena = {0};
        struct error err;
        message_post(STDIN_FILENO, SCRIBE_DONE,
                     write_batch(&message, &arena, &err) ? "" : err.text);
        arena_free(&arena);
    }
    return EXIT_SUCCESS;
}
