#!/usr/bin/env bats
# Programs that ignore the proxy variables.

load helpers

HERE=$BATS_TEST_DIRNAME/direct

# Like S, with no proxy variable set.
D() {
    S 'unset $(compgen -e | grep -i proxy); '"$1" "${@:2}"
}

# greeting HOST [PORT]: prints the first line of a server that speaks first.
greeting() {
    D 'head -n 1 <"/dev/tcp/$0/$1"' "$1" "${2:-7}"
}

# host_file PATH: gives the host's file the text of stdin, until teardown.
host_file() {
    [[ -e $OUTSIDE/${1##*/} ]] || cp "$1" "$OUTSIDE"
    at_teardown as_root install -m 644 "$OUTSIDE/${1##*/}" "$1"
    as_root install -m 644 /dev/stdin "$1"
}

@test "an allowed name is reached by HTTP, HTTPS and a protocol whose server speaks first" {
    allow_hosts ok.test v6.test
    run D 'curl -fsS http://ok.test/ https://ok.test/ http://ok.test:8080/ https://v6.test/'
    assert_output "$(printf 'hello from %s\n' ok.test ok.test ok.test v6.test)"
    assert_equal "$(greeting OK.test.)" "hello from ok.test"
    assert_equal "$(D 'curl -fsS https://ok.test/bytes/20000000 | wc -c')" 20000000
}

@test "a name keeps one address, which no query outside has given" {
    allow_hosts '*.test'
    run D 'for name in ok.test OK.test. no.test; do getent ahostsv4 $name | head -n 1; done'
    [[ ${lines[0]} == 198.1[89].* && ${lines[2]} == 198.1[89].* ]]
    assert_equal "${lines[1]%% *}" "${lines[0]%% *}"
    [[ ${lines[2]%% *} != "${lines[0]%% *}" ]]
    assert_equal "$(dns_log)" ""
}

@test "a refused lookup is told only to the command that made it" {
    allow_hosts ok.test
    background S 'touch started; until [ -e done ]; do sleep 0.1; done' 2>"$OUTSIDE/beside"
    wait_for test -e started
    run S 'getent ahostsv4 no.test'
    assert_output_has "blocked no.test"
    touch "done"
    wait "$PID"
    assert_file "$OUTSIDE/beside" ""
}

@test "a refused name does not resolve, stderr says why, and the resolver hears nothing" {
    allow_hosts no.test
    greeting no.test
    forget_logs

    sandbox '{"network": {"allowedDomains": ["*.ok.test"], "deniedDomains": ["sub.ok.test"]}}'
    run D 'curl -sS http://no.test/'
    assert_status 6
    assert_output_has "sbxsh: blocked no.test: not in network.allowedDomains"
    run greeting sub.ok.test
    assert_failure
    assert_output_has 'sbxsh: blocked sub.ok.test: network.deniedDomains "sub.ok.test"'
    assert_heard_nothing no.test
    assert_equal "$(dns_log)" ""
}

@test "a name that is allowed on one port is refused on the others" {
    allow_hosts ok.test:7
    assert_equal "$(greeting ok.test)" "hello from ok.test"
    forget_logs
    run D 'curl -fsS http://ok.test:8080/'
    assert_failure
    assert_output_has "sbxsh: blocked ok.test:8080: not in network.allowedDomains"
    assert_heard_nothing ok.test
}

@test "allowed addresses and ranges are reached, in both families, and no others" {
    allow_hosts "$(address_of ok.test)/31" "[$(address_of v6.test)]:7"
    assert_equal "$(greeting "$(address_of sub.ok.test)")" "hello from sub.ok.test"
    assert_equal "$(greeting "::ffff:$(address_of ok.test)")" "hello from ok.test"
    assert_equal "$(greeting "$(address_of v6.test)")" "hello from v6.test"
    run greeting "$(address_of no.test)"
    assert_failure
    assert_output_has "sbxsh: blocked $(address_of no.test):7: not in network.allowedDomains"
    assert_heard_nothing no.test
}

@test "an allowed name leads neither to the host itself nor to another server" {
    allow_hosts self.test ok.test
    run greeting self.test
    assert_output_has "sbxsh: blocked self.test:7: it resolves to $HOST_IPV4"
    run D 'curl -fsS --connect-to ::ok.test: https://no.test/'
    assert_failure
    assert_output_has 'the TLS handshake names another host, "no.test"'
}

@test "connect fails for a port that is closed or refused, and reaches an open one just once" {
    local v6
    v6=$(address_of v6.test)
    allow_hosts ok.test no.test:7 "[$v6]" absent.test
    for open in ok.test/{7,80,443} no.test/7 "$v6/7"; do
        D ': <"/dev/tcp/$0"' "$open"
    done
    wait_for assert_heard no.test
    assert_equal "$(server_log no.test)" "no.test:7 connect"

    for shut in ok.test/81 no.test/{80,443} "$v6/81" absent.test/7 "$(address_of inj.test)/7"; do
        run D ': <"/dev/tcp/$0"' "$shut"
        assert_status 1
        assert_output_has "connect: Connection refused"
    done
    assert_heard_nothing inj.test
}

@test "many programs that connect at once each learn whether their port is open" {
    allow_hosts ok.test
    run D 'python3 -c "$0"' '
import select, socket
address = socket.gethostbyname("ok.test")
calls = [(socket.socket(), port) for port in (7, 81) * 100]
for call, port in calls:
    call.setblocking(False)
    call.connect_ex((address, port))
for call, port in calls:
    select.select([], [call], [])
    assert bool(call.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)) == (port == 81)
    call.setblocking(True)
    assert port == 81 or call.recv(5) == b"hello"'
    assert_success
}

@test "stderr says why an allowed host gave a reset" {
    allow_hosts '*.test'
    run greeting absent.test
    assert_output_has "sbxsh: cannot resolve absent.test: no such host"
    run greeting ok.test 81
    assert_output_has "sbxsh: cannot connect to ok.test:81: Connection refused"
}

@test "UDP works on localhost, and fails at once for an allowed address" {
    allow_hosts "$DNS_ADDRESS" 2001:db8::/64
    D 'echo query >/dev/udp/127.0.0.1/5353 && echo query >/dev/udp/::1/5353'
    for address in "$DNS_ADDRESS" "$(address_of v6.test)"; do
        run D "echo query >/dev/udp/$address/53"
        assert_output_has "Operation not permitted"
    done
}

@test "malformed queries leave the name server at work, and open connections open" {
    allow_hosts ok.test
    run D 'exec 5<>/dev/tcp/ok.test/7; read -r <&5
        for query in x "\0\1\1\0\0\1\0\0\0\0\0\0\300\14\0\1\0\1" "\0\1\1\0\0\0\0\0\0\0\0\0" \
                "\0\1\1\0\0\1\0\0\0\0\0\0\77ok"; do
            printf "$query" >/dev/udp/127.0.0.1/53
        done; head -n 1 </dev/tcp/ok.test/7; echo still there >&5; head -n 1 <&5'
    assert_output $'hello from ok.test\nstill there'
}

@test "a SOCKS client may look the name up itself" {
    allow_hosts ok.test
    assert_equal "$(D 'curl -fsS --socks5 127.0.0.1:1080 https://ok.test/')" "hello from ok.test"
}

@test "names resolve whatever the host's resolver files say" {
    allow_hosts ok.test db.corp
    host_file /etc/hosts <<<$'127.0.0.1 localhost mine\n'"$(address_of inj.test) db.corp"
    host_file /etc/nsswitch.conf <<<'hosts: files [NOTFOUND=return] resolve [!UNAVAIL=return]'
    assert_equal "$(greeting db.corp)" "hello from inj.test"
    run D 'getent ahostsv4 mine test-host app.localhost | cut -d " " -f 1 | uniq'
    assert_output 127.0.0.1

    host_file /etc/resolv.conf </dev/null
    printf 'nameserver %s\nsearch corp test\noptions use-vc ndots:5\n' "$DNS_ADDRESS" >"$OUTSIDE/stub"
    as_root ln -sf "$OUTSIDE/stub" /etc/resolv.conf
    run greeting ok.test
    assert_output "hello from ok.test"
    rm "$OUTSIDE/stub"
    D 'getent ahosts ok.test'
    as_root rm /etc/resolv.conf
    D 'getent ahosts ok.test'
}

@test "names still resolve after the host has replaced resolv.conf" {
    allow_hosts ok.test
    background S 'touch ready; until [[ -e replaced ]] && getent ahosts ok.test; do sleep 0.02; done'
    wait_for test -e ready
    host_file /etc/resolv.conf <<<"nameserver $DNS_ADDRESS"
    touch replaced
    wait_for gone "$PID"
    wait "$PID"
}

@test "a masked variable is swapped on the way, and only for its host" {
    sandbox '{"network": {"allowedDomains": ["ok.test", "inj.test"], "tlsTerminate": {}},
        "credentials": {"envVars": [{"name": "KEY", "mode": "mask", "injectHosts": ["inj.test"]}]}}'
    KEY=the-real-secret D '[[ $KEY != *real* ]] &&
        curl -sS -H "Authorization: Bearer $KEY" https://{inj,ok}.test/private/'
    assert_heard inj.test "login=Bearer the-real-secret"
    assert_heard ok.test "login=Bearer "
    refute_has "$(server_log ok.test)" the-real-secret
}

@test "Node's fetch and c-ares reach allowed names, and no others" {
    allow_hosts ok.test
    run --separate-stderr D 'node -e "$0"' '(async () => {
        const dns = require("dns").promises;
        process.stdout.write(await (await fetch("https://ok.test/")).text());
        console.log((await dns.resolve4("ok.test"))[0] === (await dns.lookup("ok.test")).address);
        console.log(await dns.resolve4("no.test").catch(error => error.code));
    })()'
    assert_output $'hello from ok.test\ntrue\nENOTFOUND'
}

