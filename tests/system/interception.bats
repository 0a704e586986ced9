#!/usr/bin/env bats
# Connections whose TLS the proxy ends, because their host gets a secret.
# shellcheck disable=SC2016 # Commands in single quotes expand inside the sandbox.

load helpers
load interception/servers

setup_file() {
    servers_start
}

teardown_file() {
    servers_stop
}

setup() {
    common_setup
    export TOKEN=real-secret-0123456789 PYTHONPATH=$CHECKOUT/tests/system/network
    export PYTHONDONTWRITEBYTECODE=1
    : >"$SITE/heard"
    intercept '{}'
}

# intercept TLS_TERMINATE [HOST]: the host (inj.test) gets $TOKEN. ok.test is allowed, too.
intercept() {
    local host=${2:-inj.test}
    sandbox '{"network": {"allowedDomains": ["ok.test", "'"$host"'"], "tlsTerminate": '"$1"'},
        "credentials": {"envVars": [{"name": "TOKEN", "mode": "mask", "injectHosts": ["'"$host"'"]}]}}'
}

client() {
    S 'python3 "$@"' client "$PROGRAMS/secure_client.py" "$@"
}

fetch() {
    S 'curl -sS --max-time 30 -H "Authorization: Bearer $TOKEN" "$@"' fetch "$@"
}

# scripted STEP...: a server at $SCRIPTED, which logs to $OUTSIDE/scripted.
scripted() {
    background "${AMONG_SERVERS[@]}" env ORIGIN_TLS="$SITE/server" python3 -B \
        "$PYTHONPATH/origin.py" 0.0.0.0 "${SCRIPTED#*:}" "$@" >"$OUTSIDE/scripted"
    wait_for grep -q listening "$OUTSIDE/scripted"
}

has_heard() {
    (($(grep -cF -- "$1" "$SITE/heard") == ${2:-1}))
}

# assert_nginx_heard TEXT [COUNT]. It logs a request only after the response.
assert_nginx_heard() {
    wait_for has_heard "$@" || fail "nginx heard:" "$(<"$SITE/heard")"
}

# Certificates

@test "only a host that gets a secret is intercepted, unless excludeDomains lists it" {
    assert_has "$(client issuer inj.test:443)" "sbxsh session CA"
    assert_equal "$(client issuer ok.test:443)" "sbxsh test CA"

    intercept '{"excludeDomains": ["*.test:8002"]}'
    run fetch "https://$HTTP_1/" "https://$HTTP_2/"
    assert_output $'a page\na page'
    assert_nginx_heard "$HTTP_1 <Bearer $TOKEN>"
    assert_nginx_heard "$HTTP_2 <Bearer "
    assert_nginx_heard "$TOKEN" 1
}

@test "certificates for names and addresses pass strict checks, and are made once" {
    local v4 v6
    v4=$(address_of inj.test) v6=$(address_of v6.test)
    for host in "inj.test hostname" "$v4 ip" "[$v6] ip"; do
        intercept '{}' "${host% *}"
        run S 'for name in first second; do python3 "$0" certificate "$1:443" >$name || exit; done
            cmp first second && openssl x509 -in first -noout -issuer &&
            openssl verify -x509_strict -purpose sslserver -auth_level 2 "-verify_$2" "${1//[][]}" first' \
            "$PROGRAMS/secure_client.py" "${host% *}" "${host#* }"
        assert_success
        assert_output_has "sbxsh session CA"
    done
}

@test "the session's authority lasts for years, as a session may" {
    intercept '{}'
    run S 'openssl x509 -in "$SSL_CERT_FILE" -noout -subject -checkend $((3600 * 86400))'
    assert_success
    assert_output_has "sbxsh session CA"
}

