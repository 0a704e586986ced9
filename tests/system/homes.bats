#!/usr/bin/env bats
# Other users' homes, for an enrolled account.

load helpers
load managed/helpers

setup_file() {
    managed_host
    account_file plain notes <<<PRIVATE
}

setup() {
    managed_setup
}

# usage: neighbour NAME HOME [USERADD_ARG...]
neighbour() {
    as_root mkdir -p "${2%/*}"
    make_account "$1" --home-dir "$2" "${@:3}" 2>/dev/null
    account_file "$1" notes <<<PRIVATE
}

@test "an enrolled account reads its own home and no other, and is told why" {
    account_file agent notes <<<own
    assert_equal "$(as_account agent cat /home/plain/notes)" PRIVATE
    assert_equal "$(S 'cat /home/plain/notes')" PRIVATE
    assert_equal "$(H 'ls /home; cat notes; touch work/made')" $'agent\nown'
    run H 'cat /home/plain/notes'
    assert_ran_and_failed
    assert_output_has "blocked reading /home/plain/notes: other users' homes are hidden"
    run as_account agent sbxctl why read /home/plain/notes
    assert_failure
    assert_output_has "other users' homes are hidden"
    run H 'sbxctl why read /root/.profile'
    assert_output_has "other users' homes are hidden"
}

@test "homes are hidden wherever passwd puts them, and system accounts' folders are not" {
    neighbour far /var/far
    neighbour linked /var/linked
    as_root ln -s /var/linked /home/linked
    at_teardown as_root rm /home/linked
    as_root usermod --home /home/linked linked
    at_teardown as_root usermod --home /var/linked linked
    neighbour service /var/lib/service --system
    for home in / /usr/sbin /etc /var/tmp; do
        as_root useradd --no-create-home --no-log-init --home-dir "$home" "odd${home//\//-}"
        at_teardown as_root userdel "odd${home//\//-}"
    done
    notes=(/var/{far,linked,lib/service}/notes)
    assert_equal "$(as_account agent cat "${notes[@]}" | grep -c PRIVATE)" 3
    run H "cat ${notes[*]} 2>&1; ls /usr/sbin/nologin /etc/passwd /var/tmp /var/cache"
    assert_success
    refute_output_has PRIVATE
}

@test "with a directory service, folders of homes are found by their names" {
    as_root install -D -m 644 /dev/stdin /var/Users/a/alice/notes <<<PRIVATE
    as_root cp /etc/nsswitch.conf /var/Users/switch
    at_teardown as_root rm -r /var/Users
    assert_equal "$(H 'cat /var/Users/a/alice/notes')" PRIVATE
    at_teardown as_root cp /var/Users/switch /etc/nsswitch.conf
    as_root sed -i '/^passwd:/ s/$/ ldap/' /etc/nsswitch.conf
    assert_equal "$(H 'ls -A /var/Users; ls -d /var/cache')" /var/cache
}

@test "the first secret that an admin saves in /etc/environment never shows to a running command" {
    as_root cp /etc/environment /var/environment
    at_teardown as_root mv /var/environment /etc/environment
    background H 'touch work/waits; until [ -e work/saved ]; do sleep 0.02; done; cat /etc/environment >work/part; mv work/{part,read}'
    wait_for test -e /home/agent/work/waits
    init=$(pgrep -nx -u agent sbxsh-init)
    as_root kill -STOP "$init"
    as_root install -m 644 /dev/stdin /etc/environment <<<'MY_TOKEN=PRIVATE0123456789'
    as_account agent touch work/saved
    wait_for test -e /home/agent/work/read
    as_root kill -CONT "$init"
    wait "$PID"
    refute_has "$(</home/agent/work/read)" PRIVATE
}

@test "a home that is made while a command runs is hidden from it" {
    neighbour first /var/people/first
    background H 'touch work/ready; until [ -e work/go ]; do sleep 0.02; done
        cat /home/late/notes /var/people/second/notes >work/seen 2>&1; true'
    wait_for test -e /home/agent/work/ready
    neighbour late /home/late
    neighbour second /var/people/second
    as_account agent touch work/go
    wait "$PID"
    assert_equal "$(grep -c "No such file" /home/agent/work/seen)" 2
}