@test "Java's HttpClient reaches an allowed name, and Java finds the machine's own" {
    allow_hosts ok.test
    host_file /etc/hosts <<<"$HOST_IPV4 test-host"
    run D 'java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC "$0" http://ok.test/' "$HERE/Fetch.java"
    assert_output $'127.0.0.1\nhello from ok.test'
}

@test "Go's own resolver gives the address that libc does" {
    allow_hosts ok.test
    run --separate-stderr D 'getent ahosts ok.test | head -n 1; go run "$0" ok.test no.test' \
        "$HERE/lookup.go"
    assert_equal "${lines[*]:1}" "${lines[0]%% *} not found"
}

@test "plain ssh logs in to an allowed host" {
    guest_install openssh-server
    ssh-keygen -q -t ed25519 -N "" -f key
    as_root mkdir -p /run/sshd
    as_root usermod -p '*' "$TEST_USER"
    as_root nsenter --net=/run/netns/servers /usr/sbin/sshd -f /dev/null -h "$REPO/key" \
        -o "AuthorizedKeysFile $REPO/key.pub" -o "StrictModes no" -o "PidFile $OUTSIDE/pid" 3>&-
    wait_for test -s "$OUTSIDE/pid"
    at_teardown as_root kill "$(<"$OUTSIDE/pid")"

    allow_hosts ok.test:22
    echo "ok.test $(<key.pub)" >known
    run D 'ssh -i key -o UserKnownHostsFile=known ok.test "echo \$SSH_CONNECTION"'
    assert_output_has " $(address_of ok.test) 22"
}

