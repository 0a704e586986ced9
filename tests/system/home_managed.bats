#!/usr/bin/env bats
# A login account's private home, and tasks that each have a workspace.

# shellcheck disable=SC2016,SC2088 # Inner shells expand these.

load helpers
load managed/helpers

PRIVATE=/home/agent/.local/state/sbxsh-home/files

setup_file() {
    managed_host
}

setup() {
    managed_setup
    as_root rm -rf /home/agent/{.local,.cache,notes,data}
}

@test "the home is writable and lasts, and the real one stays as it is" {
    before=$(as_account agent cat .bashrc .ssh/authorized_keys)
    H 'git config --global user.name Agent && echo "# mine" >>~/.bashrc && echo x >.forward &&
        mkdir -p .ssh .claude && echo key >.ssh/authorized_keys && echo {} >.claude/settings.json'
    scp README.md agent:
    end_sessions
    assert_equal "$(H 'git config user.name; tail -n 1 .bashrc; cat .ssh/authorized_keys; ls README.md' | xargs)" \
        "Agent # mine key README.md"
    assert_equal "$(as_account agent cat .bashrc .ssh/authorized_keys)" "$before"
    not as_root ls /home/agent/{.gitconfig,.forward,README.md,.claude} 2>/dev/null
    assert_equal "$(as_root cat $PRIVATE/.forward)" x
    assert_has "$(H sbxctl status)" $PRIVATE
    H 'sbxctl why write ~/.bashrc && touch work/real'
    assert_exists /home/agent/work/real
}

@test "what an admin puts in the real home shows, until the account has its own" {
    account_file agent notes <<<first
    assert_equal "$(H cat notes)" first
    account_file agent notes <<<second
    assert_equal "$(H cat notes)" second
    as_account agent rm notes
    not H test -e notes
    account_file agent notes <<<third
    H 'echo own >>notes'
    account_file agent notes <<<fourth
    assert_equal "$(H cat notes | xargs)" "third own"
}

@test "what an admin removes or replaces leaves nothing behind in the private home" {
    as_account agent sh -c 'mkdir -p data/inner && touch data/inner/file && truncate -s 5M notes'
    H 'test -e data/inner/file -a -s notes'
    as_account agent sh -c 'rm -r data notes && echo text >data'
    assert_equal "$(H 'cat data; test -e notes || echo gone' | xargs)" "text gone"
}

@test "a start-up file with a secret is never empty while an admin saves it" {
    at_teardown as_root rm -f /home/agent/.zshenv
    account_file agent .zshenv <<<$'A=kept\nMY_TOKEN=SECRET0123456789'
    background H 'touch work/reads; until [ -e work/enough ]; do read -r line <.zshenv; echo "$line"; done | sort -u >work/seen'
    wait_for test -e /home/agent/work/reads
    as_account agent python3 -c 'if 1:
        import os, time
        for round in range(1500):
            with open("work/next", "w") as draft:
                draft.write(f"A=kept\nMY_TOKEN=SECRET0123456789{round}\n")
            os.rename("work/next", ".zshenv")
            time.sleep(0.0003)'
    as_account agent touch work/enough
    wait "$PID"
    assert_equal "$(</home/agent/work/seen)" A=kept
}

@test "an admin's new file shows in a running shell, and a new credential does not" {
    at_teardown as_root rm -f /home/agent/{.netrc,.npmrc}
    background H 'touch work/ready; until [ -e notes ]; do sleep 0.05; done; cat notes .npmrc; grep -rs SECRET .' \
        >"$OUTSIDE/seen"
    wait_for test -e /home/agent/work/ready
    account_file agent .netrc <<<SECRET
    account_file agent .npmrc <<<$'registry=https://ok.test/\n_auth=SECRET'
    account_file agent notes <<<new
    wait "$PID" || true
    assert_equal "$(xargs <"$OUTSIDE/seen")" "new registry=https://ok.test/"
    not H sbxctl why read .netrc
    H 'echo own >.netrc && sbxctl why read .netrc && npm config set fund false'
}

