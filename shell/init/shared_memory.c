#include "shell/init/shared_memory.h"

#include <fts.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LIGHT_LIMIT = 1 << 20,
    ENTRY_BYTES = 1024, /* about what the kernel spends on an empty file */
};

bool shared_memory_is_heavy(dev_t device)
{
    char *const folders[] = {(char[]){"/dev/shm"}, NULL};
    struct shm_info segments = {0};

    shmctl(0, SHM_INFO, (struct shmid_ds *)&segments);
    size_t bytes = segments.shm_tot * (size_t)getpagesize();
    FTS *walk = fts_open(folders, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    for (FTSENT *entry; walk && bytes <= LIGHT_LIMIT && (entry = fts_read(walk));)
        if (entry->fts_info == FTS_NS || entry->fts_statp->st_dev != device)
            fts_set(walk, entry, FTS_SKIP);
        else
            bytes += ENTRY_BYTES + (size_t)entry->fts_statp->st_blocks * S_BLKSIZE;
    if (walk)
        fts_close(walk);
    return bytes > LIGHT_LIMIT;
}
