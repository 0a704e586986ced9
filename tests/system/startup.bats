#!/usr/bin/env bats
# Values that are removed or masked, and that start-up files and settings hold too.
# shellcheck disable=SC2088 # "~" is expanded inside the sandbox.

load helpers
load masks/helpers

setup() {
    common_setup
    draw_secret
}

# L COMMAND: as S, in a login shell.
L() {
    sbxsh ${SETTINGS:+--settings "$SETTINGS"} -lc "$1"
}

# put PATH LINE...
put() {
    printf '%s\n' "${@:2}" | install -D -m 644 /dev/stdin "$1"
}

put_system() {
    printf '%s\n' "${@:2}" | as_root install -D -m 644 /dev/stdin "$1"
    at_teardown as_root rm "$1"
}

# Fails if a command can find $SECRET below these paths, or could not without the defaults.
assert_unreadable() {
    local search='cat $(find -L "$@" -name .git -prune -o -type f -print) 2>/dev/null; :' path
    for path; do
        assert_has "$(SETTINGS='{"sandbox": {"credentials": {"defaults": false}}}' S "$search" - "$path")" "$SECRET"
    done
    refute_has "$(S "$search" - "$@")" "$SECRET"
}

@test "a key in ~/.profile neither comes back nor shows, and the rest of the file works" {
    put ~/.profile 'export BEFORE=1' "export OPENAI_API_KEY=$SECRET AFTER=2" "DB_PASSWORD='a b'" \
        'export DB_PASSWORD'
    show='echo "$BEFORE ${OPENAI_API_KEY-unset} $AFTER ${DB_PASSWORD-unset}"'
    run L "$show"
    assert_output "1 unset 2 unset"
    assert_equal "$(OPENAI_API_KEY=$SECRET L "$show")" "1 unset 2 unset"
    assert_unreadable ~/.profile
    assert_has "$(<~/.profile)" "$SECRET"

    run L 'test "$OPENAI_API_KEY"'
    assert_output_has "OPENAI_API_KEY is unset here"
    sandbox '{"credentials": {"pass": ["OPENAI_*"], "scrub": ["AFTER"]}}'
    assert_equal "$(L "$show")" "1 $SECRET  unset"
}

@test "every shell's start-up files are cleaned, with their backups and what they source" {
    line="export MY_TOKEN=$SECRET"
    export BASH_ENV=$HOME/env/bash
    put ~/.bashrc '[ -f ~/.extra ] && . ~/.extra' 'for f in ~/parts/*.sh; do . "$f"; done' \
        'export OTHER_TOKEN=$(cat ~/.token)'
    put ~/.zshenv 'export ZDOTDIR=$HOME/zsh'
    put ~/.token "$SECRET"
    files=(~/.{bash_profile,bash_aliases,bashrc.bak,bashrc.d/a,extra,zshrc,pam_environment}
        ~/.{xinitrc,envrc,Renviron,config/plasma-workspace/env/a.sh}
        ~/parts/a.sh ~/zsh/.zprofile ~/.config/environment.d/a.conf "$BASH_ENV")
    for file in "${files[@]}"; do
        put "$file" "$line" KEPT=yes
    done
    put ~/.config/fish/conf.d/a.fish "set -gx MY_TOKEN $SECRET"
    put ~/.tmux.conf "bind '\"' split-window" "set-environment -g TMUX_TOKEN other0123456789" "set -g mouse on"
    put ~/.xonshrc "\$MY_TOKEN = '$SECRET'"
    put_system /etc/profile.d/keys.sh "$line"
    assert_unreadable "${files[@]}" ~/.{token,xonshrc} ~/.config/fish /etc/profile.d/keys.sh
    assert_equal "$(S 'grep -c -e mouse -e other ~/.tmux.conf')" 1
    assert_equal "$(S 'cat "$@" | grep -c KEPT=yes' - "${files[@]}")" "${#files[@]}"
    assert_equal "$(L '. ~/.bashrc; echo "${MY_TOKEN-unset} ${OTHER_TOKEN-unset} $KEPT"')" "unset unset yes"
}

@test "a masked variable stays a working placeholder, also if only a start-up file sets it" {
    masks "\"envVars\": [$(variable TOKEN)]"
    put ~/.profile "export TOKEN='$SECRET'"
    use="echo \$TOKEN; cat ~/.profile; $SEND https://inj.test/private/"
    TOKEN=callers-$SECRET run L "$use"
    assert_placeholder "${lines[0]}"
    assert_heard inj.test "login=Bearer callers-$SECRET"
    run L "$use"
    assert_placeholder "${lines[0]}"
    refute_output_has "$SECRET"
    assert_heard inj.test "login=Bearer $SECRET"
}

