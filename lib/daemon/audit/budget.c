#include "lib/daemon/audit/budget.h"

#include "lib/daemon/audit/entry.h"
#include "lib/daemon/audit/file.h"

#include <json-c/json.h>
#include <string.h>
#include <sys/param.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    FILE_BUCKET = 64 << 20,
    LEAST_BUCKET = 1 << 20, /* syslog's, and the file's on a disk that is nearly full */
    DISK_SHARE = 64,        /* a bucket is at most this part of the free space */
    CHAIN_BYTES = 128,      /* `machine`, `seq` and `prev`, which are added later */
    LONG_RECORD = 1 << 10,  /* also the least that a message to syslog costs, as journald counts */
    LAST_BYTES = 64 << 10,  /* more than a shortened record can take */
    MARK_SECONDS = 10,
};

static const long refill_seconds[BUDGET_PLACES] = {24L * 60 * 60, 15L * 60};

static const struct {
    const char *name;
    const char *events;
} kinds[BUDGET_KINDS] = {
    [KIND_STEPS] = {"steps", " command running step outside "},
    [KIND_REFUSALS] = {"refusals", " refused file unauthorized dropped "},
    [KIND_LOGINS] = {"logins and approvals", " login request answer "},
    [KIND_PROGRAMS] = {"programs", " exec "},
    [KIND_CHANGES] = {"changes", " change "},
    [KIND_NETWORK] = {"network", " connection http traffic closed secret "},
};

static const char *field(json_object *record, const char *name)
{
    return json_object_get_string(json_object_object_get(record, name)) ?: "";
}

/* NULL for what root alone can cause. */
static struct bucket *bucket_of(struct budget *budget, enum budget_place place, json_object *record)
{
    const char *event =
        strcmp(field(record, "verdict"), "refused") ? field(record, "event") : "refused";

    for (size_t i = 0; budget->fd >= 0 && i < BUDGET_KINDS; i++) {
        const char *at = strstr(kinds[i].events, event);
        if (at && at[-1] == ' ' && at[strlen(event)] == ' ')
            return &budget->stored.buckets[place][i];
    }
    return NULL;
}

void budget_open(struct budget *budget, int fd, int log)
{
    struct statvfs disk;
    time_t now = time(NULL);

    *budget = (struct budget){.fd = fd, .sizes = {FILE_BUCKET, LEAST_BUCKET}};
    if (fd < 0)
        return;
    if (pread(budget->fd, &budget->stored, sizeof(budget->stored), 0) != sizeof(budget->stored))
        memset(&budget->stored, 0, sizeof(budget->stored));
    if (fstatvfs(log, &disk) == 0 && disk.f_blocks)
        budget->sizes[BUDGET_FILE] =
            MAX(LEAST_BUCKET, (long)MIN(FILE_BUCKET, disk.f_bavail * disk.f_frsize / DISK_SHARE));
    for (size_t place = 0; place < BUDGET_PLACES; place++) {
        long size = budget->sizes[place];
        long seconds = MIN(MAX(now - budget->stored.filled, 0), refill_seconds[place]);
        for (struct bucket *each = budget->stored.buckets[place];
             each < budget->stored.buckets[place] + BUDGET_KINDS; each++)
            each->spent = MAX(MIN(each->spent, size) - size * seconds / refill_seconds[place], 0);
    }
    budget->stored.filled = now;
}

void budget_save(struct budget *budget)
{
    /* If this fails the account gets more than its share, which loses no record. */
    if (budget->fd >= 0)
        (void)!pwrite(budget->fd, &budget->stored, sizeof(budget->stored), 0);
}

static long cost_of(enum budget_place place, json_object *record)
{
    long length = (long)strlen(audit_format(record));

    return place == BUDGET_FILE ? length + CHAIN_BYTES : MAX(length, LONG_RECORD);
}

bool budget_take(struct budget *budget, enum budget_place place, json_object *record)
{
    struct bucket *bucket = bucket_of(budget, place, record);

    if (!bucket)
        return true;
    long cost = cost_of(place, record);
    if (cost > LONG_RECORD && bucket->spent + cost > budget->sizes[place] / 2) {
        entry_shorten(&(struct entry){.json = record});
        cost = cost_of(place, record);
    }
    if (bucket->spent + cost <= budget->sizes[place]) {
        bucket->spent += cost;
        budget->has_step[place] |= bucket == &budget->stored.buckets[place][KIND_STEPS];
        return true;
    }
    if (!bucket->dropped)
        bucket->since = budget->stored.filled;
    bucket->dropped += MAX(json_object_get_int(json_object_object_get(record, "count")), 1);
    return false;
}

const char *budget_spent_kind(const struct budget *budget)
{
    for (size_t i = 0; i < BUDGET_KINDS; i++)
        if (budget->stored.buckets[BUDGET_FILE][i].spent > budget->sizes[BUDGET_FILE] - LAST_BYTES)
            return kinds[i].name;
    return NULL;
}

bool budget_next_overrun(struct budget *budget, enum budget_place place, struct overrun *overrun)
{
    time_t now = budget->stored.filled;

    for (size_t i = 0; i < BUDGET_KINDS; i++) {
        struct bucket *bucket = &budget->stored.buckets[place][i];
        bool is_due =
            budget->has_step[place] || now < bucket->marked || now >= bucket->marked + MARK_SECONDS;
        if (!bucket->dropped || !is_due)
            continue;
        *overrun = (struct overrun){kinds[i].name, bucket->dropped, bucket->since};
        bucket->dropped = 0;
        bucket->marked = now;
        return true;
    }
    return false;
}
