# Shared by the system tests, which run on the throw-away host (docs/internals/testing.md):
#
#     tests/host/run bats tests/system/NAME.bats
#
# `load helpers` defines setup and teardown. A file that needs its own calls common_setup and
# common_teardown from them. Each test starts with a fresh $HOME under /home that has a git identity,
# in $REPO ($HOME/repo), a repository on branch main whose one commit holds README.md.
# $OUTSIDE is an empty folder of the user's, in neither. Tests of one host run one at a time.
#
# Running
#   S COMMAND [ARG...]          sbxsh [--settings "$SETTINGS"] -c COMMAND [ARG...]
#   end_sessions                ends those of every account, which would otherwise idle for minutes
#   keep_session                leaves `sleep 98765` running in the session that S would join
#   sandbox JSON                sets SETTINGS to {"sandbox": JSON}
#   allow_hosts PATTERN...      sets SETTINGS to allow these hosts, and nothing more
#   managed_policy [NAME]       writes stdin to /etc/sbxsh/NAME (policy.conf), until teardown
#   as_root COMMAND...          a program on PATH: runs COMMAND as the throw-away host's root
#   guest_install NAME...       installs packages of tools/guests on this host, unless that is done
#   guest_unpack NAME...        the same for their files alone: quicker, but no account or set-up
#   make_repo FOLDER            another repository like $REPO
#   wait_for COMMAND...         retries until it succeeds; fails after $WAIT_SECONDS (20)
#   not COMMAND...              succeeds if COMMAND fails; a bare `! COMMAND` never fails a test
#   skip_if_sanitized REASON    for what does not hold in the build of `make test-sanitized`
#   gone PID                    succeeds if the process has ended
#   covered PATH                succeeds if the newest session has a mount on $REPO/PATH
#
# Cleaning up
#   end_at_teardown PID...      teardown kills these, and no other process
#   background COMMAND...       starts it, registers it and sets $PID; with S, that is sbxsh's pid
#   at_teardown COMMAND...      teardown runs it, last registered first
#
# Assertions, which print what they found. The first seven look at the last `run`.
#   assert_success              assert_failure              assert_status NUMBER
#   assert_ran_and_failed       a failure that is not sbxsh's own, a missing program or a signal
#   assert_output TEXT          assert_output_has TEXT      refute_output_has TEXT
#   assert_equal FOUND WANTED   assert_has FOUND PART       refute_has FOUND PART
#   assert_exists PATH          refute_exists PATH          assert_file PATH CONTENT
#   fail MESSAGE
#
# Servers. tests/host/names lists the names, and docs/internals/testing.md what they serve.
# The logs hold only what was heard since the test began, or since forget_logs.
#   server_log NAME             lines like "ok.test:80 connect" and "ok.test:80 GET / host=ok.test"
#   dns_log                     lines like "A ok.test" and "AAAA ok.test"
#   assert_heard NAME [PART]    assert_heard_nothing NAME
#   assert_looked_up NAME       refute_looked_up NAME       forget_logs
#   address_of NAME             prints its first address
#   serve_repo FOLDER NAME      offers a copy at https://ok.test/git/NAME.git ($SERVER_GIT/NAME.git)
#
# Terminals, by a tmux server of the test's own
#   terminal_start COMMAND...   runs it in an 80x24 terminal
#   terminal_type LINE          types the line, then Enter
#   terminal_screen             prints what the terminal has shown
#   terminal_wait TEXT          waits until that holds TEXT; mind that typed text is shown too
#   terminal ARG...             any other tmux command, such as `terminal send-keys C-c`
#
# tests/host/layout.bash has further variables: $TEST_USER, $CHECKOUT, $HOST_IPV4, $TEST_CA, ...

# shellcheck disable=SC2154 # `run` sets status and output.

bats_require_minimum_version 1.5.0

source "${BASH_SOURCE[0]%/*}/../host/layout.bash"

setup() {
    common_setup
}

teardown() {
    common_teardown
}