@test "the admin's own authority signs, also one that is not a root" {
    (cd "$OUTSIDE" && certify_authority root &&
        certify_authority middle -CA root.crt -CAkey root.key && cat root.crt >>middle.crt)
    intercept '{"caCertPath": "'"$OUTSIDE"'/middle.crt", "caKeyPath": "'"$OUTSIDE"'/middle.key"}'
    assert_equal "$(client issuer "$HTTP_1")" middle
    run fetch --cacert "$OUTSIDE/root.crt" "https://$HTTP_1/"
    assert_output "a page"
    assert_nginx_heard "$TOKEN"

    intercept '{"caCertPath": "'"$OUTSIDE"'/middle.crt", "caKeyPath": "'"$OUTSIDE"'/root.key"}'
    run S true
    assert_status 125
    assert_output_has "caKeyPath is not the key of the first certificate"
}

@test "an origin that cannot be verified is sent nothing, whatever the client accepts" {
    for case in "$PRIVATE unable to get local issuer" "$MISNAMED hostname mismatch" \
        "$EXPIRED certificate has expired"; do
        run --separate-stderr fetch --insecure --include "https://${case%% *}/"
        assert_output_has "502 Bad Gateway"
        assert_has "$stderr" "cannot verify the certificate of ${case%% *}: ${case#* }"
    done
    SSL_CERT_FILE=$SITE/private-ca.crt run fetch "https://$PRIVATE/"
    assert_output_has "cannot verify"

    intercept '{"extraCaCertPaths": ["/absent.crt", "'"$SITE"'/private-ca.crt"]}'
    run fetch "https://$PRIVATE/" "https://$HTTP_1/"
    assert_output $'a page\na page'
    assert_nginx_heard GET 2
}

@test "a client that does not trust the authority is told what to do" {
    for _ in {1..5}; do
        run S 'exec curl -fsS "$@"' sh --cacert "$TEST_CA" --capath "$OUTSIDE" "https://$HTTP_1/"
        assert_failure
        assert_output_has "cannot intercept $HTTP_1: the client does not trust"
    done
}

# One host to a connection

@test "a hello or a Host for another host is refused, also on a later request" {
    run client certificate "$HTTP_1" ok.test
    assert_output_has ALERT_ACCESS_DENIED
    assert_output_has 'the TLS handshake names another host, "ok.test"'

    for request in 'GET /bad HTTP/1.1\r\nHost: ok.test:8001' 'GET https://ok.test:8001/bad HTTP/1.1' \
        'GET /bad HTTP/1.1\r\nHost: inj.test:8002'; do
        run client send "$HTTP_1" 'GET /?good HTTP/1.1\r\nHost: INJ.test.:8001\r\n\r\n' '?a page' \
            "$request"'\r\n\r\n'
        assert_output_has "200 OK"
        assert_output_has "403 Forbidden"
    done
    run S 'curl -sS "$0" --next -sS -H "Host: ok.test:8002" -w "%{http_version} %{num_connects}" "$1"' \
        "https://$HTTP_2/?good" "https://$HTTP_2/bad"
    assert_output_has ':authority or Host names another host, "ok.test:8002"'
    assert_output_has "2 0"
    assert_nginx_heard good 4
    assert_nginx_heard bad 0
}

@test "a client that ignores the proxy is intercepted and checked alike, in plain HTTP too" {
    run fetch --noproxy '*' "https://$HTTP_2/"
    assert_output "a page"
    assert_nginx_heard "$HTTP_2 <Bearer $TOKEN>"
    for url in http://ok.test/ http://ok.test:8000/; do
        run fetch --noproxy '*' --fail "$url"
        assert_success
        run fetch --noproxy '*' --include -H 'Host: no.test' "${url}bad"
        assert_output_has "403 Forbidden"
    done
    assert_nginx_heard bad 0
    refute_has "$(server_log ok.test)" bad
}

@test "ambiguous framing is refused in both directions" {
    local start='PUT /framed HTTP/1.1\r\nConnection: close\r\n' body='\r\n\r\n0\r\n\r\n'
    run client send "$HTTP_1" "${start}Transfer-Encoding: chunked$body"
    assert_output_has "201 Created"
    for headers in 'Transfer-Encoding: chunked\r\nContent-Length: 5' 'Transfer-Encoding: gzip, chunked' \
        'Content-Length: 5\r\nContent-Length: 5' 'Content-Length : 5' 'Content-Length: +5'; do
        run client send "$HTTP_1" "$start$headers$body"
        assert_output_has "400 Bad Request"
    done
    assert_nginx_heard PUT 1

    scripted 'HTTP/1.1 200 OK\r\nContent-Length: 5\r\nTransfer-Encoding: chunked'"$body"
    run fetch "https://$SCRIPTED/"
    assert_output_has "bad response from $SCRIPTED"
}

