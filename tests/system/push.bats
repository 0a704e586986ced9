#!/usr/bin/env bats
# git.push, against real git on both sides.

load helpers
load managed/helpers
load push/helpers
load ssh_keys/helpers
load interception/servers

OURS=https://ok.test/git/ours/app.git

setup() {
    common_setup
    serve_repo "$REPO" ours/app
    serve_repo "$REPO" theirs/app
    git commit -q --allow-empty -m change
    pushes "$AGENT_BRANCHES"
}

start_http_2() {
    guest_unpack nginx
    mkdir -p "$SITE"
    rm -f "$SITE/pids"
    cp "$HOST_STATE"/servers/server.{crt,key} "$SITE"
    sed "s/@ADDRESS@/$(address_of ok.test)/" "$CHECKOUT/tests/system/push/nginx.conf" >"$SITE/nginx.conf"
    (cd "$SITE" && serve nginx -e errors -p "$SITE" -c nginx.conf)
    at_teardown servers_stop
    wait_for listens ok.test:8443
}

# Writes the body of a push that makes REF point to the commit that the server has.
write_body() {
    local line
    line="$(printf %040d 0) $(git rev-parse HEAD~) $1"
    printf '%04x%s0000' $((${#line} + 4)) "$line" >body
    git pack-objects -q --stdout </dev/null >>body
}

name_port() {
    SETTINGS=$(jq --arg host "$1" '.sandbox.network.allowedDomains += [$host]' <<<"$SETTINGS")
}

# post URL [CURL_ARG...]
post() {
    S 'curl -sS --path-as-is -H Content-Type:application/x-git-receive-pack-request \
        --data-binary @body -w "=%{http_code}" "$@"' curl "$@"
}

@test "a push reaches the listed refs, and git shows why another is refused" {
    S "git push $OURS HEAD:refs/heads/agent/x HEAD:refs/heads/agent/deep/y"

    run S "git push $OURS HEAD:main HEAD:refs/heads/agent/z"
    assert_status 1
    assert_output_has "! [remote rejected] HEAD -> main (sbxsh: git.push ("
    assert_output_has "allows only refs/heads/agent/*)"
    assert_output_has "HEAD -> agent/z (sbxsh: another ref is refused)"
    run S "git push $OURS HEAD:refs/tags/agent/v1"
    assert_status 1
    assert_equal "$(remote_refs ours/app)" "agent/deep/y agent/x main"
    assert_equal "$(git -C "$SERVER_GIT/ours/app.git" rev-parse main)" "$(git rev-parse HEAD~)"
}

@test "a push to an unlisted repository or host is refused, and fetching is not" {
    for url in https://ok.test/git/theirs/app.git http://ok.test/git/theirs/app.git \
        https://no.test/git/ours/app.git; do
        S "git ls-remote $url main && git clone -q $url /tmp/\$RANDOM"
        run S "git push $url HEAD:refs/heads/agent/x"
        assert_status 128
        assert_output_has "remote: sbxsh: blocked GET"
        assert_output_has "allows only ok.test/git/ours/*"
    done
    write_body refs/heads/agent/x
    run post https://ok.test/git/theirs/app.git/git-receive-pack
    assert_output_has "=403"
    assert_equal "$(remote_refs ours/app) $(remote_refs theirs/app)" "main main"
}

@test "a deletion needs delete = true in an entry for that ref" {
    S "git push $OURS HEAD:refs/heads/agent/x HEAD:refs/heads/agent/tmp/y"
    pushes "$AGENT_BRANCHES"', {"repositories": ["ok.test/**"], "refs": ["refs/heads/agent/tmp/*"],
                                "delete": true}'
    S "git push $OURS :agent/tmp/y"
    run S "git push $OURS :agent/x"
    assert_status 1
    assert_output_has "allows no deletion without delete = true"
    assert_equal "$(remote_refs ours/app)" "agent/x main"
}

@test "a large push, which git sends in chunks, is judged over HTTP/1.1 and HTTP/2" {
    start_http_2
    head -c 3000000 /dev/urandom >large
    git add large && git commit -q -m large

    for url in $OURS https://ok.test:8443/git/ours/app.git; do
        run S "git push $url HEAD:main"
        assert_status 1
        assert_output_has "! [remote rejected] HEAD -> main (sbxsh: git.push"
    done
    run S "git push https://no.test:8443/git/ours/app.git HEAD:refs/heads/agent/x"
    assert_output_has "allows only ok.test/git/ours/*"
    S "git push https://ok.test:8443/git/ours/app.git HEAD:refs/heads/agent/two"
    assert_has "$(<"$SITE/heard")" "HTTP/2.0 POST /git/ours/app.git/git-receive-pack"
    head -c 3000000 /dev/urandom >large
    git commit -q -a -m again
    S "git push $OURS HEAD:refs/heads/agent/one"
    assert_equal "$(remote_refs ours/app)" "agent/one agent/two main"
}

@test "a gzipped push is judged, and one that can't be read is refused" {
    write_body refs/heads/agent/x && gzip body && mv body.gz body
    post $OURS/git-receive-pack -H Content-Encoding:gzip -H Transfer-Encoding:chunked
    forget_logs

    write_body refs/heads/other && gzip body && mv body.gz body
    run post $OURS/git-receive-pack -H Content-Encoding:gzip
    assert_output_has "it updates refs/heads/other"
    for coding in br 'gzip, gzip' ''; do
        run post $OURS/git-receive-pack -H "Content-Encoding:$coding"
        assert_output_has "git.push can't judge this push"
    done
    write_body refs/heads/agent/../other
    run post $OURS/git-receive-pack
    assert_output_has "the name of a ref is not valid"
    refute_has "$(server_log ok.test)" POST
    assert_equal "$(remote_refs ours/app)" "agent/x main"
}

@test "no other spelling of the URL takes a push past the rules" {
    write_body refs/heads/other
    pushes '{"repositories": ["ok.test/**"], "refs": ["refs/*"]}'
    post https://ok.test/git/theirs/app.git/git-receive-pack
    pushes '{"repositories": ["ok.test/git/ours/**"], "refs": ["refs/heads/agent/*"]}'
    forget_logs

    for url in $OURS/git-receive-pack{/,?a,\;a,%00,%20} $OURS/{git-%72eceive,git-%2572eceive}-pack \
        $OURS/GIT-RECEIVE-PACK $OURS//git-receive-pack $OURS/x \
        https://{OK.TEST,ok.test.,ok.test:443}/git/ours/app/git-receive-pack \
        http://ok.test{,:8080}/git/ours/app.git/git-receive-pack; do
        run post "$url"
        assert_output_has "=403"
    done
    run post $OURS/git-receive-pack -X GET
    assert_output_has "=403"
    run S "curl -sS -T body $OURS/refs/heads/other"
    assert_output_has "it goes by WebDAV"
    write_body refs/heads/agent/x
    for path in ours/../theirs ours/%2e%2e/theirs ours/..%2ftheirs; do
        run post "https://ok.test/git/$path/app.git/git-receive-pack"
        assert_output_has "=403"
    done
    assert_equal "$(server_log ok.test | grep -vc connect)" 0
}

@test "a host with git.push takes no connection that the proxy can't read" {
    local other_protocol='timeout 20 openssl s_client -quiet -alpn other -connect "$0":443 </dev/null'
    allow_hosts ok.test
    S 'exec 3<>/dev/tcp/ok.test/80; printf "GET  / HTTP/1.0\r\n\r\n" >&3; grep hello <&3'
    pushes "$AGENT_BRANCHES"
    forget_logs

    for host in ok.test no.test; do
        run S "$other_protocol" $host
        assert_output_has "must see each request, but the client's TLS is for another protocol"
        run S 'exec 3<>/dev/tcp/$0/80; printf "GET  / HTTP/1.0\r\n\r\n" >&3; cat <&3' $host
        assert_output_has "must see each request, but the client speaks neither TLS nor HTTP"
        refute_has "$(server_log $host)" GET
    done
    S 'head -1 </dev/tcp/no.test/7'

    pushes "$AGENT_BRANCHES" '"tlsTerminate": {"excludeDomains": ["ok.test"]}'
    run S "git push $OURS HEAD:main"
    assert_output_has "must see each request, but network.tlsTerminate.excludeDomains lists it"
}

@test "ssh goes to port 22 of a listed host, and elsewhere only where check warns of it" {
    forge_start
    make_key own
    cp "$KEYS/own" .
    S "ssh -i own git@ok.test true" </dev/null
    for server in ok.test:2222 no.test:22; do
        pushes "$AGENT_BRANCHES"
        run S "ssh -i own ssh://git@$server true" </dev/null
        assert_status 255
        assert_output_has "to let it through unread, add \"$server\" to network.allowedDomains"

        name_port $server
        S "ssh -i own ssh://git@$server true" </dev/null
        assert_has "$(sbxctl check --settings "$SETTINGS" 2>&1)" "not HTTP to $server"
    done
    sandbox '{"network": {"allowedDomains": ["no.test"]}, "git": {"push": []},
              "credentials": {"sshKeys": [{"path": "'"$KEYS"'/own", "hosts": ["git@no.test"]}]}}'
    S "ssh git@no.test true" </dev/null
}

@test "another port of another host takes nothing unread, unless allowedDomains names that port" {
    local url=https://no.test:8443/git/ours/app.git/git-receive-pack
    start_http_2
    write_body refs/heads/other
    run post $url --no-alpn
    assert_output_has "=403"
    run S 'exec 3<>/dev/tcp/no.test/8080; printf "GET  / HTTP/1.0\r\n\r\n" >&3; cat <&3'
    assert_output_has "must see each request, but the client speaks neither TLS nor HTTP"
    run S 'openssl s_client -quiet -alpn other -connect no.test:8443 </dev/null'
    assert_output_has 'add "no.test:8443" to network.allowedDomains'
    assert_equal "$(remote_refs ours/app)" main

    name_port no.test:8443
    run S 'openssl s_client -connect no.test:8443 </dev/null'
    assert_output_has "sbxsh test CA"
    # Over HTTP/2, curl 7.88 may take the end of a refused upload for an error, and drop the 403.
    run post $url
    assert_output_has "sbxsh: blocked POST $url"
    assert_equal "$(remote_refs ours/app)" main
}

@test "a push with a certificate is judged by the refs in it" {
    ssh-keygen -q -t ed25519 -N "" -f signer
    git -C "$SERVER_GIT/ours/app.git" config receive.certNonceSeed seed
    git config gpg.format ssh
    git config user.signingKey "$PWD/signer"

    S "git push --signed $OURS HEAD:refs/heads/agent/x"
    run S "git push --signed $OURS HEAD:main"
    assert_output_has "! [remote rejected] HEAD -> main (sbxsh: git.push"
}

@test "a push must pass the entries of every scope, and an empty list allows none" {
    managed_policy <<<'sandbox = { git = { push = (
        { repositories = [ "ok.test/git/ours/app" ]; refs = [ "refs/heads/agent/a*" ]; } ); }; };'
    pushes '{"repositories": ["ok.test/**"], "refs": ["refs/heads/main", "refs/heads/*z"]}'
    S "git push $OURS HEAD:refs/heads/agent/az"
    for ref in main agent/ab agent/bz; do
        not S "git push $OURS HEAD:refs/heads/$ref"
    done

    pushes ""
    run S "git push $OURS HEAD:refs/heads/agent/abz"
    assert_output_has "allows no push"
    assert_equal "$(remote_refs ours/app)" "agent/az main"
}

