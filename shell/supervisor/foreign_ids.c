#include "shell/supervisor/foreign_ids.h"

#include "lib/base/io.h"
#include "lib/wire/message.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

typedef struct posix_acl_xattr_entry acl_entry;

struct acl {
    struct posix_acl_xattr_header header;
    acl_entry entries[MESSAGE_LIMIT / sizeof(acl_entry)];
    size_t count;
};

/* These return an errno, or 0. */

static int change_group(int file, gid_t group)
{
    if (!group_member(group))
        return EPERM;
    return fchownat(file, "", (uid_t)-1, group, AT_EMPTY_PATH) < 0 ? errno : 0;
}

static size_t count_entries(ssize_t size)
{
    return size < (ssize_t)sizeof(struct posix_acl_xattr_header)
               ? 0
               : ((size_t)size - sizeof(struct posix_acl_xattr_header)) / sizeof(acl_entry);
}

static bool is_blank(const acl_entry *entry, unsigned tag)
{
    return le16toh(entry->e_tag) == tag && entry->e_id == (uint32_t)ACL_UNDEFINED_ID;
}

/*
 * A command reads every id but `own` as a blank, and `cp -p` or `sed -i` then writes those blanks
 * to a new file. That file has inherited the same entries from its folder, so the ids are taken
 * from `present`, in their order. Where it has none, as in /tmp, the blanks are left out.
 */
static int fill_blanks(struct acl *acl, const struct acl *present, unsigned tag, uint32_t own)
{
    const acl_entry *foreign[COUNT_OF(present->entries)];
    size_t known = 0;
    size_t blanks = 0;
    size_t kept = 0;

    for (const acl_entry *entry = present->entries; entry < present->entries + present->count;
         entry++)
        if (le16toh(entry->e_tag) == tag && le32toh(entry->e_id) != own)
            foreign[known++] = entry;
    for (size_t i = 0; i < acl->count; i++) {
        acl_entry entry = acl->entries[i];
        if (is_blank(&entry, tag) && blanks++ < known)
            entry.e_id = foreign[blanks - 1]->e_id;
        if (!is_blank(&entry, tag))
            acl->entries[kept++] = entry;
        /* The last entry is everyone else's. One that gives less is there to keep somebody out. */
        else if (acl->entries[acl->count - 1].e_perm & ~entry.e_perm)
            return EINVAL;
    }
    acl->count = kept;
    return known && blanks && known != blanks ? EINVAL : 0;
}

static int change_acl(int file, const char *name, struct message *request)
{
    struct acl acl;
    struct acl present;
    char path[32];
    size_t size = message_get_number(request);

    if (size > sizeof(acl.entries))
        return E2BIG;
    message_get_bytes(request, &acl, size);
    acl.count = count_entries((ssize_t)size);
    if (!message_complete(request) || size != sizeof(acl.header) + acl.count * sizeof(acl_entry))
        return EINVAL;
    snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
    present.count = count_entries(getxattr(path, name, &present, sizeof(present.entries)));
    int result = fill_blanks(&acl, &present, ACL_USER, geteuid())
                     ?: fill_blanks(&acl, &present, ACL_GROUP, getegid());
    if (!result &&
        setxattr(path, name, &acl, sizeof(acl.header) + acl.count * sizeof(acl_entry), 0) < 0)
        return errno;
    return result;
}

void foreign_ids_answer(const struct received_list *question)
{
    struct message request;
    struct stat info;
    int result = EPERM;

    if (!message_receive(question->answers, &request, MSG_DONTWAIT))
        return;
    AUTO_CLOSE int file = request.fd;
    uint32_t number = message_get_number(&request);
    /* Root, too, gets only what any owner may do. */
    if (fstat(file, &info) == 0 && info.st_uid == geteuid())
        result = question->type == LIST_GROUP
                     ? change_group(file, number)
                     : change_acl(file, number ? ACL_FOR_NEW_FILES : ACL_FOR_ACCESS, &request);
    message_send_number(question->answers, question->type, (uint32_t)result, -1);
}