# Protocols

@test "either version of HTTP reaches an origin of either version, with the secret" {
    get() {
        fetch --write-out '%{http_version}' "$@"
    }
    assert_equal "$(get "https://$HTTP_2/?a")" $'a page\n2'
    assert_nginx_heard "HTTP/2.0 GET /?a $HTTP_2 <Bearer $TOKEN>"
    assert_equal "$(get --http1.1 "https://$HTTP_2/?b")" $'a page\n1.1'
    assert_nginx_heard "HTTP/1.1 GET /?b $HTTP_2 <Bearer $TOKEN>"
    assert_equal "$(get --tls-max 1.2 "https://$TLS_1_2/?c")" $'a page\n1.1'
    assert_nginx_heard "HTTP/1.1 GET /?c $TLS_1_2 <Bearer $TOKEN>"
    assert_equal "$(get --http1.1 "https://$ONLY_HTTP_2/")" $'a page\n1.1'
    assert_equal "$(get --proxy socks5h://127.0.0.1:1080 "https://$HTTP_2/?d")" $'a page\n2'
    assert_nginx_heard "GET /?d $HTTP_2 <Bearer $TOKEN>"
}

@test "a client with only HTTP/2 runs many requests at once, whatever the origin speaks" {
    for server in $HTTP_2 $HTTP_1 $ONLY_HTTP_2 $SHORT_LIVED; do
        run S 'node "$@"' many "$PROGRAMS/many.js" "$server" 150
        assert_output "150 pages"
    done
    assert_nginx_heard "<Bearer $TOKEN>" 450
}

@test "a kept connection stays one at the origin, and a new one resumes its TLS session" {
    run S 'curl -sS "$0?[1-5]" && curl -sS "$0?again"' "https://$HTTP_1/"
    assert_success
    assert_nginx_heard "resumed=." 5
    assert_nginx_heard "resumed=r" 1
    assert_equal "$(grep -o 'connection=[0-9]*' "$SITE/heard" | sort -u | wc -l)" 2
}

@test "100 Continue, chunks and trailers pass, and so does each event as it comes" {
    scripted 'HTTP/1.1 100 Continue\r\n\r\n' '?ping' \
        'HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n' \
        '9\r\ndata: 1\n\n\r\n' '?X-Sum: 1\r\n\r\n' '9\r\ndata: 2\n\n\r\n0\r\nX-Last: word\r\n\r\n'
    run client send "$SCRIPTED" \
        'POST / HTTP/1.1\r\nExpect: 100-continue\r\nTransfer-Encoding: chunked\r\n\r\n' \
        '?100 Continue' '5\r\nping\n\r\n' '?data: 1\n\n' '0\r\nX-Sum: 1\r\n\r\n'
    assert_output_has $'data: 2\n\n\n0\nX-Last: word'
    assert_has "$(<"$OUTSIDE/scripted")" "X-Sum: 1"
}

@test "a body that ends with its connection looks whole only if the origin's TLS says so" {
    scripted 'HTTP/1.1 200 OK\r\n\r\npart\n' .
    run client send "$SCRIPTED" 'GET / HTTP/1.0\r\n\r\n'
    assert_equal "${lines[-1]}" part
    end_process "$PID" || true
    scripted 'HTTP/1.1 200 OK\r\n\r\npart\n'
    run client send "$SCRIPTED" 'GET / HTTP/1.0\r\n\r\n'
    assert_output_has $'part\n<cut>'
}

@test "a WebSocket opens with the secret and carries messages both ways" {
    run client websocket "$WEBSOCKET"
    assert_output $'greeting\nTrue\nTrue\nclosed with 1000'
    grep -qx "websocket Bearer $TOKEN" "$SITE/output"
}

