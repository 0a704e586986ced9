/* Grants that are valid, and give away more than they may seem to. */
#pragma once

#include "ctl/doctor/report.h"
#include "lib/policy/policy.h"

/* The account that a policy is judged for. */
struct risk_subject {
    const char *home;    /* NULL if unknown: paths below "~" are then not judged */
    const char *path;    /* its PATH outside, or NULL */
    bool login;          /* it runs nothing outside, so no program of its own is a way out */
    string_list sockets; /* from sockets_open_to */
};

void risks_judge(struct report *report, const struct policy *policy,
                 const struct risk_subject *subject);
