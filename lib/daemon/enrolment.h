/*
 * Whether an account is managed, learnt without policy or daemon. The marker is
 * ENROLLED_FOLDER/UID. Its first line is "login" or "keep-shell"; the rest is for `sbxctl
 * unenroll`.
 */
#pragma once

#include <sys/types.h>

/* The default policy names this group to tell login accounts from the rest. */
#define LOGIN_GROUP "sbxsh-login"

enum enrolment {
    ENROLMENT_NONE,
    ENROLMENT_LOGIN,      /* sbxsh is its shell. A marker with any other text counts as this. */
    ENROLMENT_KEEP_SHELL, /* only what runs through sbxsh is bound */
    ENROLMENT_UNKNOWN,    /* errno says why it cannot be told whether there is a marker */
};

/* Allocates nothing. Root is never enrolled. */
enum enrolment enrolment_of(uid_t uid);