@test "an admin's entries bind an enrolled account, also in a command that runs already" {
    local policy='sandbox = { network = { allowedDomains = [ "ok.test" ]; }; git = { push = (
        { repositories = [ "ok.test/git/ours/*" ]; refs = [ "refs/heads/%s/*" ]; } ); }; };'
    local wide='{"sandbox": {"git": {"push": [{"repositories": ["*/**"], "refs": ["refs/*"]}]}}}'
    make_account agent
    enroll agent
    daemon_start
    managed_policy <<<"${policy/\%s/agent}"
    A --settings "$wide" -c "git clone -q $OURS app && cd app &&
        git push -q origin HEAD:agent/x && ! git push -q origin HEAD:other"
    wait_for audit_has '"refused".*it updates refs/heads/other'

    background A -c 'cd app; touch ../started; until git push -q origin HEAD:new/y; do sleep 0.1; done
                     ! git push -q origin HEAD:agent/z'
    wait_for test -e /home/agent/work/started
    managed_policy <<<"${policy/\%s/new}"
    wait "$PID"
    assert_equal "$(remote_refs ours/app)" "agent/x main new/y"
}

@test "check warns where ssh or an API goes round git.push, until that way is closed" {
    local push='"git": {"push": [{"repositories": ["github.com/org/*"], "refs": ["refs/*"]}]}'
    sandbox '{"presets": ["github"], '"$push"'}'
    run sbxctl check --settings "$SETTINGS"
    assert_success
    assert_output_has "does not hold for a push over ssh, and github.com:22 is allowed"
    assert_output_has "does not hold for an API at api.github.com"

    sandbox '{"presets": ["github"], '"$push"', "network": {"deniedDomains": ["github.com:22"],
              "requests": [{"host": "api.github.com", "allow": ["GET /**"]}]}}'
    run sbxctl check --settings "$SETTINGS"
    refute_output_has "git.push"
}

@test "an entry that is not a host, a path and full refs is an error" {
    pushes '{"repositories": ["https://ok.test/a"], "refs": ["refs/*"]}'
    run S true
    assert_status 125
    assert_output_has "is not a host and a path"
    pushes '{"repositories": ["ok.test/a"], "refs": ["main"]}'
    run S true
    assert_output_has "is not the full name of a ref"
}