@test "a denial that comes later takes a copy away, and denyWrite holds in the private home" {
    as_account agent mkdir data
    account_file agent data/file <<<SECRET
    account_file agent notes <<<SECRET
    assert_equal "$(H cat notes data/file | xargs)" "SECRET SECRET"
    managed_policy policy.d/hide.conf <<<'sandbox = { filesystem = {
        denyRead = [ "~/notes", "~/data" ]; denyWrite = [ "~/.profile" ]; }; };'
    assert_equal "$(H 'grep -rs SECRET .; true')" ""
    not H 'echo >>.profile'
    default_policy
    as_root rm /etc/sbxsh/policy.d/hide.conf
    assert_equal "$(H cat notes data/file | xargs)" "SECRET SECRET"
}

@test "one session's denial holds for the copies that another session has made" {
    as_account agent mkdir data
    for denied in "~/data" "~"; do
        deny="{\"sandbox\":{\"filesystem\":{\"denyRead\":[\"$denied\"],\"allowRead\":[\"~/work\"]}}}"
        account_file agent data/file <<<SECRET
        A --settings "$deny" -c true
        assert_equal "$(H cat data/file)" SECRET
        assert_equal "$(A --settings "$deny" -c 'grep -rs SECRET ~; true')" ""
    done
}

@test "large things in the real home show without being copied" {
    as_account agent sh -c 'mkdir data && cd data && seq 400 | xargs touch && truncate -s 50M ../notes'
    assert_equal "$(H 'rm data/1 && ls data | wc -l; wc -c <notes' | xargs)" "399 52428800"
    assert_exists /home/agent/data/1
    (($(as_root du -sk --apparent-size $PRIVATE | cut -f 1) < 1000))
}

@test "a folder that has grown large takes a bounded number of mounts, and crowds out nothing else" {
    as_account agent sh -c 'mkdir data && touch data/1 && echo admin >notes'
    H 'test -e data/1'
    as_account agent sh -c 'cd data && seq 6200 | xargs touch'
    run H 'echo own >>notes; cat notes | xargs; grep -c /agent/data/ /proc/self/mountinfo >work/mounts'
    assert_output_has "admin own"
    assert_output_has "are missing inside, as the real home has too many"
    (($(</home/agent/work/mounts) <= 2048))
}

@test "a folder that has grown into a large tree of small ones crowds out nothing else" {
    as_account agent sh -c 'mkdir data && touch data/1 && echo admin >notes'
    H 'test -e data/1'
    as_account agent bash -c 'mkdir data/d{1..18} && touch data/d{1..18}/{1..250}'
    assert_equal "$(H 'echo own >>notes; cat notes | xargs; find data -type f | wc -l')" $'admin own\n4501'
}

@test "a draft through which the host saves a secret is not copied into the private home" {
    at_teardown as_root rm -f /home/agent/{.netrc,.netrc.Ab12Cd,sedAb12Cd}
    as_account agent sh -c 'echo SECRET-old >.netrc && echo plain >notes &&
        echo SECRET-new | tee .netrc.Ab12Cd >sedAb12Cd'
    assert_equal "$(H 'cat notes .netrc* sed* 2>/dev/null; true')" plain
}

@test "links that the account leaves in its home lead no copy and no mount elsewhere" {
    H 'mkdir work/target && ln -s work/target data && ln -s work/target/made notes'
    as_account agent mkdir data
    account_file agent data/file <<<admin
    account_file agent notes <<<admin
    H true
    assert_equal "$(ls -A /home/agent/work/target)" ""
    managed_policy policy.d/grant.conf <<<'sandbox = { filesystem = { allowWrite = [ "~/data" ]; }; };'
    H 'echo changed >data/file && ! mv data moved && ! mv work moved'
    assert_file /home/agent/data/file changed
    H chmod 0 .
    H true
}

@test "installed programs run by name, also in a login shell" {
    H 'for each in .local/bin/one go/bin/two .cargo/bin/three; do install -D /bin/true $each; done'
    H 'one && two && three && bash -lc "one && two && three"'
}

@test "the caches, history and harnesses' state of release 0.1.0 come along" {
    managed_policy policy.d/codex.conf <<<'sandbox = { presets = [ "codex" ]; };'
    as_account agent sh -c 'old=.cache/sbxsh/0123456789abcdef-work; mkdir -p $old/npm $old/xdg/tool $old/maven .local/state/sbxsh/codex
        for each in npm/a xdg/tool/a maven/a history; do echo old >$old/$each; done; echo old >.local/state/sbxsh/codex/a'
    assert_equal "$(H 'cat .npm/a .cache/tool/a .m2/repository/a .bash_history $CODEX_HOME/a' 2>/dev/null | xargs)" \
        "old old old old old"
}

