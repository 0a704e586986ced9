#!/usr/bin/env bats
# Ports of the sandbox's localhost, shown on the host's.

load helpers

# serve ADDRESS PORT: serves the workspace from a sandbox until teardown.
serve() {
    background S 'exec python3 -u -m http.server --bind "$0" "$1"' "$@" >"$OUTSIDE/$2" 2>&1
    wait_for grep -q Serving "$OUTSIDE/$2"
}

get() {
    curl --fail --silent --show-error --max-time 30 "$@"
}

@test "a published port is on both addresses of the host's localhost, and nowhere else" {
    sandbox '{"network": {"publishPorts": [8101, 8102]}}'
    serve 127.0.0.1 8101
    assert_equal "$(get http://127.0.0.1:8101/README.md)" "A scratch repository."
    assert_equal "$(get 'http://[::1]:8101/README.md')" "A scratch repository."
    run get "http://$HOST_IPV4:8101/"
    assert_status 7
    run python3 -c 'import socket; socket.create_connection(("127.0.0.1", 8102)).recv(1)'
    assert_output_has "reset by peer"
}

@test "a port that is not listed stays inside" {
    sandbox '{"network": {"publishPorts": [8103]}}'
    serve 127.0.0.1 8104
    run get http://localhost:8104/
    assert_status 7
}

@test "a server on ::1 is reached too, and large files arrive whole beside a stalled client" {
    head -c 30000000 /dev/urandom >large
    sandbox '{"network": {"publishPorts": [8105], "allowedDomains": ["localhost:8105"]}}'
    serve ::1 8105
    exec 5<>/dev/tcp/127.0.0.1/8105
    printf 'GET /large HTTP/1.0\r\n\r\n' >&5
    get --parallel --no-progress-meter 'http://127.0.0.1:8105/large?[1-3]' -o "$OUTSIDE/copy#1"
    for copy in "$OUTSIDE"/copy{1,2,3}; do
        cmp large "$copy"
    done
    tail -c 30000000 <&5 | cmp large
}

@test "a client that stops sending still gets its answer" {
    sandbox '{"network": {"publishPorts": [8106]}}'
    background S 'exec python3 -uc "$0"' 'import socket
server = socket.create_server(("127.0.0.1", 8106))
print("ready")
while True:
    with server.accept()[0] as client:
        client.sendall(b"%d" % len(client.makefile("rb").read()))' >"$OUTSIDE/log"
    wait_for grep -q ready "$OUTSIDE/log"
    run python3 -c 'import socket
for size in [5000000] + [1] * 300:
    with socket.create_connection(("127.0.0.1", 8106), 20) as server:
        server.sendall(bytes(size))
        server.shutdown(socket.SHUT_WR)
        assert server.makefile("rb").read() == b"%d" % size'
    assert_success
}

@test "a port that is taken earns a message, stays its owner's, and is published once free" {
    background python3 -u -m http.server --bind 127.0.0.1 -d "$OUTSIDE" 8107 >"$OUTSIDE/owner" 2>&1
    local owner=$PID
    wait_for grep -q Serving "$OUTSIDE/owner"
    sandbox '{"network": {"publishPorts": [8107]}}'
    serve 127.0.0.1 8107
    assert_has "$(<"$OUTSIDE/8107")" \
        "sbxsh: cannot publish port 8107 (network.publishPorts): another program or sandbox has it"
    get http://localhost:8107/owner
    not get 'http://[::1]:8107/'
    kill "$owner"
    wait_for get http://localhost:8107/README.md
}

@test "the proxy's ports are never published" {
    sandbox '{"network": {"publishPorts": [3128]}}'
    serve 127.0.0.1 8108
    assert_has "$(<"$OUTSIDE/8108")" "is not published: the proxy has that port inside"
    run get http://localhost:3128/
    assert_status 7
}

@test "a project cannot publish a port, and what is no port is refused" {
    mkdir .claude
    echo '{"sandbox": {"network": {"publishPorts": [8109]}}}' >.claude/settings.json
    serve 127.0.0.1 8109
    run get http://localhost:8109/
    assert_status 7
    for port in 0 65536 -1 '"80:8080"' 1.5; do
        sandbox "{\"network\": {\"publishPorts\": [$port]}}"
        run S true
        assert_status 125
        assert_output_has "network.publishPorts: "
    done
}