@test "a workspace or a managed grant in another's home works, and shows no more of it" {
    as_account plain git init -q .
    at_teardown as_root rm -rf /home/plain/{.git,shared,docs,drop}
    as_root install -d -o agent /home/plain/{shared,drop}
    as_root install -D -m 644 /dev/stdin /home/plain/docs/file <<<docs
    managed_policy <<<'sandbox = { workspaces = [ "/home/plain/shared" ]; filesystem = {
        allowRead = [ "/home/plain/docs" ]; allowWrite = [ "/home/plain/drop" ]; }; };'
    run H 'cd /home/plain && touch shared/a drop/b && cat docs/file && ls -A'
    assert_output $'docs\ndocs\ndrop\nshared'
}

@test "nothing that the account chooses uncovers another's home" {
    grant='{"sandbox": {"filesystem": {"allowRead": ["/home/plain"], "allowWrite": ["/home/plain"]}}}'
    account_file plain script <<<'echo PRIVATE'
    for way in "sbxsh --settings $(printf %q "$grant")" 'HOME=/home/plain sbxsh' 'cd /home/plain && sbxsh' \
        'sbxsh --workspace /home/plain' 'CLAUDE_CONFIG_DIR=/home/plain PATH=$PATH:/home/plain sbxsh'; do
        run as_account agent bash -c "$way -c 'echo ran; cat /home/plain/notes'"
        assert_output_has ran
        refute_output_has PRIVATE
    done
    run -127 A /home/plain/script
    refute_output_has PRIVATE
}

@test "an account that keeps its shell has other homes hidden too" {
    make_account keeper
    enroll --keep-shell keeper
    assert_equal "$(as_account keeper cat /home/plain/notes)" PRIVATE
    run as_account keeper env --chdir work sbxsh -c 'touch made && cat /home/plain/notes'
    assert_ran_and_failed
    refute_output_has PRIVATE
    assert_exists /home/keeper/work/made
}

@test "a login's variables hide a moved store, and not the admin's rules for a harness" {
    as_root install -D -m 644 /dev/stdin /etc/claude-code/managed-settings.json <<<'{}'
    as_root install -D -m 644 /dev/stdin /var/keys/kube <<<SECRET
    at_teardown as_root rm -r /etc/claude-code /var/keys
    assert_equal "$(A -c 'cat /var/keys/kube')" SECRET
    run as_account agent env KUBECONFIG=/var/keys/kube:/etc/claude-code/managed-settings.json \
        GNUPGHOME=/etc/claude-code sbxsh -c 'cat /var/keys/kube /etc/claude-code/*'
    assert_output '{}'
}

@test "homes are hidden where the inner shell lies in one, and without Landlock" {
    as_root install -D /bin/bash /home/tools/bash
    at_teardown as_root rm -r /home/tools
    managed_policy policy.d/shell.conf <<<'sandbox = { shell = "/home/tools/bash"; };'
    for launcher in '' "python3 $BATS_TEST_DIRNAME/without_landlock.py"; do
        run as_account agent env --chdir work --split-string "$launcher sbxsh" -c \
            'readlink /proc/$$/exe && touch made && cat /home/plain/notes'
        assert_ran_and_failed
        assert_output_has /home/tools/bash
        refute_output_has PRIVATE
    done
}

@test "no variable has a cleaned copy of another's file shown" {
    for name in .bashrc .zshenv .gitconfig pip.conf; do
        account_file plain $name <<<$'export MY_TOKEN=x\ntoken = x\n# PRIVATE'
    done
    account_file plain settings.json <<<'{"env": {"MY_TOKEN": "x"}, "model": "PRIVATE"}'
    read_all='echo ran; cd /home/plain && cat .bashrc .zshenv .gitconfig pip.conf settings.json'
    assert_equal "$(as_account agent bash -c "$read_all" | grep -c PRIVATE)" 5
    run as_account agent env {ZDOTDIR,CLAUDE_CONFIG_DIR,XDG_CONFIG_HOME}=/home/plain ENV=/home/plain/.bashrc \
        GIT_CONFIG_GLOBAL=/home/plain/.gitconfig PIP_CONFIG_FILE=/home/plain/pip.conf sbxsh -c "$read_all"
    assert_output_has ran
    refute_output_has PRIVATE
}