@test "a masked variable is unset if its value is in doubt, or a command could have chosen it" {
    masks "\"envVars\": [$(variable TOKEN)]"
    put ~/.profile "if [ -t 0 ]; then export TOKEN=$SECRET; else export TOKEN=other-$SECRET; fi"
    assert_equal "$(L 'echo ${TOKEN-unset}')" unset
    put ~/.profile ". $REPO/keys.sh"
    put keys.sh "export TOKEN=$SECRET"
    assert_equal "$(L 'echo ${TOKEN-unset}')" unset
}

@test "a start-up file that is masked keeps its placeholder and loses its other secrets" {
    masks "\"files\": [$(file '~/.profile' '"extract": "A_TOKEN=(.+)"')]"
    put ~/.profile "export A_TOKEN=$SECRET" "export B_TOKEN=other"
    run L 'echo $A_TOKEN; echo ${B_TOKEN-unset}'
    assert_placeholder "${lines[0]}"
    assert_equal "${lines[1]}" unset
}

@test "a start-up file that policy hides gets no copy" {
    put ~/.profile "export MY_TOKEN=$SECRET KEPT=yes"
    assert_has "$(S 'cat ~/.profile')" KEPT
    for denial in '"filesystem": {"denyRead": ["~/.profile"]}' \
        '"filesystem": {"denyRead": ["~"], "allowRead": ["~/repo"]}'; do
        sandbox "{$denial}"
        refute_has "$(S 'cat ~/.profile' 2>&1)" KEPT
    done
}

@test "a link's target in a repository shows no value, and git commits no cleaned copy" {
    put profile "export MY_TOKEN=$SECRET" 'export KEPT=yes'
    git add profile && git commit -qm "Add a profile"
    ln -s "$REPO/profile" ~/.profile
    assert_unreadable ~/.profile profile
    run L 'echo $KEPT; git status --short; echo more >>README.md; git add -A && git commit -qam Change'
    assert_output yes
    assert_equal "$(git show --name-only --format=)" README.md
    assert_has "$(<profile)" "$SECRET"
}

@test "each command of a session sees the host's latest edit, less its secrets" {
    put ~/.profile 'export ROUND=0'
    background S 'touch started; sleep 100'
    wait_for test -e started
    show='echo $ROUND; cat ~/.profile | grep -c sesame; pgrep -c -x sleep'
    echo "export MY_TOKEN=$SECRET ROUND=1" >>~/.profile
    assert_equal "$(L "$show" | xargs)" "1 0 1"
    sed -i s/ROUND=1/ROUND=2/ ~/.profile
    assert_equal "$(L "$show" | xargs)" "2 0 1"
    echo "export MY_TOKEN=$SECRET ROUND=3" >~/.profile
    assert_equal "$(L "$show" | xargs)" "3 0 1"
    echo "export ROUND=4" >~/.profile
    assert_equal "$(L "$show" | xargs)" "4 0 1"
}

@test "a running command never reads the value while the host replaces the file" {
    put ~/.profile "export MY_TOKEN=$SECRET KEPT=yes"
    background S 'until [ -e stop ]; do cat ~/.profile; done >seen 2>/dev/null'
    wait_for test -s seen
    for _ in {1..30}; do
        cp ~/.profile ~/new && mv ~/new ~/.profile
    done
    touch stop
    wait "$PID" || true
    not grep -q "$SECRET" seen
}

@test "a running command never reads a value that the host appends to a file that had none" {
    put ~/.profile 'export KEPT=yes' '. ~/more.sh'
    put ~/more.sh 'export MORE=yes'
    # shellcheck disable=SC2016
    background S 'exec 3<~/.profile; until [ -e stop ]; do cat ~/.profile ~/more.sh; done >seen; cat <&3 >>seen'
    wait_for grep -qs MORE=yes seen
    echo "export MY_TOKEN=$SECRET LATER=yes" | tee -a ~/more.sh >>~/.profile
    assert_has "$(S 'cat ~/.profile')" LATER=yes
    touch stop
    wait "$PID" || true
    not grep -q "$SECRET" seen
}

@test "a file that cannot be understood is hidden with a note, unless it has no secret" {
    put ~/.profile 'export KEPT=yes' "echo 'never closed"
    run S 'cat ~/.profile'
    assert_output "$(<~/.profile)"
    echo "export MY_TOKEN=$SECRET" >>~/.profile
    run S 'cat ~/.profile'
    assert_output_has "sbxsh: $HOME/.profile is hidden: it may set a secret"
    refute_output_has "$SECRET"
    printf 'export MY_TOKEN=%s\n\0' "$SECRET" >~/.profile
    assert_unreadable ~/.profile
    truncate -s 5M ~/.profile
    assert_has "$(S true 2>&1)" "over 4 MiB"
}

