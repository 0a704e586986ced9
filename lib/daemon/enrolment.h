/*
 * Whether an account is managed, learnt without policy or daemon. The marker is
 * ENROLLED_FOLDER/UID. Its first line is "login" or "keep-shell", and the rest is for sbxctl.
 * An enrolled group has such a marker as GROUPS_FOLDER/GID. That binds no member by itself: each
 * gets a marker of its own, at the latest when it first logs in.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* The default policy names this group to tell login accounts from the rest. */
#define LOGIN_GROUP "sbxsh-login"

/* A format for the account's name. */
#define ENROLMENT_MISSING                                                                    \
    "this account's shell is sbxsh, but this host has not enrolled it; ask an admin to run " \
    "sbxctl enroll %s"

#define ENROLMENT_SUSPENDED "this account is suspended; ask an admin to run sbxctl resume"

enum enrolment {
    ENROLMENT_NONE,
    ENROLMENT_LOGIN,      /* sbxsh is its shell. A marker with any other text counts as this. */
    ENROLMENT_KEEP_SHELL, /* only what runs through sbxsh is bound */
    ENROLMENT_UNKNOWN,    /* errno says why it cannot be told whether there is a marker */
};

/* Allocates nothing. Root is never enrolled. */
enum enrolment enrolment_of(uid_t uid);
enum enrolment enrolment_of_group(gid_t gid);

/* Whether sbxctl suspend holds the account. */
bool enrolment_is_suspended(uid_t uid);

/* Whether a login shell, which may be NULL, is sbxsh. */
bool enrolment_is_shell(const char *shell);

/* Whether an account may log in with that shell. Else it would be only half managed. */
bool enrolment_fits_shell(enum enrolment enrolment, const char *shell);

/* Whether it is one that admins give an account to keep it from logging in. */
bool enrolment_shell_is_shut(const char *shell);
