#!/usr/bin/env bats
# credentials.sshKeys, against real ssh, sshd and git.

load helpers
load managed/helpers
load ssh_keys/helpers

CLIENT=$CHECKOUT/tests/system/ssh_keys/client.py
BOTH='{"path": "~/deploy", "hosts": ["git@ok.test"]}, {"path": "~/signing", "sign": true}'

setup_file() {
    forge_start
    make_account agent
    enroll agent
    daemon_start
}

setup() {
    common_setup
    default_policy
    make_key deploy
    make_key signing
    cp "$KEYS"/{deploy,signing}{,.pub} ~
    keys "$BOTH"
}

keys() {
    sandbox '{"network": {"allowedDomains": ["ok.test", "no.test"]},
              "credentials": {"sshKeys": ['"$1"']}}'
}

make_remote() {
    as_account git rm -rf app.git
    as_account git git init -q --bare app.git
}

managed_keys() {
    managed_policy <<<'sandbox = { network = { allowedDomains = [ "ok.test", "no.test" ]; };
        credentials = { sshKeys = ( { secret = "DEPLOY"; hosts = [ "git@ok.test" ]; },
                                    { secret = "SIGNING"; sign = true; } ); }; };'
    store DEPLOY <~/deploy
    store SIGNING <~/signing
}

SIGNED_PUSH='git clone -q git@ok.test:app.git /tmp/app && cd /tmp/app &&
    git -c user.name=A -c user.email=a@ok.test commit -q -S --allow-empty -m signed &&
    git push -q origin HEAD:refs/heads/agent/x'

@test "git clones, signs and pushes over ssh with no set-up, by keys that it can't read" {
    make_remote
    git config --global user.signingKey 0123ABCD
    S "$SIGNED_PUSH"
    assert_equal "$(last_login)" "$(fingerprint deploy)"
    assert_equal "$(signer_of /home/git/app.git agent/x)" "$(fingerprint signing)"

    run S 'cat ~/deploy ~/signing /proc/*/environ; env; grep -rs "" /dev/.sbxsh/ssh /dev/shm /tmp'
    refute_output_has "$(sed -n 4p ~/deploy)"
    refute_output_has "$(sed -n 4p ~/signing)"
}

@test "a key logs in only as its user, and only to its hosts" {
    keys '{"path": "~/deploy", "hosts": ["ok.test", "git@no.test"]}'
    S 'ssh other@ok.test true && ssh git@no.test true'

    keys '{"path": "~/deploy", "hosts": ["git@[ok.test]:2222"]}'
    S 'ssh -p 2222 git@ok.test true'
    run S 'ssh -p 2222 other@ok.test true'
    assert_status 255
    assert_output_has "refused: credentials.sshKeys allows logins only to git@[ok.test]:2222"
    run S 'ssh -i ~/deploy.pub git@no.test true'
    assert_status 255
    assert_output_has "it has no key for this host"
}

@test "a signing key can't log in or sign other things, and a login key can't sign" {
    run S "python3 $CLIENT ~/signing.pub <<<''"
    assert_output_has "login refused commit signed"
    run S "python3 $CLIENT ~/deploy.pub <<<''"
    assert_output_has "login refused commit refused"
    run S 'ssh-keygen -Y sign -n file -f ~/signing.pub <README.md'
    assert_output_has "its keys sign for git, and in no other namespace"
    refute_output_has "BEGIN SSH SIGNATURE"

    keys '{"path": "~/signing", "sign": true}'
    run S 'ssh -i ~/signing.pub git@ok.test true'
    assert_status 255
    keys '{"path": "~/signing", "sign": true}, {"path": "~/signing", "hosts": ["git@ok.test"]}'
    S 'ssh git@ok.test true && git commit -q -S --allow-empty -m both'
}

@test "commands see just the keys of policy, and can't add, remove or lock any" {
    run S 'ssh-keygen -q -t ed25519 -N "" -f /tmp/own
           for change in /tmp/own "-d $HOME/deploy.pub" -D "-x"; do
               echo | SSH_ASKPASS_REQUIRE=never setsid ssh-add $change && exit 9
           done
           ssh-add -l >listed'
    assert_success
    assert_output_has "credentials.sshKeys alone says which keys it has"
    assert_file listed "256 $(fingerprint deploy) ~/deploy logs in to git@ok.test (ED25519)
256 $(fingerprint signing) ~/signing signs for git (ED25519)"
}