@test "a file with nothing to remove shows as it is, and cleaning starts no proxy" {
    put ~/.profile 'export KEPT=yes'
    put ~/.bashrc "export MY_TOKEN=$SECRET"
    assert_equal "$(S 'stat -c %a ~/.profile; cat ~/.profile')" "$(stat -c %a ~/.profile && cat ~/.profile)"
    keep_session
    not pgrep -x sbxproxy
}

@test "Claude Code's settings show as JSON without the secrets in env" {
    export CLAUDE_CONFIG_DIR=$HOME/moved
    files=(~/.claude/settings.json ~/moved/settings.json .claude/settings{,.local}.json
        inner/.claude/settings.json)
    make_repo inner
    settings="{\"env\": {\"KEPT\": \"yes\", \"ANTHROPIC_API_KEY\": \"$SECRET\"}, \"model\": \"m\"}"
    for file in "${files[@]}"; do
        put "$file" "$settings"
    done
    files+=(/etc/claude-code/managed-settings.json)
    put_system "${files[-1]}" "$settings"
    assert_unreadable "${files[@]}"
    for file in "${files[@]}"; do
        assert_equal "$(S 'jq -c . $0' "$file")" '{"env":{"KEPT":"yes"},"model":"m"}'
    done
}

@test "sbxctl says that a cleaned file can be read, and without what" {
    put ~/.profile "export MY_TOKEN=$SECRET"
    for output in "$(sbxctl why read ~/.profile)" "$(S 'sbxctl why read ~/.profile')"; do
        assert_output_has "allowed: it shows as a read-only copy without the secret in MY_TOKEN"
    done
    not sbxctl why write ~/.profile
    run sbxctl policy
    assert_output_has "read-only $HOME/.profile: it shows as"
    refute_output_has "$SECRET"
}

@test "a file that commands can write gets no removed or hidden value into the plan" {
    put ~/.profile ". $REPO/env.sh"
    put ~/private "plain=hidden-$SECRET"
    sandbox '{"filesystem": {"denyRead": ["~/private"]}}'
    put env.sh '. ~/private' 'export KUBECONFIG=~/kube/'{mine,\$MY_TOKEN,\$plain}
    MY_TOKEN=$SECRET run S 'cat /dev/.sbxsh/*'
    assert_output_has "$HOME/kube/mine"
    refute_output_has "$SECRET"
}

@test "a project's settings get no removed value into the plan, and hide no other file" {
    put ~/notes text
    put .claude/settings.json '{"env": {"KUBECONFIG": "/kube/$MY_TOKEN"},' \
        '"x": "export A_TOKEN=$(cat ~/notes)", "y": "eval '\''export B_TOKEN=$(cat ~/notes)'\''"}'
    MY_TOKEN=$SECRET run S 'cat /dev/.sbxsh/* ~/notes'
    assert_success
    refute_output_has "$SECRET"
}

@test "what a command can write cuts nothing out of another file" {
    rule='{"permissions": {"disableBypassPermissionsMode": "disable"}}'
    put_system /etc/claude-code/managed-settings.json "$rule"
    put ~/.profile ". $REPO/env.sh"
    put env.sh 'export A_TOKEN=disableBypassPermissionsMode'
    put .claude/settings.json '{"env": {"A_TOKEN": "disableBypassPermissionsMode"}}'
    assert_equal "$(S 'cat /etc/claude-code/managed-settings.json')" "$rule"
}

@test "a source line that a command wrote neither uncovers a file nor chooses a mask's value" {
    masks "\"envVars\": [$(variable TOKEN)]"
    put ~/.profile ". $REPO/env.sh"
    put ~/other "export TOKEN=other-$SECRET"
    put ~/.config/fish/config.fish "export A_TOKEN=x" "set -gx MY_TOKEN $SECRET"
    put env.sh '. ~/other; . ~/.config/fish/config.fish'
    assert_equal "$(S 'echo ${TOKEN-unset}')" unset
    assert_unreadable ~/.config/fish/config.fish
}

@test "a flood of values in a file that commands can write uncovers no moved store" {
    put ~/kube "$SECRET"
    put ~/.profile 'export KUBECONFIG=~/kube' ". $REPO/env.sh"
    assert_unreadable ~/kube
    yes KUBECONFIG=x | head -n 5000 >env.sh
    run S 'cat ~/kube'
    assert_output_has "cannot look for secrets"
    refute_output_has "$SECRET"
}

