/* Rules about real paths, and the pure function that turns them into steps. */
#pragma once

#include "lib/plan/plan.h"

/* A rule holds for its path and all below, until a deeper one says otherwise. */
enum rule_kind {
    RULE_OWN,       /* a step that owes nothing to the host, and masks what the host has there */
    RULE_SHOW,      /* lifts that mask */
    RULE_READ,      /* lifts the mask and RULE_HIDE; `text` may tell one file there from the next */
    RULE_WORK,      /* lifts the mask and allows writing, but reveals nothing hidden */
    RULE_WRITE,     /* the same, and reveals a path below a hidden one */
    RULE_RO,        /* read-only, until a deeper grant */
    RULE_RO_FORCED, /* read-only, whatever is granted; within a writable tree, by the guard */
    RULE_LAYER,     /* where writing is neither granted nor denied, a STEP_LAYER with `text` */
    RULE_UNLAYER,   /* shows the host's files as they are, read-only, within a layer */
    RULE_HIDE,
    RULE_HIDE_FORCED, /* hidden, whatever is granted */
    /* These hold for their path alone. */
    RULE_PIN,         /* the guard lets nobody move or remove it */
    RULE_SECRET_LINK, /* a link that leads to something hidden */
    RULE_LINK,        /* a link that leads to something granted, to `text` */
    RULE_COPY,
    RULE_BLANK, /* if hidden, then by STEP_BLANK; if copied, then with only the new text */
    RULE_CLOSE, /* if hidden, then closed */
    RULE_KINDS,
};

/*
 * Whose RULE_HIDE it is, so that a grant can lift some and spare others. Between these two lie the
 * sources that may only restrict, each by its origin's `bound`.
 */
enum {
    TIER_COMMON,
    TIER_ADMIN = BOUND_LAST + 1, /* managed policy and flags */
    TIER_HARNESS                 /* harness_folders.c */
};

#define tier_bit(tier) (UINT64_C(1) << (tier))

struct rule {
    enum rule_kind kind;
    bool absent;
    const char *path;
    const char *reason;
    const char *text;
    enum step_kind own; /* for RULE_OWN */
    unsigned tier;      /* for RULE_HIDE */
    uint64_t spared; /* for RULE_READ, RULE_WRITE and RULE_LINK: the tiers that it does not lift */
};

typedef VEC(struct rule) rule_list;

static inline bool rule_hides(enum rule_kind kind)
{
    return kind == RULE_HIDE || kind == RULE_HIDE_FORCED;
}

/* Sorts the rules, whose order has no meaning, and sets the plan's steps and secrets. */
void rules_to_steps(struct plan *plan, struct arena *arena, rule_list *rules);