@test "keys of each type work from a variable, and as an editor saves them" {
    make_key rsa rsa
    make_key ecdsa ecdsa
    { printf '\xef\xbb\xbf' && sed 's/$/\r/' "$KEYS/ecdsa"; } >~/signing
    keys '{"secret": "FORGE", "hosts": ["git@ok.test"]}, {"path": "~/signing", "sign": true}'

    FORGE=$(<"$KEYS/rsa") S 'test -z "$FORGE" && ssh git@ok.test true &&
                             git commit -q -S --allow-empty -m ecdsa'
    assert_equal "$(last_login)" "$(fingerprint rsa)"
    assert_equal "$(signer_of .git HEAD)" "$(fingerprint ecdsa)"
}

@test "a key that can't be used says why, and the others still work" {
    ssh-keygen -q -t ed25519 -a 1 -N passphrase -f ~/locked
    keys '{"path": "~/locked", "sign": true}, {"path": "~/absent", "sign": true},
          {"path": "~/deploy.pub", "sign": true},
          {"path": "~/deploy", "hosts": ["git@sub.ok.test", "git@ok.test"]}'
    run S 'ssh-add -l && ssh git@ok.test true'
    assert_success
    assert_output_has "key ~/locked is not in the agent: it has a passphrase"
    assert_output_has "key ~/absent is not in the agent: it is not set, or can't be read"
    assert_output_has "key ~/deploy.pub is not in the agent: ssh-add does not take it"
    assert_output_has "no host key of sub.ok.test is known; add it to /home/$TEST_USER/.ssh/known_hosts"
}

@test "a person's known_hosts counts for their keys, and an account's never for root's" {
    cp /etc/ssh/ssh_known_hosts "/home/$TEST_USER/.ssh/known_hosts"
    at_teardown rm "/home/$TEST_USER/.ssh/known_hosts"
    account_file agent .ssh/known_hosts </etc/ssh/ssh_known_hosts
    as_root mv /etc/ssh/ssh_known_hosts{,.aside}
    at_teardown as_root mv /etc/ssh/ssh_known_hosts{.aside,}
    S 'ssh git@ok.test true'

    managed_keys
    run A -c 'ssh -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null git@ok.test true'
    assert_status 255
    assert_output_has "no host key of ok.test is known; add it to /etc/ssh/ssh_known_hosts"
}

@test "a project can't add a key, nor an enrolled account" {
    mkdir .claude
    echo '{"sandbox": {"credentials": {"sshKeys": ['"$BOTH"']}}}' >.claude/settings.json
    allow_hosts ok.test
    S 'test -z "$SSH_AUTH_SOCK"'

    store DEPLOY <~/deploy
    A --settings '{"sandbox": {"credentials": {"sshKeys": [{"secret": "DEPLOY", "sign": true}]}}}' \
        -c 'test -z "$SSH_AUTH_SOCK"'
}

@test "root's keys work for an enrolled account, and each use and refusal is audited" {
    make_remote
    managed_keys
    as_root find /var/log/sbxsh -type f -delete
    A -c "$SIGNED_PUSH"
    assert_equal "$(signer_of /home/git/app.git agent/x)" "$(fingerprint signing)"
    not A -c 'ssh other@ok.test true'

    wait_for audit_has "the ssh agent refused"
    assert_equal "$(events secret '[.name, .host, .port]')" '["DEPLOY","ok.test",22]
["SIGNING",null,0]
["DEPLOY","ok.test",22]'
    assert_equal "$(ps -o user= -C ssh-agent | sort -u)" sbxproxy
    end_sessions
    wait_for not pgrep -x ssh-agent
}

@test "a managed entry's path gives an enrolled account its own key, which it can't read inside" {
    account_file agent deploy <~/deploy
    managed_policy <<<'sandbox = { network = { allowedDomains = [ "ok.test" ]; };
        credentials = { sshKeys = ( { path = "~/deploy"; hosts = [ "git@ok.test" ]; } ); }; };'
    run A -c 'ssh git@ok.test true && ! grep -s PRIVATE ~/deploy'
    assert_success
    assert_equal "$output" ""
    assert_equal "$(last_login)" "$(fingerprint deploy)"
}