@test "psql queries an allowed host" {
    guest_unpack postgresql
    local programs=(/usr/lib/postgresql/*/bin)
    "${programs[0]}/initdb" --no-sync --auth trust "$OUTSIDE/data" >/dev/null
    echo "host all all all trust" >>"$OUTSIDE/data/pg_hba.conf"
    background as_root nsenter --net=/run/netns/servers setpriv --reuid "$UID" --regid "$(id -g)" \
        --clear-groups "${programs[0]}/postgres" -D "$OUTSIDE/data" -h '*' -k '' 2>"$OUTSIDE/log"
    wait_for grep -q "ready to accept" "$OUTSIDE/log"

    allow_hosts ok.test:5432
    run D '"$0/psql" -h ok.test -Atc "select inet_server_addr()" postgres' "${programs[0]}"
    assert_output "$(address_of ok.test)"
}

@test "where the kernel has no nftables, the proxy variables work and a lookup says so" {
    allow_hosts ok.test
    run python3 -B "$HERE/without_netfilter.py" sbxsh --settings "$SETTINGS" \
        -c 'curl -fsS http://ok.test/ && ! getent ahosts ok.test'
    assert_success
    assert_output_has "hello from ok.test"
    assert_output_has "sbxsh: ok.test can be reached only by the proxy variables"
}
