/*
 * Root parses no policy, no host name and no login's variable. It starts its own program anew as
 * PARSER_NAME, which gives up every right, answers one question on the SOCK_SEQPACKET socket that
 * is its stdin, and ends. Only confine.c of this folder runs as root.
 */
#pragma once

#include "lib/base/error.h"

#define PARSER_NAME "sbxpolicyd-parser"

/* A question's fields are a number and any number of texts. Its blob is a policy bundle. */
enum parser_message {
    PARSER_POLICY,     /* texts: hosts that an admin has approved, which are not parsed */
    PARSER_HOSTS,      /* texts: those of --allow-host */
    PARSER_CONNECTION, /* number: a port; text: a host */
    PARSER_LOGIN,      /* the bundle has its variables in the place of root's secrets */
    PARSER_ANSWER,     /* a blob: a list of texts, each after the letter TERM_LETTER + its term */
    PARSER_FAILED,     /* number: enum error_kind; text */
};

#define TERM_LETTER 'A'

/* A "setting" is two texts: its value, and where policy sets it. A "switch" is one text or none. */
enum term {
    /* Root acts on these, so it takes them from PARSER_POLICY alone, which parses only its files.
     */
    TERM_PROXY_POLICY, /* encoded */
    TERM_WANTED,       /* names of the variables whose values the proxy gets */
    TERM_STORED,       /* pairs: a mask's name, and the name in root's store that it takes */
    TERM_SSH_KEYS,     /* names in root's store */
    TERM_COMMANDS,     /* pairs: a mask's name, and the next word of its command */
    TERM_ROOTS,        /* settings: files for the proxy */
    TERM_CA,
    TERM_CA_KEY,
    TERM_SSH_FORWARDING, /* switches */
    TERM_CGROUP,
    TERM_LIMITS,   /* a number for each of CGROUP_LIMITS */
    TERM_APPROVER, /* a setting */
    TERM_APPROVER_USER,
    TERM_APPROVER_GROUPS,
    TERM_APPROVAL_SECONDS,
    /* The questions on hosts give only these, which an approver is shown. */
    TERM_HOST,    /* a connection's, in its one form */
    TERM_SECRETS, /* names of those that the hosts would get */
    /* PARSER_LOGIN gives this, and a TERM_WANTED that only says which of its values are kept. */
    TERM_CHANGES, /* "NAME" to remove a variable, or "NAME=VALUE" */
    TERMS,
};

bool parser_leave_root(struct error *err);

/* Leaves this process only its memory and the descriptors that it has. */
bool parser_confine(struct error *err);

/* The same, and lets it write to those descriptors and to syslog. */
bool parser_confine_as_scribe(struct error *err);

/* Returns an exit status. */
int parser_answer(int socket);
