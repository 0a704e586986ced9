#!/usr/bin/env bats
# sbxctl policy, why and check.

load helpers
load managed/helpers

# Prints a member of each line of `sbxctl policy --json` that has the given type.
rows() {
    python3 -c 'import json, sys
for row in map(json.loads, sys.stdin):
    if row["type"] == sys.argv[1]:
        print(*(row[name] for name in sys.argv[2:]))' "$@"
}

@test "why agrees with the kernel, outside and inside, on random trees and rules" {
    python3 "$BATS_TEST_DIRNAME/policy/agreement.py" 1 12
}

@test "why names the deciding rule and its line, outside and inside" {
    echo 'sandbox = {
        filesystem = { denyRead = [ ".env" ]; denyWrite = [ "~/kept" ]; allowWrite = [ "~/kept/a" ]; };
        network = { allowedDomains = [ "*.test" ]; deniedDomains = [ "no.test" ]; }; };' | managed_policy
    mkdir -p ~/kept/a && touch .env
    for how in eval S; do
        run "$how" 'sbxctl why read .env'
        assert_status 1
        assert_output "read $REPO/.env: refused: filesystem.denyRead \".env\" (/etc/sbxsh/policy.conf:2)"
        run "$how" 'sbxctl why write ~/kept/a/new'
        assert_status 1
        assert_output_has 'filesystem.denyWrite "~/kept"'
        run "$how" 'sbxctl why connect https://user@OK.test/path'
        assert_success
        assert_output 'connect ok.test:443: allowed: network.allowedDomains "*.test" (/etc/sbxsh/policy.conf:3)'
        run "$how" 'sbxctl why connect no.test:80'
        assert_status 1
        assert_output_has network.deniedDomains
        run "$how" 'sbxctl why read /etc/resolv.conf'
        assert_success
    done
    refute_looked_up no.test
    assert_heard_nothing ok.test
}

@test "why judges an address as the proxy does, and tells misuse from a refusal" {
    run sbxctl why --allow-host '*' connect localhost:81
    assert_status 1
    assert_output_has "a loopback address"
    sbxctl why --allow-host localhost:81 connect 127.0.0.1:81
    for words in "connect a%b" "run x" read; do
        # shellcheck disable=SC2086 # several words
        run sbxctl why $words
        assert_status 2
    done
    run sbxctl why --settings '{broken' read x
    assert_status 125
}

@test "policy gives each rule's source and each ignored rule's reason, and changes nothing" {
    mkdir .claude
    echo '{"sandbox": {"network": {"allowedDomains": ["no.test"]}}}' >.claude/settings.json
    sandbox '{"presets": ["ansible"], "allowDevToolAccess": true}'
    before=$(find "$HOME")
    run sbxctl policy --settings "$SETTINGS" -- npm install
    assert_success
    assert_output_has 'network.allowedDomains += "galaxy.ansible.com"  (--settings, as preset ansible)'
    assert_output_has "settings.json:1: network.allowedDomains \"no.test\" is ignored: a project may"
    assert_output_has "writable  $HOME/.npm: allowDevToolAccess"
    assert_equal "$(find "$HOME")" "$before"

    S true
    outside=$(sbxctl policy --json --settings "$SETTINGS" -- sbxctl | rows path path access)
    assert_has "$outside" "$HOME/.ansible writable"
    assert_equal "$(S 'sbxctl policy --json' | rows path path access)" "$outside"
}

@test "the copy inside is read-only, and holds neither a secret nor a proxy's password" {
    export KEY=hunter1 https_proxy=http://ann:hunter2@ok.test:8080
    sandbox '{"network": {"parentProxy": {"http": "http://ann:hunter3@ok.test:8080"}},
              "credentials": {"envVars": [{"name": "KEY", "mode": "mask"}]}}'
    run S 'cat /dev/.sbxsh/policy; sbxctl policy; sbxctl policy --json; echo >>/dev/.sbxsh/policy'
    assert_output_has 'http://***@ok.test:8080'
    assert_output_has 'name = "KEY"'
    assert_output_has "/dev/.sbxsh/policy: "
    assert_failure
    refute_output_has hunter
    run sbxctl policy --settings "$SETTINGS"
    assert_output_has 'http://***@ok.test:8080'
    refute_output_has hunter
}

