/* The file holds three texts for each document, each with its NUL: name, kind and text. */
#include "policyd/last_good.h"

#include "lib/base/io.h"
#include "lib/base/log.h"
#include "lib/daemon/folders.h"
#include "lib/daemon/places.h"
#include "lib/wire/daemon.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define DRAFT LAST_GOOD_FILE ".new"

void last_good_save(const policy_documents *documents)
{
    AUTO_CLOSE int folder = -1;
    struct error ignored; /* the open below then fails, or the folder is doctor's to report */

    folder_make(&folder, STATE_FOLDER, FOLDER_PUBLIC, &ignored);
    AUTO_CLOSE int fd = open(DRAFT, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
    bool whole = fd >= 0;
    VEC_EACH (each, documents)
        whole =
            whole && dprintf(fd, "%s%c%d%c%s%c", each->name, 0, each->kind, 0, each->text, 0) > 0;
    if (whole && fsync(fd) == 0 && rename(DRAFT, LAST_GOOD_FILE) == 0)
        return;
    log_line("the policy will not outlast a bad edit and a restart: cannot write " DRAFT ": %m");
    unlink(LAST_GOOD_FILE);
}

bool last_good_read(policy_documents *documents, struct arena *arena)
{
    AUTO_CLOSE int folder = -1;
    struct error ignored;
    size_t length = 0;

    if (!folder_open(&folder, STATE_FOLDER, FOLDER_PUBLIC, &ignored))
        return false;
    const char *bytes = io_read_file(arena, AT_FDCWD, LAST_GOOD_FILE, DAEMON_POLICY_LIMIT, &length);
    string_list texts = string_list_split(arena, bytes, length);
    for (size_t at = 0; at + 3 <= texts.count; at += 3)
        VEC_PUSH(arena, documents,
                 (struct policy_document){
                     texts.items[at], (enum document_kind)strtoul(texts.items[at + 1], NULL, 10),
                     texts.items[at + 2]});
    return documents->count > 0 && texts.count % 3 == 0;
}
