#include "lib/fs/placeholder.h"

bool placeholder_marked(const struct stat *info)
{
    if (!(info->st_mode & PLACEHOLDER_MARK) || (info->st_mode & (S_IWGRP | S_IWOTH)))
        return false;
    /* A default ACL may have taken away what others had. */
    if (S_ISDIR(info->st_mode))
        return (info->st_mode & S_IRWXG) == S_IXGRP && (info->st_mode & S_IRWXO) != S_IXOTH;
    return S_ISSOCK(info->st_mode) ||
           (S_ISREG(info->st_mode) && info->st_mtime == PLACEHOLDER_TIME);
}
