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

static bool is_blank(const acl_entry *entry, unsigned tag)
{
    return le16toh(entry->e_tag) == tag && entry->e_id == (uint32_t)ACL_UNDEFINED_ID;
}

static bool names(const struct acl *acl, const acl_entry *entry)
{
    for (size_t i = 0; i < acl->count; i++)
        if (acl->entries[i].e_tag == entry->e_tag && acl->entries[i].e_id == entry->e_id)
            return true;
    return false;
}

/* Keeps the entries of one kind in the order of their ids, as setfacl does. */
static void add_entry(struct acl *acl, acl_entry entry)
{
    acl_entry *place = acl->entries + acl->count++;

    for (; place > acl->entries && place[-1].e_tag == entry.e_tag &&
           le32toh(place[-1].e_id) > le32toh(entry.e_id);
         place--)
        place[0] = place[-1];
    *place = entry;
}

/*
 * A command reads every id but `own` as a blank, and `cp -p`, `sed -i` or setfacl then writes those
 * blanks. Their ids are taken from `model`, in their order. Where it has none, they are left out.
 */
static int fill_blanks(struct acl *acl, const struct acl *model, unsigned tag, uint32_t own)
{
    const acl_entry *foreign[COUNT_OF(model->entries)];
    const struct acl asked = *acl;
    size_t known = 0;
    size_t blanks = 0;

    for (const acl_entry *entry = model->entries; entry < model->entries + model->count; entry++)
        if (le16toh(entry->e_tag) == tag && le32toh(entry->e_id) != own)
            foreign[known++] = entry;
    acl->count = 0;
    for (size_t i = 0; i < asked.count; i++) {
        acl_entry entry = asked.entries[i];
        if (!is_blank(&entry, tag)) {
            add_entry(acl, entry);
        } else if (blanks++ < known) {
            entry.e_id = foreign[blanks - 1]->e_id;
            if (!names(&asked, &entry))
                add_entry(acl, entry);
        } else if (!entry.e_perm || (asked.entries[asked.count - 1].e_perm & ~entry.e_perm)) {
            /* It gives nothing, or less than everyone else gets, and so keeps somebody out. */
            return EINVAL;
        }
    }
    return known && blanks && known != blanks ? EINVAL : 0;
}

static int write_acl(int file, const char *name, const struct acl *asked, int model_file)
{
    struct acl acl = *asked;
    struct acl model;
    char path[32];

    snprintf(path, sizeof(path), "/proc/self/fd/%d", model_file);
    model.count = count_entries(getxattr(path, name, &model, sizeof(model.entries)));
    int result = fill_blanks(&acl, &model, ACL_USER, geteuid())
                     ?: fill_blanks(&acl, &model, ACL_GROUP, getegid());
    snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
    if (!result &&
        setxattr(path, name, &acl, sizeof(acl.header) + acl.count * sizeof(acl_entry), 0) < 0)
        return errno;
    return result;
}

/*
 * `original` is the file that the ACL was read from, or -1. Failing that, the ids are those that
 * the file has, which a new one inherits from its folder. The sandbox's /tmp takes no foreign id.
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
    int result = original < 0 ? EINVAL : write_acl(file, name, &acl, original);
    return result == EINVAL ? write_acl(file, name, &acl, file) : result;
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