@test "large settings in some repositories leave no secret in sight in another" {
    for name in a b c d e f g h i j k; do
        git init -q "$name" && mkdir "$name/.claude"
        printf '{"env": {"A_TOKEN": "%s"}}%*s' "$SECRET" 4000000 "" >"$name/.claude/settings.json"
    done
    assert_equal "$(S 'grep -rls "$0" ./*/.claude' "$SECRET" 2>/dev/null)" ""
}

@test "a secret that a start-up file reads from another file does not come back" {
    put ~/.profile 'read -r A_TOKEN <~/a; export A_TOKEN' 'export B_TOKEN=$(head -n 1 ~/b)' \
        'export C_TOKEN="$(tr -d "\n" <"$HOME/c")"' 'if true; then' '    D_TOKEN=$(cat ~/d)' 'fi' \
        'export KEPT=yes'
    for name in a b c d; do
        put ~/$name "$SECRET"
    done
    assert_equal "$(L 'echo "$KEPT$A_TOKEN$B_TOKEN$C_TOKEN$D_TOKEN"' 2>&1)" yes
    assert_unreadable ~/{a,b,c,d}
}

@test "no draft, copy or former version of a secret shows while the host is saving it" {
    at_teardown as_root truncate -s 0 /etc/environment
    as_root tee /etc/environment <<<"MY_TOKEN=$SECRET"
    put ~/.netrc "machine example.com password $SECRET"
    put ~/.pgpass "*:*:*:me:$SECRET"
    put ~/.profile KEPT=yes "export MY_TOKEN=$SECRET"
    put ~/.zshrc KEPT=yes
    drafts=(/etc/{sedAb12Cd,next} ~/{.netrc.Ab12Cd,.zshrc.tmp,sedEf34Gh,copy,edited,former})
    background S 'touch ready; until [ -e stop ]; do cat "$@" ~/plain; sleep 0.01; done >seen 2>/dev/null' - "${drafts[@]}"
    wait_for test -e ready
    put_system /etc/sedAb12Cd "MY_TOKEN=new-$SECRET"
    put_system /etc/next "MY_TOKEN=$SECRET" MORE=1
    echo "machine example.com password new-$SECRET" >~/.netrc.Ab12Cd
    cp ~/.netrc ~/copy
    sed s/yes/no/ ~/.profile >~/edited
    mv ~/.pgpass ~/former
    touch ~/sedEf34Gh ~/.zshrc.tmp
    echo harmless >~/plain
    wait_for grep -qx harmless seen
    echo "export MY_TOKEN=new-$SECRET" | tee ~/.zshrc.tmp >>~/sedEf34Gh
    echo KEPT=yes >~/later
    assert_equal "$(S 'cat "$@" ~/later 2>/dev/null' - "${drafts[@]}" | grep -v __=)" KEPT=yes
    assert_equal "$(sbxsh --isolated -c 'cat /etc/sedAb12Cd ~/.netrc.* ~/sed* ~/later 2>/dev/null')" KEPT=yes
    touch stop
    wait "$PID" || true
    not grep -q "$SECRET" seen
}

@test "a plan that is made while a secret is renamed away uncovers neither version" {
    at_teardown as_root truncate -s 0 /etc/environment
    at_teardown as_root rm -f /etc/environment~
    as_root tee /etc/environment <<<"MY_TOKEN=$SECRET"
    background S 'touch ready; until [ -e stop ]; do cat /etc/environment{,~}; done >seen 2>/dev/null'
    wait_for test -e ready
    as_root mv /etc/environment{,~}
    refute_has "$(S 'cat /etc/environment~' 2>&1)" "$SECRET"
    printf '%s\n' "MY_TOKEN=new-$SECRET" KEPT=yes | as_root tee /etc/environment
    wait_for grep -qx KEPT=yes seen
    touch stop
    wait "$PID" || true
    not grep -q "$SECRET" seen
}

@test "a running command reads what the host replaces in /etc, but never a secret there" {
    put_system /etc/motd.test 0
    at_teardown as_root truncate -s 0 /etc/environment
    as_root tee /etc/environment <<<"MY_TOKEN=$SECRET"
    background S 'until [ -e stop ]; do cat /etc/{motd.test,environment*,sed*}; done >seen 2>/dev/null'
    wait_for grep -qx 0 seen
    at_teardown as_root rm /etc/environment~
    for round in 1 2 3; do
        as_root sed -i~ "\$a ROUND=$round" /etc/environment
        as_root sed -i "s/.*/$round/" /etc/motd.test
        wait_for grep -qx "$round" seen
    done
    as_root tee /etc/motd.test <<<"in place"
    wait_for grep -qx "in place" seen
    touch stop
    wait "$PID" || true
    not grep -q "$SECRET" seen
    assert_unreadable /etc/environment~
}
