#include "lib/history/protection.h"

#include "lib/change/ruling.h"

#include <sys/stat.h>

uint8_t protection_of(struct arena *arena, const struct plan *plan, const char *path, mode_t mode,
                      const char *link_text)
{
    /* With a type in the target, the ruling is about the name alone, and not about its folder. */
    const struct change change = {.kind = CHANGE_MAKE,
                                  .target = {-1, NULL, path, mode & S_IFMT},
                                  .mode = mode,
                                  .link_text = link_text};
    struct ruling ruling = ruling_of(arena, plan, &change);

    return ruling.reason || ruling.checks
               ? (uint8_t)(1 + git_name_of(arena, &plan->names, path).role)
               : 0;
}

uint8_t protection_to_record(struct arena *arena, const struct plan *plan, const char *path,
                             mode_t mode, const char *link_text)
{
    return git_may_concern(path) || names_judge(&plan->names, path, NAME_REMOVE)
               ? protection_of(arena, plan, path, mode, link_text)
               : 0;
}

/* Hooks and settings mean the same in a repository that has moved. Pointers do not. */
bool protection_allows(uint8_t had, uint8_t holds, bool same_path)
{
    return !holds || (had == holds && (same_path || had == 1 + GIT_CONFIG || had == 1 + GIT_HOOK));
}