@test "with privateHome off, the home is read-only" {
    managed_policy policy.d/home.conf <<<'sandbox = { filesystem = { privateHome = false; }; };'
    H 'touch ~/.cache/file'
    run H 'touch notes'
    assert_ran_and_failed
}

@test "a first login says where it is in two lines, and a second does not" {
    run ssh -tt agent <<<exit
    assert_output_has "this is a sandbox: you can write /home/agent/work"
    assert_equal "$(grep -c 'sbxsh:' <<<"$output")" 2
    run ssh -tt agent <<<exit
    refute_output_has sbxsh:
}

@test "a project's denials hold for a command that starts in the home, and a broken one locks nobody out" {
    H 'mkdir -p work/app/.claude work/broken/.claude; echo SECRET >work/app/.env'
    assert_equal "$(H 'cd work/app && cat .env')" SECRET
    account_file agent work/app/.claude/settings.json <<<'{"permissions": {"deny": ["Read(./.env)", "Bash(ls *)"]}}'
    account_file agent work/broken/.claude/settings.json <<<'{'
    run H 'cd work/app && cat .env'
    assert_ran_and_failed
    refute_output_has SECRET
    assert_output_has "denials do not count"
    H 'ls work'
}

@test "ten tasks each have their own folder, /tmp and processes, over ssh and from inside" {
    H 'mkdir work/t{0..9}'
    task='echo $0 >/tmp/name; touch ~/work/$0/made; nohup sleep 100 >/dev/null 2>&1 &'
    for number in 0 1 2 3 4; do
        H "sbxsh --workspace ~/work/t$number -c '$task' t$number"
    done
    H "for each in t{5..9}; do sbxsh --workspace ~/work/\$each -c '$task' \$each & done; wait"
    assert_equal "$(find /home/agent/work -name made | wc -l)" 10
    assert_equal "$(H "cd work; for each in t*; do sbxsh --workspace \$each -c 'cat /tmp/name; pgrep -cx sleep'; done" | xargs)" \
        "t0 1 t1 1 t2 1 t3 1 t4 1 t5 1 t6 1 t7 1 t8 1 t9 1"
    for way in "" "true;"; do
        run H "$way sbxsh --workspace ~/work/t2 -c 'touch ~/work/t1/f'"
        assert_ran_and_failed
        assert_output_has "blocked writing /home/agent/work/t1/f"
    done
    refute_exists /home/agent/work/t1/f
}

@test "a task from inside has its caller's input, variables, folder, signals and exit code" {
    H 'mkdir work/task'
    run H 'cd work/task; echo input | NAME=value sbxsh --workspace . -c "cat; echo \$NAME \$PWD; exit 7"'
    assert_status 7
    assert_output $'input\nvalue /home/agent/work/task'
    run H 'cd work/task; sbxsh --workspace . -c "trap \"exit 9\" TERM; touch ready; sleep 100 & wait" &
        until [ -e ready ]; do sleep 0.05; done; kill $!; wait $!'
    assert_status 9
}

@test "a task from inside gets its own session's placeholders, also where the guard makes socket calls" {
    store KEY <<<a-long-dummy-secret
    managed_policy policy.d/mask.conf <<<'sandbox = {
        network = { allowedDomains = [ "ok.test" ]; tlsTerminate = {}; allowUnixSockets = [ "/run/lock" ]; };
        credentials = { envVars = ( { name = "KEY"; mode = "mask"; injectHosts = [ "ok.test" ]; } ); }; };'
    H 'mkdir work/task'
    own=$(H "sbxsh --workspace work/task -c 'printenv KEY'")
    assert_has "$own" fake_value
    assert_equal "$(H 'true; sbxsh --workspace work/task -c "printenv KEY"')" "$own"
}

@test "a task keeps its session's restrictions, and neither a link nor a task can widen it" {
    H 'mkdir -p work/{one/part,two}; echo SECRET >work/secret; ln -s two work/link'
    deny='{"sandbox":{"filesystem":{"denyRead":["~/work/secret"]}}}'
    assert_equal "$(H "true; sbxsh --workspace work/one -c 'cat work/secret'")" SECRET
    run H "sbxsh --settings '$deny' -c 'sbxsh --workspace work/one -c \"cat work/secret\"'"
    assert_ran_and_failed
    refute_output_has SECRET
    run H "sbxsh --workspace work/one -c 'sbxsh --workspace work/two -c \"touch work/two/f\"'"
    assert_ran_and_failed
    run H "sbxsh --workspace work/link -c true"
    assert_output_has "not followed through the link"
}

