/* What the rules of lib/names say about one change. It looks at files, and changes nothing. */
#pragma once

#include "lib/change/change.h"
#include "lib/names/git_names.h"
#include "lib/plan/plan.h"
#include "lib/wire/report.h"

/* How the files start that the guard saves by way of. No command can make or write one. */
#define DRAFT_PREFIX ".sbxsh-draft-"

struct ruling {
    const char *reason; /* why it is refused, "" for a tree that is read-only; else NULL */
    const char *path;   /* that the reason is about */
    enum access access;
    bool yields;       /* filesystem.unprotect would allow it */
    bool askable;      /* and so would an approval, as a diff can show all of it */
    const char *owner; /* of the rule, if nothing else refuses the change; see struct name_rule */

    struct git_name git; /* if `checks`, the file that is allowed if its content passes */
    bool checks;
    string_list saves; /* to be saved anew ahead of the change; see git_check_folder */
};

/* Whether it is the sandbox's own /tmp or the like, where no name is protected. */
bool step_is_scratch(const struct step *step);

/* Of the plan, this needs only the steps and the names. */
struct ruling ruling_of(struct arena *arena, const struct plan *plan, const struct change *change);

enum access ruling_access(const struct change *change);