# follows_changes RUN ROTATE REMOVE: one command sees its keys change, also on an open connection.
follows_changes() {
    local answer
    coproc INSIDE {
        "$1" -c 'exec 4<&0; echo "$1" >/tmp/signing.pub; coproc python3 "$0" /tmp/signing.pub
            while read -r ask <&4; do
                if [[ $ask == old ]]; then
                    echo >&"${COPROC[1]}"; read -r ask <&"${COPROC[0]}"; echo "$ask"
                else
                    ssh git@ok.test echo in || echo out
                fi
            done 2>/dev/null; kill $COPROC_PID' "$CLIENT" "$(<~/signing.pub)" 3>&-
    }
    end_at_teardown "$INSIDE_PID"
    says() {
        echo "$1" >&"${INSIDE[1]}" && read -r answer <&"${INSIDE[0]}" && [[ $answer == "$2" ]]
    }
    logs_in_by_new_key() {
        says login in && [[ $(last_login) == "$(fingerprint deploy)" ]]
    }
    says old "login refused commit signed"
    logs_in_by_new_key

    make_key deploy
    make_key signing
    "$2" DEPLOY deploy
    "$2" SIGNING signing
    wait_for says old "login refused commit refused"
    wait_for logs_in_by_new_key
    "$3" DEPLOY deploy
    wait_for says login out
}

standalone() { sbxsh --settings "$SETTINGS" "$@"; }
replace_file() { cp "$KEYS/$2" ~/new && mv ~/new ~/"$2"; }
remove_file() { rm ~/"$2"; }
replace_secret() { as_root sbxctl secret set "$1" <"$KEYS/$2"; }
remove_secret() { as_root sbxctl secret remove "$1"; }

@test "a key's file that is replaced or removed counts for a running command" {
    follows_changes standalone replace_file remove_file
}

@test "a key that root rotates or removes counts for a running command" {
    managed_keys
    follows_changes A replace_secret remove_secret
}

@test "a key that is added to a running session counts from its next command" {
    allow_hosts ok.test no.test
    keep_session
    S 'curl -fsS http://ok.test/'
    managed_policy <<<'sandbox = { credentials = {
        sshKeys = ( { path = "~/deploy"; hosts = [ "git@ok.test" ]; } ); }; };'
    S 'pgrep -x sleep && ssh git@ok.test true'
}

@test "the keys are back for the next command when the process that starts the agents has died" {
    # With a mask, the new proxy is also told of earlier callers' values.
    export KEY=a-real-value-0123456789
    SETTINGS=$(jq -c '.sandbox.network.tlsTerminate = {} | .sandbox.credentials.envVars =
        [{name: "KEY", mode: "mask", injectHosts: ["ok.test"]}]' <<<"$SETTINGS")
    keep_session
    S 'ssh-add -l'
    proxy=$(pgrep -nx sbxproxy)
    kill -KILL "$(pgrep -nx sbxproxy-ssh)"
    wait_for gone "$proxy"
    S 'pgrep -x sleep && ssh git@ok.test true'
}

@test "a client that sends many requests at once gets each answer, and holds up no other" {
    keys '{"path": "~/deploy.pub", "sign": true}'
    cat >many.py <<'END'
import os, socket, subprocess
def send(count):
    agent = socket.socket(socket.AF_UNIX)
    agent.connect(os.environ["SSH_AUTH_SOCK"])
    agent.sendall(b"\0\0\0\1\x0b" * count)
    agent.shutdown(socket.SHUT_WR)
    return agent
print(len(send(3).makefile("rb").read()) // 9, "answers")
flood = send(10000)
flood.recv(1)
subprocess.run(["curl", "-fsS", "-o", "/dev/null", "http://ok.test/"], check=True)
print("done" if len(flood.recv(1 << 20)) >= 9 * 9999 else "still under way")
END
    run S 'python3 many.py'
    assert_success
    assert_output_has "3 answers"
    assert_output_has "still under way"
}

@test "an entry needs one source and one purpose, and check finds a host that is out of reach" {
    for entry in '{"hosts": ["ok.test"]}' '{"path": "~/deploy"}' \
        '{"path": "~/deploy", "sign": true, "hosts": ["ok.test"]}' \
        '{"path": "~/deploy", "hosts": ["ok.test>no.test"]}' \
        '{"path": "~/deploy", "hosts": ["*@ok.test"]}'; do
        keys "$entry"
        run S true
        assert_status 125
        assert_output_has sshKeys
    done
    keys '{"path": "~/deploy", "hosts": ["git@github.com", "git@ok.test"]}'
    run sbxctl check --settings "$SETTINGS"
    assert_output_has "github.com:22 is not in network.allowedDomains"
    refute_output_has ok.test:22
}
