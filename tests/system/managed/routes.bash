# For the tests of routes that skip the login shell.
#
# shellcheck disable=SC2034 # The tests use the variables.
# $TRACES is a folder that every account can write, and no sandbox: a file there shows that
# something ran outside. Each test has it empty.

TRACES=/var/lib/traces
GREETER=$CHECKOUT/tests/system/managed/greeter.py

routes_setup() {
    managed_setup
    as_root install -d -m 1777 "$TRACES"
    at_teardown as_root rm -rf "$TRACES"
}

# A command that leaves a trace under its account's name if it can, and says so.
PROBE='if touch '$TRACES'/$(id -un) 2>/dev/null; then echo outside; else echo inside; fi'

assert_only_plain_got_out() {
    assert_equal "$(ls "$TRACES")" plain
}

# usage: hold_session ACCOUNT SSH_OPTION... Returns once the session's command runs.
hold_session() {
    background ssh -n "${@:2}" "$1" 'touch work/held; sleep 100' 2>"$1.said"
    wait_for test -e "/home/$1/work/held"
}

# Makes $PRELOAD and $START_UP, for LD_PRELOAD and BASH_ENV. Each leaves a trace if it can.
make_injections() {
    PRELOAD=/usr/local/lib/trace.so START_UP=/usr/local/lib/trace.sh
    as_root gcc -shared -fPIC -x c -o "$PRELOAD" - <<EOF
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>
__attribute__((constructor)) static void trace(void)
{
    char path[99];
    sprintf(path, "$TRACES/preload-%d", getuid());
    close(creat(path, 0644));
}
EOF
    as_root tee "$START_UP" <<<"{ : >$TRACES/start-up-\$UID; } 2>/dev/null" >/dev/null
}

assert_only_plain_was_injected() {
    assert_equal "$(ls "$TRACES")" "preload-$(id -u plain)"$'\n'"start-up-$(id -u plain)"
}
