/* A file has three lines: the end in seconds since the epoch, who approved, and what. */
#include "lib/approval/timed.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/replace.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* With no dot, by which sbxctl tells a request's socket. */
static const char *path_of(struct arena *arena, const char *folder,
                           const struct approval_request *request)
{
    return arena_printf(arena, "%s/timed-%u-%" PRIx64, folder, request->uid,
                        path_hash(approval_request_wish(request, arena)));
}

bool timed_save(struct arena *arena, const char *folder, const struct approval_request *request,
                const char *by, time_t until, struct error *err)
{
    const char *path = path_of(arena, folder, request);
    const char *text = arena_printf(arena, "%jd\n%s\n%s", (intmax_t)until, by,
                                    approval_request_wish(request, arena));

    return replace_text(arena, path, text, 0600) || error_set(err, "cannot write %s: %m", path);
}

const char *timed_find(time_t *until, struct arena *arena, const char *folder,
                       const struct approval_request *request)
{
    char *rest =
        io_read_file(arena, AT_FDCWD, path_of(arena, folder, request), APPROVAL_TEXT_LIMIT, NULL);
    const char *end = strsep(&rest, "\n");
    const char *by = strsep(&rest, "\n");

    if (!rest)
        return NULL;
    *until = strtol(end, NULL, 10);
    /* An account can choose a host whose name has the same hash. */
    return *until > time(NULL) && !strcmp(rest, approval_request_wish(request, arena)) ? by : NULL;
}
