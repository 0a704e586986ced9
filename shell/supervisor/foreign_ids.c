#include "shell/supervisor/foreign_ids.h"

#include "lib/base/io.h"
#include "lib/wire/message.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <poll.h>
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

static int write_acl(int file, const char *name, const struct acl *acl)
{
    char path[32];

    snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
    return setxattr(path, name, acl, sizeof(acl->header) + acl->count * sizeof(acl_entry), 0) < 0
               ? errno
               : 0;
}

/* The guard has seen the ACL that was asked for on `original`, which may have changed since. */
static int copy_acl(int file, const char *name, const struct acl *asked, int original)
{
    struct acl acl;

    acl.count = count_entries(fgetxattr(original, name, &acl, sizeof(acl.entries)));
    if (acl.count != asked->count)
        return EINVAL;
    for (size_t i = 0; i < acl.count; i++)
        if (acl.entries[i].e_tag != asked->entries[i].e_tag ||
            acl.entries[i].e_perm != asked->entries[i].e_perm)
            return EINVAL;
    return write_acl(file, name, &acl);
}

/*
 * Drops the entries whose ids the command could not read. Those whom they named then count as
 * members of a group or as everyone else, and must gain nothing by that. The entries come in the
 * order owner, users, groups, mask, everyone else.
 */
static int drop_blanks(struct acl *acl)
{
    const size_t count = acl->count;
    uint16_t users_had = UINT16_MAX; /* the rights that each dropped user had */
    uint16_t all_had = UINT16_MAX;   /* and each dropped user or group */
    bool dropped = false;

    acl->count = 0;
    for (size_t i = 0; i < count; i++) {
        acl_entry entry = acl->entries[i];
        unsigned tag = le16toh(entry.e_tag);
        if ((tag == ACL_USER || tag == ACL_GROUP) && entry.e_id == (uint32_t)ACL_UNDEFINED_ID) {
            dropped = true;
            all_had &= entry.e_perm;
            if (tag == ACL_USER)
                users_had &= entry.e_perm;
            /* Such an entry is there only to keep somebody out, whatever the mode becomes. */
            if (!entry.e_perm)
                return EOVERFLOW;
            continue;
        }
        if (tag == ACL_GROUP_OBJ || tag == ACL_GROUP)
            entry.e_perm &= users_had;
        if (tag == ACL_MASK && dropped)
            all_had &= entry.e_perm;
        /* Not EINVAL or EPERM, after which Python's shutil goes on without a word. */
        if (tag == ACL_OTHER && (entry.e_perm & ~all_had))
            return EOVERFLOW;
        acl->entries[acl->count++] = entry;
    }
    return 0;
}

/*
 * A command reads every id but its own as a blank, and `cp -p` or `sed -i` then writes those
 * blanks. `original` is the file that the ACL was read from, or -1. A sandbox's tmpfs takes no
 * foreign id.
 */
static int change_acl(int file, int original, const char *name, struct message *request)
{
    struct acl acl;
    size_t size = message_get_number(request);

    if (size > sizeof(acl.entries))
        return E2BIG;
    message_get_bytes(request, &acl, size);
    acl.count = count_entries((ssize_t)size);
    if (!message_complete(request) || size != sizeof(acl.header) + acl.count * sizeof(acl_entry))
        return EINVAL;
    /* The guard has judged the first entry as the owner's, so no other may come to be the first. */
    if (!acl.count || le16toh(acl.entries[0].e_tag) != ACL_USER_OBJ)
        return EINVAL;
    int result = original < 0 ? EINVAL : copy_acl(file, name, &acl, original);
    return result == EINVAL ? drop_blanks(&acl) ?: write_acl(file, name, &acl) : result;
}

void foreign_ids_answer(const struct received_list *question)
{
    struct message request;
    struct message second;
    struct stat info;
    int result = EPERM;

    if (!message_receive(question->answers, &request, MSG_DONTWAIT))
        return;
    AUTO_CLOSE int file = request.fd;
    AUTO_CLOSE int original =
        message_receive(question->answers, &second, MSG_DONTWAIT) ? second.fd : -1;
    uint32_t number = message_get_number(&request);
    /* If the guard has stopped waiting, the call has failed, and its judgement no longer holds. */
    if (poll(&(struct pollfd){question->answers, POLLRDHUP, 0}, 1, 0))
        return;
    /* Root, too, gets only what any owner may do. */
    if (fstat(file, &info) == 0 && info.st_uid == geteuid())
        result =
            question->type == LIST_GROUP
                ? change_group(file, number)
                : change_acl(file, original, number ? ACL_FOR_NEW_FILES : ACL_FOR_ACCESS, &request);
    message_send_number(question->answers, question->type, (uint32_t)result, -1);
}
