# For tests of secrets that change. `load rotation/helpers` comes after `load masks/helpers`.
#
#   agent_start RUNNER ARG...    has RUNNER (S or H) start client.py with these arguments
#   ask HOST PATH | ask token    prints that agent's answer
#   sends VALUE [HOST]           succeeds if the agent's next request reaches inj.test with VALUE
#   token_server_start SECONDS   at $TOKEN_SERVER, which managed policy allows; its tokens last that
#                                long, and the App's key is $APP_KEY
#   token_log WORD               prints what follows that word in its log
#   app_policy                   the shipped policy for a GitHub App, for that server
# shellcheck disable=SC2034 # The tests use the variables.

TOKEN_SERVER=api.github.com:8443
APP_KEY=/etc/credstore/github-app.pem

agent_start() {
    local pipes=$BATS_TEST_TMPDIR/agent.$RANDOM
    mkfifo "$pipes".{in,out}
    at_teardown cat "$BATS_TEST_TMPDIR/agent.errors"
    "$1" "python3 $CHECKOUT/tests/system/rotation/client.py ${*:2}" \
        <"$pipes.in" >"$pipes.out" 2>>"$BATS_TEST_TMPDIR/agent.errors" 3>&- &
    end_at_teardown $!
    exec {TO_AGENT}>"$pipes.in" {FROM_AGENT}<"$pipes.out"
    ask token >/dev/null
}

ask() {
    local answer
    echo "$*" >&"$TO_AGENT"
    read -r -t 20 -u "$FROM_AGENT" answer ||
        fail "the agent gave no answer:" "$(<"$BATS_TEST_TMPDIR/agent.errors")" || return
    echo "$answer"
}

sends() {
    ask "${2:-inj.test}" /private/ >/dev/null
    [[ $(server_log "${2:-inj.test}" | tail -n 1) == *"login=Bearer $1 key="* ]]
}

# Has inj.test send the text back.
echoed() {
    ask inj.test "/headers?$1"
}

token_server_start() {
    local public=$BATS_TEST_TMPDIR/app.pub
    [[ -f $BATS_FILE_TMPDIR/app.pem ]] || openssl genrsa -out "$BATS_FILE_TMPDIR/app.pem" 2048
    openssl pkey -in "$BATS_FILE_TMPDIR/app.pem" -pubout -out "$public"
    as_root install -D -m 600 "$BATS_FILE_TMPDIR/app.pem" "$APP_KEY"
    at_teardown as_root rm -f "$APP_KEY"
    background as_root nsenter --net=/run/netns/servers --setuid "$(id -u)" --setgid "$(id -g)" \
        env --chdir "$HOST_STATE/servers" python3 -B "$CHECKOUT/tests/system/rotation/token_server.py" \
        "${TOKEN_SERVER#*:}" "$public" "$BATS_TEST_TMPDIR/tokens.log" "$1"
    managed_policy policy.d/server.conf \
        <<<"sandbox = { network = { allowedDomains = [ \"$TOKEN_SERVER\" ]; }; };"
    wait_for grep -q listening "$BATS_TEST_TMPDIR/tokens.log"
}

token_log() {
    sed -n "s/^$1 //p" "$BATS_TEST_TMPDIR/tokens.log"
}

app_policy() {
    sed -e "s/APP_ID/4711/; s/INSTALLATION_ID/42/; s|\.pem\"|&, \"https://$TOKEN_SERVER\"|" \
        -e "s/injectHosts = \[/& \"$TOKEN_SERVER\",/" \
        /usr/share/sbxsh/examples/github-app.conf | managed_policy policy.d/app.conf
}
