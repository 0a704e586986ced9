#include "proxy/confine/confine.h"

#include <sys/prctl.h>

bool confine_proxy(struct error *err)
{
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) != 0)
        return error_set(err, "cannot restrict the proxy: %m");
    return confine_files(err) && confine_calls(err);
}
