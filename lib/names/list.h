/* The names that programs outside the sandbox run or obey, as tables. */
#pragma once

#include "lib/names/names.h"

#define PROTECTED "it is protected, as "
#define REASON_OURS PROTECTED "it is part of sbxsh or its policy"
#define REASON_HARNESS PROTECTED "an agent outside takes commands from it"

struct listed_name {
    const char *name; /* relative; a folder stands for all that is in it */
    const char *reason;
    enum name_kind kind;
};

/* Each returns NULL past its last entry. Names that start alike follow each other. */
const struct listed_name *names_in_project(size_t index);
const struct listed_name *names_in_home(size_t index);

/* In the folder that a variable such as CODEX_HOME gives a harness. */
const char *names_in_harness_folder(size_t index);
