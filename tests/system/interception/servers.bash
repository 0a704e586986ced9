# Real servers for the interception tests, on every address of the test servers' namespace.
# shellcheck disable=SC2034 # The tests use the variables.

SITE=$BATS_FILE_TMPDIR/site
PROGRAMS=$CHECKOUT/tests/system/interception
LARGE=50000000

# The first eight are nginx's.
PLAIN=inj.test:8000
HTTP_1=inj.test:8001
HTTP_2=inj.test:8002      # and HTTP/1.1
SHORT_LIVED=inj.test:8003 # ends a connection after three requests
TLS_1_2=inj.test:8004
PRIVATE=inj.test:8005 # certified by private-ca.crt
MISNAMED=inj.test:8006
EXPIRED=inj.test:8007
ONLY_HTTP_2=inj.test:8010 # nghttpd
CLEAR_HTTP_2=inj.test:8011
WEBSOCKET=inj.test:8020
GRPC=inj.test:8021
SCRIPTED=inj.test:8030

AMONG_SERVERS=(as_root nsenter --net=/run/netns/servers --setuid "$(id -u)" --setgid "$(id -g)")

# certify NAME ARGUMENT...: makes NAME.crt and NAME.key in the current folder.
certify() {
    openssl req -config /dev/null -x509 -noenc -newkey ec -pkeyopt ec_paramgen_curve:P-256 \
        -subj "/CN=$1" -keyout "$1.key" -out "$1.crt" "${@:2}" 2>/dev/null
}

certify_authority() {
    certify "$@" -addext basicConstraints=critical,CA:TRUE -addext keyUsage=critical,keyCertSign \
        -addext subjectKeyIdentifier=hash
}

make_certificates() {
    local by_test_ca=(-CA "$TEST_CA" -CAkey "$HOST_STATE/servers/ca.key")
    cp "$HOST_STATE"/servers/server.{crt,key} .
    certify_authority private-ca
    certify private -CA private-ca.crt -CAkey private-ca.key -addext subjectAltName=DNS:inj.test
    certify misnamed "${by_test_ca[@]}" -addext subjectAltName=DNS:no.test
    certify current -addext subjectAltName=DNS:inj.test
    # Its last second is this one.
    openssl x509 -in current.crt "${by_test_ca[@]}" -days 0 -out expired.crt
    wait_for not openssl x509 -in expired.crt -noout -checkend 0 >/dev/null
    mv current.key expired.key
}

listens() {
    (: <"/dev/tcp/${1/://}") 2>/dev/null
}

serve() {
    "${AMONG_SERVERS[@]}" "$@" >>output 2>&1 3>&- &
    echo $! >>pids
    disown
}

servers_start() {
    guest_unpack nginx
    mkdir -p "$SITE/files"
    cd "$SITE" || return
    make_certificates
    echo "a page" >files/index.html
    yes 0123456789abcde | head -c $LARGE >files/large
    cp "$PROGRAMS/nginx.conf" .
    serve nginx -e errors -p "$SITE" -c nginx.conf
    serve nghttpd --htdocs files --echo-upload --trailer 'x-last: word' "${ONLY_HTTP_2#*:}" \
        server.key server.crt
    serve nghttpd --htdocs files --no-tls "${CLEAR_HTTP_2#*:}"
    serve python3 -B "$PROGRAMS/services.py" "${WEBSOCKET#*:}" "${GRPC#*:}"
    for server in $PLAIN $ONLY_HTTP_2 $CLEAR_HTTP_2 $WEBSOCKET $GRPC; do
        wait_for listens "$server" || fail "$(cat output errors)" || return
    done
}

servers_stop() {
    xargs kill -KILL <"$SITE/pids"
}
