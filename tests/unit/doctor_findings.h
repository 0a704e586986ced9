/* For the tests of doctor's decisions. */
#pragma once

#include "ctl/doctor/report.h"
#include "tests/unit/unit.h"

static inline struct report empty_report(void)
{
    return (struct report){.arena = unit_arena(), .topic = "test"};
}

/* The findings of one level, each as a line "TEXT => REMEDY". */
static inline const char *findings_of(const struct report *report, enum finding_level level)
{
    const char *lines = "";

    VEC_EACH (finding, &report->findings) {
        CU_ASSERT((finding->level == FINDING_OK) == (finding->remedy == NULL));
        if (finding->level == level)
            lines = arena_printf(unit_arena(), "%s%s => %s\n", lines, finding->text,
                                 finding->remedy ? finding->remedy : "");
    }
    return lines;
}
