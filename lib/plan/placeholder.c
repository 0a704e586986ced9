#include "lib/plan/placeholder.h"

bool placeholder_marked(const struct stat *info)
{
    if (!(info->st_mode & PLACEHOLDER_MARK) || (info->st_mode & (S_IWGRP | S_IWOTH)))
        return false;
    return S_ISSOCK(info->st_mode) || S_ISDIR(info->st_mode) ||
           (S_ISREG(info->st_mode) && info->st_mtime == PLACEHOLDER_TIME);
}