@test "gRPC streams both ways with the secret, and keeps its status, trailers and cancellation" {
    run client rpc "$GRPC"
    assert_output "True
True
[] OK {'x-last': 'word'}
NOT_FOUND no such thing
waiting"
    grep -qx "grpc Bearer $TOKEN" "$SITE/output"
    wait_for grep -qx "grpc cancelled" "$SITE/output"
}

@test "git clones from its HTTP backend, and pushes a pack in chunks" {
    serve_repo "$REPO" project
    S 'git clone -q https://inj.test/git/project.git /tmp/copy && cd /tmp/copy &&
        head -c 3000000 /dev/urandom >noise && git add noise && git commit -qm Noise && git push -q'
    assert_equal "$(git -C "$SERVER_GIT/project.git" log -1 --format=%s)" Noise
}

@test "50 MB pass whole each way in each version, in bounded memory" {
    local digest
    digest=$(sha256sum <"$SITE/files/large" | cut -d ' ' -f 1)
    background S 'pattern() { yes 0123456789abcde | head -c "$1"; }
        pattern "$1" | curl -sST - https://inj.test/upload
        pattern "$1" | curl -sST - "https://$2/" | sha256sum
        python3 "$0" stall "$2"; python3 "$0" stall "$3"; echo finished; exec sleep 600' \
        "$PROGRAMS/secure_client.py" "$LARGE" "$ONLY_HTTP_2" "$HTTP_1" >"$OUTSIDE/digests" 2>&1
    WAIT_SECONDS=60 wait_for grep -q finished "$OUTSIDE/digests"
    assert_equal "$(grep -c "$digest" "$OUTSIDE/digests")" 4
    skip_if_sanitized "ASan holds freed memory back"
    (($(awk '$1 == "VmHWM:" { print $2 }' "/proc/$(pgrep -nx sbxproxy)/status") < 16384))
}

@test "what is not HTTP is carried unread, and a server may speak first" {
    assert_equal "$(client issuer inj.test:443 postgresql)" "sbxsh test CA"
    run S 'python3 "$0" echo connect inj.test' "$PYTHONPATH/client.py"
    assert_output $'hello from inj.test\nwhole'
}

@test "plain HTTP in a tunnel gets the secret only by allowPlaintextInject" {
    run --separate-stderr fetch --proxytunnel "http://$PLAIN/"
    assert_output "a page"
    assert_nginx_heard GET
    assert_nginx_heard "$TOKEN" 0
    run --separate-stderr fetch --proxytunnel --http2-prior-knowledge "http://$CLEAR_HTTP_2/"
    assert_output "a page"

    sandbox '{"network": {"allowedDomains": ["inj.test"]}, "credentials": {"allowPlaintextInject": true,
        "envVars": [{"name": "TOKEN", "mode": "mask", "injectHosts": ["inj.test"]}]}}'
    run --separate-stderr fetch --proxytunnel "http://$PLAIN/" "https://$HTTP_1/"
    assert_output $'a page\na page'
    assert_nginx_heard GET 3
    assert_nginx_heard "$PLAIN <Bearer $TOKEN>"
    assert_nginx_heard "$TOKEN" 1
}

# Bounds

@test "past maxTunnels an intercepted host gets a 503, until a connection closes" {
    intercept '{"maxTunnels": 2}'
    run --separate-stderr client crowd "$HTTP_1" ok.test:443
    assert_output $'503 200\n200'
    assert_has "$stderr" "network.tlsTerminate.maxTunnels"
}

@test "handshakeTimeoutMs ends the wait for a client, and for an origin" {
    intercept '{"handshakeTimeoutMs": 300}'
    run client mute "$HTTP_1"
    assert_output_has "the client's handshake took longer than network.tlsTerminate.handshakeTimeoutMs"

    blames_the_origin() {
        run fetch "https://$SCRIPTED/"
        assert_output_has "the TLS handshake with $SCRIPTED took longer than"
    }
    scripted
    kill -STOP "$PID"
    # On a busy machine curl may itself be too late.
    wait_for blames_the_origin
}