@test "the daemon's folder is hidden whatever is granted" {
    as_root install -D -m 644 /dev/null /run/sbxsh/name
    at_teardown as_root rm -r /run/sbxsh
    assert_exists /run/sbxsh/name
    for rule in '"allowRead": ["/run/sbxsh"]' '"disabled": true'; do
        sandbox "{\"filesystem\": {$rule}}"
        assert_equal "$(S 'ls /run/sbxsh; echo ran')" ran
    done
}

@test "check warns of what cannot be meant, and fails only for what cannot be used" {
    echo '{"sandbox": {"excludedCommands": ["docker", "gh *"], "allowAppleEvents": true,
           "netwrok\u001b": {}, "filesystem": {"denyReed": []},
           "credentials": {"envVars": [{"name": "A", "mode": "mask", "injectHosts": ["inj.test"]}]}}}' >a.json
    run sbxctl check a.json
    assert_success
    assert_output_has 'did you mean "docker *"?'
    refute_output_has '"gh * *"'
    assert_output_has "it is for macOS"
    assert_output_has 'netwrok\x1b is ignored'
    assert_output_has "a.json:2: unknown key sandbox.filesystem.denyReed is ignored; did you mean sandbox.filesystem.denyRead?"
    assert_output_has '"inj.test" can never match'

    printf 'sandbox = {\n enabled = 1; };' >b.conf
    run sbxctl check b.conf a.json
    assert_status 1
    assert_output_has "b.conf:2: sandbox.enabled: expected true or false"
    assert_output_has "a.json: usable"
    mkfifo c.json
    for file in c.json /dev/zero absent.json; do
        run sbxctl check "$file"
        assert_status 1
    done
}

@test "check warns of an extract pattern that cannot be used" {
    local form='{"sandbox": {"network": {"tlsTerminate": {}}, "credentials": {
        "envVars": [{"name": "A", "mode": "mask", "extract": "%s"}],
        "files": [{"path": "~/b", "mode": "mask", "extract": "%s"}]}}}'
    # shellcheck disable=SC2059 # It is a format.
    printf "$form" 'a=(.+)' 'b=([^]+)' >good.json && printf "$form" 'a=(.+' '(?:b)' >bad.json
    run sbxctl check good.json
    assert_output "good.json: usable"
    run sbxctl check bad.json
    assert_success
    assert_output_has "bad.json:2: A will be denied, not masked: its extract pattern is invalid: missing closing parenthesis"
    assert_output_has "bad.json:3: ~/b will be denied, not masked: its extract pattern has no group"
}

@test "check reads a draft of managed policy with its includes and every account's entry" {
    echo 'sandbox = { userSettings = "narrow"; };' >part.inc
    printf '@include "part.inc"\naccounts = ({ users = ["ann"]; sandbox = { presets = ["nod"]; }; });' >a.conf
    run sbxctl check a.conf
    assert_success
    assert_output_has 'did you mean "node"?'
    assert_output_has "with 1 warning"
}

@test "check with no file covers all that applies here" {
    run sbxctl check
    assert_output "the policy here: usable"
    mkdir ~/.claude
    echo '{"sandbox": {"workspaces": ["~/absent"]}}' >~/.claude/settings.json
    run sbxctl check
    assert_status 1
    assert_output_has "is not a folder"
}

@test "an enrolled account is answered from the daemon's policy, which no flag or variable moves" {
    make_account agent
    enroll agent
    daemon_start
    echo 'sandbox = { workspaces = [ "~/work", "~/more" ];
                      filesystem = { denyRead = [ ".env", "~/notes" ]; }; };' | managed_policy
    as_account agent sh -c 'mkdir more; echo content | tee notes work/.env >work/code'
    agent() {
        as_account agent env --chdir more HOME=/var/empty "$@"
    }
    assert_equal "$(agent sbxctl policy --json | rows context mode workspace)" "managed /home/agent/more"
    agent sbxctl why read ../work/code
    for path in ../work/.env ../notes; do
        run agent sbxctl why --setting-sources local read "$path"
        assert_status 1
        assert_output_has filesystem.denyRead
    done
    run agent sbxctl why --add-dir ../work write ../work/code
    assert_status 1
    run agent sbxsh -c 'grep -ls content ../work/{code,.env} ../notes; sbxctl policy'
    assert_output_has $'../work/code\nMode: managed, inside a sandbox'

    daemon_stop
    run agent sbxctl why read ../work/code
    assert_status 125
}
