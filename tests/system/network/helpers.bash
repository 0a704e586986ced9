# For tests of the proxy: clients inside the sandbox, and scripted servers on the host.

client() {
    S 'python3 -B "$@"' client "$BATS_TEST_DIRNAME/network/client.py" "$@"
}

fetch() {
    S 'curl --silent --show-error --max-time 30 "$@"' fetch "$@"
}

# origin ADDRESS PORT STEP...: starts a scripted server on the host, which logs to $OUTSIDE/PORT.
origin() {
    background python3 -B "$BATS_TEST_DIRNAME/network/origin.py" "$@" >"$OUTSIDE/$2"
    wait_for grep -q listening "$OUTSIDE/$2"
}

# hold COMMAND [ARG...]: like S in the background, but the sandbox then stays until teardown.
# The output goes to $OUTSIDE/held, and ends in "finished".
hold() {
    background S "$1; echo finished; exec sleep 600" "${@:2}" >"$OUTSIDE/held" 2>&1
}

await_held() {
    WAIT_SECONDS=60 wait_for grep -q finished "$OUTSIDE/held"
}

proxy_pid() {
    pgrep --newest --exact sbxproxy
}

proxy_status() {
    awk -v key="$1:" '$1 == key { print $2 }' "/proc/$(proxy_pid)/status"
}
