/* Where managed mode keeps its state. Root owns all of it. */
#pragma once

#define STATE_FOLDER "/var/lib/sbxsh"
#define ENROLLED_FOLDER STATE_FOLDER "/enrolled" /* anyone may read it; see enrolment.h */
#define SECRETS_FOLDER STATE_FOLDER "/secrets"   /* a file for each name; root's alone */
#define GROUPS_FOLDER STATE_FOLDER "/groups"     /* see enrolment.h */
#define GROUPS_PROGRAM_FILE \
    GROUPS_FOLDER "/program"                       /* the path of the sbxctl that enrols members */
#define HOST_MARKER STATE_FOLDER "/host"           /* PAM keeps the module with nobody enrolled */
#define SUSPENDED_FOLDER STATE_FOLDER "/suspended" /* a file for each such uid */
#define LAST_GOOD_FILE STATE_FOLDER "/last-good-policy"
#define METRICS_FILE STATE_FOLDER "/metrics" /* what sbxctl metrics has counted of the log */

#define RUN_FOLDER "/run/sbxsh"
#define DAEMON_SOCKET RUN_FOLDER "/policyd.sock"
#define LOGINS_FOLDER RUN_FOLDER "/logins"       /* values that PAM handed over; root's alone */
#define APPROVALS_FOLDER RUN_FOLDER "/approvals" /* see lib/wire/approval.h */

#define AUDIT_FOLDER "/var/log/sbxsh"
#define AUDIT_LOG AUDIT_FOLDER "/audit.jsonl"

#define PROXY_USER "sbxproxy"