@test "a task reads and writes nothing that its root keeps from other commands" {
    grep -v unprotect /usr/share/sbxsh/policy.conf | managed_policy
    managed_policy policy.d/hide.conf <<<'sandbox = { filesystem = {
        denyRead = [ "./hidden" ]; allowRead = [ "./shown" ]; }; };'
    as_account agent sh -c 'cd work; mkdir -p hidden/part hidden/shown app/.claude app/.vscode task
        echo SECRET | tee hidden/part/file >hidden/shown/file
        git init -q app; git -C app remote add origin https://me:SECRET@ok.test/app'
    for way in "" "true;"; do
        for folder in hidden hidden/part task; do
            run H "$way sbxsh --workspace work/$folder -c 'grep -rs SECRET work/app/.git work/hidden/part/file work/hidden/shown/file'"
            refute_output_has SECRET
        done
        H "$way sbxsh --workspace work/app -c 'touch work/app/file'"
        for file in .git/hooks/pre-commit .claude/settings.json .vscode/tasks.json; do
            not H "$way sbxsh --workspace work/app/${file%/*} -c 'echo {} >work/app/$file'"
            refute_exists /home/agent/work/app/$file
        done
        not H "$way sbxsh --workspace work/app/.git -c 'git -C work/app config core.fsmonitor x'"
    done
}

@test "a task in a worktree commits, but gains no git directory outside the root" {
    as_account agent sh -c 'for each in data work/app; do
        git init -q $each && git -C $each -c user.name=A -c user.email=a@ok.test commit -qm First --allow-empty &&
        git -C $each worktree add -q ~/work/of-${each#*/} || exit; done'
    H "true; sbxsh --workspace work/of-app -c 'git -C work/of-app branch made && ! touch work/app/file'"
    assert_exists /home/agent/work/app/.git/refs/heads/made
    H "true; sbxsh --workspace work/of-data -c 'git -C work/of-data branch made; true'"
    not as_root test -e /home/agent/data/.git/refs/heads/made
}

@test "a secret that one session may read is not copied into the home of all" {
    managed_policy policy.d/flags.conf <<<'sandbox = { userSettings = "merge"; };'
    at_teardown as_root rm -f /home/agent/.netrc
    account_file agent .netrc <<<SECRET
    for settings in '"filesystem":{"allowRead":["~/.netrc"]}' '"credentials":{"defaults":false}'; do
        assert_has "$(A --settings "{\"sandbox\":{$settings}}" -c 'cat ~/.netrc')" SECRET
        not as_root grep -rs SECRET $PRIVATE
    done
}

@test "the history and caches of each project of release 0.1.0 come along, and its links lead nowhere" {
    as_account agent sh -c 'mkdir data; echo SECRET >.ssh/private; ln -s data .cache; mkdir data/sbxsh; cd data/sbxsh
        for each in one two; do mkdir -p $each/xdg/$each; echo $each | tee $each/history >$each/xdg/$each/file; done'
    at_teardown as_root rm /home/agent/.ssh/private
    H true
    assert_equal "$(as_root cat $PRIVATE/{.bash_history,.cache/one/file,.cache/two/file} | sort | xargs)" "one one two two"
    end_sessions
    as_root rm -r /home/agent/.local/state/sbxsh-home
    as_account agent sh -c 'cd data/sbxsh; for each in one two; do
        mkdir -p $each; ln -s ~/.ssh/private $each/history; ln -s ~/.ssh $each/xdg; done'
    assert_equal "$(H 'cat .bash_history .cache/private 2>/dev/null; true')" ""
    assert_equal "$(as_root cat /home/agent/.ssh/private)" SECRET
}

@test "sbxsh's own history and log are neither copied nor mounted, however large" {
    as_account agent sh -c 'mkdir -p .local/state/sbxsh/log && cd .local/state/sbxsh/log && seq 400 | xargs touch'
    H 'touch work/file'
    H '! test -e .local/state/sbxsh && ! grep " $HOME/.local/state/sbxsh[/ ]" /proc/self/mountinfo'
}