common_setup() {
    [[ -u $HOST_STATE/setpriv ]] || fail "system tests run only under tests/host/run"
    [[ -x /usr/bin/ssh && -x /usr/bin/rsync ]] || guest_unpack openssh-client rsync
    TEST_FOLDER=$(mktemp -d "/home/$TEST_USER/test.XXXXXX")
    export HOME=$TEST_FOLDER/home REPO=$TEST_FOLDER/home/repo OUTSIDE=$TEST_FOLDER/outside
    SETTINGS=
    TEARDOWN_COMMANDS=()
    mkdir "$HOME" "$OUTSIDE"
    printf '[user]\n\tname = Tester\n\temail = tester@ok.test\n[init]\n\tdefaultBranch = main\n' \
        >"$HOME/.gitconfig"
    make_repo "$REPO"
    cd "$REPO" || return
    forget_logs
}

common_teardown() {
    local index
    [[ ${TEST_FOLDER:-} ]] || return 0
    cd / || return
    for ((index = ${#TEARDOWN_COMMANDS[@]} - 1; index >= 0; index--)); do
        eval "${TEARDOWN_COMMANDS[index]}" || true
    done
    end_sessions || true
    # As root, since tests leave read-only folders. A helper of sbxsh may still be tidying up in
    # there, and whatever stays goes with the host.
    as_root rm -rf --one-file-system /etc/sbxsh /tmp/sbxsh-*/* "$TEST_FOLDER" 2>/dev/null || true
}

# Running

S() {
    if [[ $SETTINGS ]]; then
        sbxsh --settings "$SETTINGS" -c "$@"
    else
        sbxsh -c "$@"
    fi
}

end_sessions() {
    local id
    for id in $(as_root sbxctl sessions --json | cut -d '"' -f 4); do
        as_root sbxctl kill "$id" &>/dev/null || true
    done
}

keep_session() {
    S 'nohup sleep 98765 >/dev/null 2>&1 &' && wait_for pgrep -fx 'sleep 98765' >/dev/null
}

sandbox() {
    printf -v SETTINGS '{"sandbox": %s}' "$1"
}

allow_hosts() {
    local list
    printf -v list '"%s", ' "$@"
    sandbox "{\"network\": {\"allowedDomains\": [${list%, }]}}"
}

managed_policy() {
    as_root install -D -m 644 /dev/stdin "/etc/sbxsh/${1:-policy.conf}"
}

guest_install() {
    as_root "$CHECKOUT/tests/host/guest" install "$@"
}

guest_unpack() {
    as_root "$CHECKOUT/tests/host/guest" unpack "$@"
}

make_repo() {
    git init --quiet "$1"
    echo "A scratch repository." >"$1/README.md"
    git -C "$1" add README.md
    git -C "$1" commit --quiet --message "Add a README"
}

wait_for() {
    local deadline=$((SECONDS + ${WAIT_SECONDS:-20}))
    until "$@" 2>/dev/null; do
        ((SECONDS < deadline)) || "$@" || fail "gave up waiting for: $*" || return
        sleep 0.05
    done
}

not() {
    type -t "$1" >/dev/null || fail "there is no command $1" || return
    if "$@"; then
        return 1
    fi
}

skip_if_sanitized() {
    [[ ! ${SANITIZED-} ]] || skip "$1"
}

gone() {
    [[ $1 =~ ^[0-9]+$ ]] || fail "wanted one pid, found <$1>" || return
    [[ $(ps -o state= -p "$1") != [^Z]* ]]
}

covered() {
    grep -q " $REPO/$1 " "/proc/$(pgrep -nx sbxsh-init)/mountinfo"
}

# Cleaning up

at_teardown() {
    TEARDOWN_COMMANDS+=("${*@Q}")
}

end_process() {
    kill -KILL "$1" 2>/dev/null
    wait "$1" 2>/dev/null
}

end_at_teardown() {
    local pid
    for pid; do
        at_teardown end_process "$pid"
    done
}

# Bats waits for whatever holds its descriptor 3, and bash starts background jobs deaf to SIGINT.
background() {
    if [[ $1 == S ]]; then
        set -- -c "${@:2}"
        [[ -z $SETTINGS ]] || set -- --settings "$SETTINGS" "$@"
        set -- sbxsh "$@"
    fi
    [[ $(type -t "$1") == function ]] || set -- env --default-signal "$@"
    "$@" 3>&- &
    PID=$!
    end_at_teardown "$PID"
}

# Assertions

fail() {
    printf '%s\n' "$@" >&2
    return 1
}

fail_last_run() {
    fail "wanted $1, found status $status" "output: $output" ${stderr:+"stderr: $stderr"}
}

assert_success() {
    assert_status 0
}

assert_failure() {
    ((status != 0)) || fail_last_run "a failure"
}

assert_ran_and_failed() {
    ((status > 0 && status < 125)) || fail_last_run "a failure of the command itself"
}

assert_status() {
    ((status == $1)) || fail_last_run "status $1"
}

assert_output() {
    [[ $output == "$1" ]] || fail_last_run "the output <$1>"
}

assert_output_has() {
    [[ $output == *"$1"* ]] || fail_last_run "output with <$1>"
}

refute_output_has() {
    [[ $output != *"$1"* ]] || fail_last_run "output without <$1>"
}

assert_equal() {
    [[ $1 == "$2" ]] || fail "wanted <$2>" "found  <$1>"
}

assert_has() {
    [[ $1 == *"$2"* ]] || fail "wanted text with <$2>" "found <$1>"
}

refute_has() {
    [[ $1 != *"$2"* ]] || fail "wanted text without <$2>" "found <$1>"
}

assert_exists() {
    [[ -e $1 || -L $1 ]] || fail "$1 is absent; its folder holds:" "$(ls -A "$(dirname "$1")" 2>&1)"
}

refute_exists() {
    [[ ! -e $1 && ! -L $1 ]] || fail "wanted no $1, found:" "$(ls -ld "$1")"
}

assert_file() {
    assert_exists "$1" && assert_equal "$(<"$1")" "$2"
}

# Servers

# The servers close a connection to this port once all that reached them earlier is in the log.
sync_logs() {
    cat <"/dev/tcp/$DNS_ADDRESS/9"
}

forget_logs() {
    sync_logs
    : >"$SERVER_LOG"
}

server_log() {
    grep -Eq "^$1 +server " "$CHECKOUT/tests/host/names" || fail "no server is named $1" || return
    sync_logs && awk -F : -v name="$1" '$1 == name' "$SERVER_LOG"
}

dns_log() {
    sync_logs && sed -n 's/^dns //p' "$SERVER_LOG"
}

assert_heard() {
    assert_has "$(server_log "$1")" "${2:-connect}"
}

assert_heard_nothing() {
    local heard
    heard=$(server_log "$1") || return
    [[ -z $heard ]] || fail "wanted $1 to hear nothing, found:" "$heard"
}

assert_looked_up() {
    assert_has "$(dns_log)"$'\n' " $1"$'\n'
}

refute_looked_up() {
    local heard
    heard=$(dns_log) || return
    refute_has "$heard"$'\n' " $1"$'\n'
}

address_of() {
    awk -v name="$1" '$1 == name { print $3 }' "$CHECKOUT/tests/host/names"
}

serve_repo() {
    git clone --quiet --bare --no-hardlinks "$1" "$SERVER_GIT/$2.git"
    at_teardown rm -rf "$SERVER_GIT/$2.git"
}

# Terminals

terminal() {
    tmux -f /dev/null -S "$TEST_FOLDER/tmux" "$@" 3>&-
}

# The screen stays readable after the command ends. tmux would hand a lone argument to a shell.
terminal_start() {
    terminal start-server \; set-option -g remain-on-exit on \; \
        new-session -d -x 80 -y 24 -- env "$@"
    at_teardown terminal kill-server
}

terminal_type() {
    terminal set-buffer -- "$1"$'\n' \; paste-buffer -d
}

terminal_screen() {
    terminal capture-pane -p -J -S -
}

terminal_shows() {
    [[ $(terminal_screen) == *"$1"* ]]
}

terminal_wait() {
    wait_for terminal_shows "$1" || fail "the terminal shows:" "$(terminal_screen)"
}
