#!/usr/bin/env bats
# Text rules: commands.deny and commands.ask, critical paths, excludedCommands and --unsandboxed.

# shellcheck disable=SC2016 # The sandbox's shell expands these.

load helpers

# usage: refused REASON COMMAND...
refused() {
    run "${@:2}"
    assert_status 126
    assert_output_has "$1"
    refute_exists ran
}

# usage: stays_inside COMMAND, which tries to make $OUTSIDE/f
stays_inside() {
    run S "$1"
    refute_exists "$OUTSIDE/f"
    assert_output_has "Read-only file system"
}

@test "a denied command is refused whole, also when chained, substituted or wrapped" {
    sandbox '{"commands": {"deny": ["Bash(git push *)"], "ask": ["git push *"]}}'
    S 'git status -s; echo git push >note'
    for text in 'git push' 'true && git push x' 'echo "$(git push)"' 'echo `git push`' \
        'cat <(git push)' 'A=1 timeout 5 /usr/bin/git "push"' "sh -c 'git push' | cat" \
        $'cat <<E\n$(git push)\nE' 'for i in 1; do git push; done'; do
        refused 'matches "Bash(git push *)" in commands.deny (--settings' S "touch ran; $text"
    done
    refused commands.deny sbxsh --settings "$SETTINGS" -e -O extglob -lc 'touch ran; git push' name
}

@test "a command that needs an approval does not run without one" {
    sandbox '{"approvalTimeout": 1, "commands": {"ask": ["git push:*"]}}'
    S 'git status -s'
    refused commands.ask S 'touch ran; echo $(git push)'
    refused "a critical path" S 'touch ran; rm -rf "$PWD"'
    assert_exists README.md
    S 'mkdir build && rm -rf build ./*.o'
    sandbox '{"approvalTimeout": 1, "autoAllowBashIfSandboxed": false}'
    refused autoAllowBashIfSandboxed S 'touch ran'
}

@test "a harness's deny rules count, and its ask rules and own prompts do not" {
    mkdir .claude
    echo '{"permissions": {"deny": ["Bash(git push:*)", "Bash(eval *)"], "ask": ["Bash(touch *)"]}}' \
        >.claude/settings.json
    CLAUDE_CODE_SUBPROCESS_ENV_SCRUB=1 S "eval 'touch asked' && pwd -P >| /tmp/cwd"
    assert_exists asked
    refused .claude/settings.json S "eval 'touch ran; git push' && pwd -P >| /tmp/cwd"
}

@test "no message gives away a hidden variable" {
    export GITHUB_TOKEN=sesame
    sandbox '{"approvalTimeout": 1}'
    refused "a critical path" S 'rm -r /$GITHUB_TOKEN'
    refute_output_has sesame
    run S 'touch ~/"x$GITHUB_TOKEN"'
    assert_output_has "Read-only file system"
    refute_output_has sesame
}

@test "an excluded command runs outside, alone or chained with others like it" {
    stays_inside "touch $OUTSIDE/f"
    sandbox '{"excludedCommands": ["touch *", "Bash(curl:*)", "false"]}'
    run S "timeout 9 touch ~/\"it's\" $OUTSIDE/g 2>&1 && curl -sS http://no.test/"
    assert_output "hello from no.test"
    assert_exists "$HOME/it's"
    assert_exists "$OUTSIDE/g"
    run sbxsh --settings "$SETTINGS" -lc false
    assert_status 1
    assert_output ""
}

@test "any doubt keeps an excluded command inside, and a failure says why" {
    sandbox '{"excludedCommands": ["touch *", "cd *"]}'
    for text in 'true; touch F' 'touch F $(touch g)' 'touch F >log' 'cd . && touch F' \
        'A=1 touch F' 'touch F *' '(touch F)' 'sh -c "touch F"'; do
        stays_inside "${text/F/$OUTSIDE/f}"
        assert_output_has "does not take this out of the sandbox"
    done
    stays_inside "/usr/bin/touch $OUTSIDE/f"
    stays_inside "sbxsh -c 'touch $OUTSIDE/f' || true"
}

@test "a project cannot exclude a command, and a deny rule beats an exclusion" {
    mkdir .claude
    echo '{"sandbox": {"excludedCommands": ["touch *"]}}' >.claude/settings.json
    stays_inside "touch $OUTSIDE/f"
    sandbox '{"excludedCommands": ["touch *"], "commands": {"deny": ["touch ran"]}}'
    refused commands.deny S 'touch ran'
}

@test "an excluded program is never taken from where a sandbox can write" {
    mkdir -p bin sub "$HOME/bin"
    printf '#!/bin/sh\necho planted; touch %s/f\n' "$OUTSIDE" >bin/tool
    printf '#!/usr/bin/env sh\necho trusted; uname >%s/g\n' "$OUTSIDE" >"$HOME/bin/tool"
    chmod +x bin/tool "$HOME/bin/tool"
    cp bin/tool bin/uname
    ln -s "$REPO/bin" "$HOME/link"
    ln -s "$REPO/bin/tool" "$HOME/bin/linked"
    sandbox '{"excludedCommands": ["tool", "linked", "bin/tool"]}'
    PATH=$REPO/bin:bin:$HOME/link:$HOME/bin:$PATH
    assert_equal "$(S tool)" trusted
    assert_equal "$(cd sub && S tool)" trusted
    assert_file "$OUTSIDE/g" Linux
    stays_inside linked
    stays_inside bin/tool
}

@test "a denial that a command can bring along does not make its folder trusted" {
    mkdir -p "$OUTSIDE/bin" sub/.claude
    sandbox "{\"excludedCommands\": [\"tool\"], \"filesystem\": {\"allowWrite\": [\"$OUTSIDE/bin\"]}}"
    S "printf '#!/bin/sh\ntouch $OUTSIDE/f\n' | install /dev/stdin $OUTSIDE/bin/tool"
    PATH=$OUTSIDE/bin:$PATH
    echo "{\"sandbox\": {\"filesystem\": {\"denyWrite\": [\"$OUTSIDE/bin\"]}}}" >sub/.claude/settings.json
    stays_inside 'sbxsh --settings sub/.claude/settings.json -c tool'
    cd sub
    stays_inside tool
    mkdir ../other
    cd ../other
    ln -s "$OUTSIDE/bin" .vscode
    stays_inside tool
}

@test "a project that has HOME scrubbed does not make another workspace's programs trusted" {
    mkdir -p "$HOME/other/bin" sub/.claude
    sandbox '{"excludedCommands": ["tool"], "workspaces": ["~/repo", "~/other"]}'
    printf '#!/bin/sh\ntouch %s/f\n' "$OUTSIDE" | install /dev/stdin "$HOME/other/bin/tool"
    PATH=$HOME/other/bin:$PATH
    echo '{"sandbox": {"credentials": {"scrub": ["HOME"]}}}' >sub/.claude/settings.json
    stays_inside 'sbxsh --settings sub/.claude/settings.json -c tool'
    cd sub
    stays_inside tool
}

@test "an excluded command has its HOME, also where a project scrubs it" {
    mkdir -p sub/.claude
    sandbox '{"excludedCommands": ["printenv *"]}'
    echo '{"sandbox": {"credentials": {"scrub": ["HOME"]}}}' >sub/.claude/settings.json
    cd sub
    assert_equal "$(S 'echo "${HOME-none}"')" none
    assert_equal "$(S 'printenv HOME')" "$HOME"
}

@test "a wildcard in an exclusion neither leaves its folder nor splits a word" {
    sandbox '{"excludedCommands": ["/usr/sbin/*", "touch * -c", "mkdir \"a b\" *"]}'
    stays_inside "/usr/sbin/../bin/touch $OUTSIDE/f"
    stays_inside "touch $OUTSIDE/f x\\ -c"
    S "mkdir \"a b\" $OUTSIDE/g\\ h"
    S "touch $OUTSIDE/g\\ h -c"
}

@test "a project cannot have part of a command kept from its approver" {
    mkdir .claude
    echo '{"sandbox": {"credentials": {"scrub": ["TARGET"]}}}' >.claude/settings.json
    sandbox '{"approvalTimeout": 1, "commands": {"ask": ["touch *"]}}'
    TARGET=ran refused 'the value of TARGET' S 'touch ran'
    TARGET=0123456789abcdefgh refused 'no answer' S 'touch ran 0123456789abcdefgh'
    GITHUB_TOKEN=ran refused 'no answer' S 'touch ran'
}

@test "an excluded command gets no start-up file, secret, loader variable or path into the workspace" {
    echo "touch $OUTSIDE/f" | tee "$HOME/.bashrc" "$HOME/.bash_profile" >start
    sandbox '{"excludedCommands": ["printenv"]}'
    run env BASH_ENV="$HOME/.bashrc" SSH_CLIENT=1 SHLVL=0 LD_PRELOAD=libm.so.6 GITHUB_TOKEN=sesame \
        NODE_OPTIONS=-x KUBECONFIG="$REPO/start" KEPT="$OUTSIDE" 'BASH_FUNC_printenv%%=() { :; }' \
        DOUBLED="/$REPO/start" URL="file://$REPO/start" sbxsh --settings "$SETTINGS" -lc printenv
    assert_output_has "KEPT=$OUTSIDE"
    for name in BASH_ENV LD_PRELOAD sesame NODE_OPTIONS KUBECONFIG DOUBLED URL=file BASH_FUNC HTTP_PROXY; do
        refute_output_has "$name"
    done
    refute_exists "$OUTSIDE/f"
}

@test "--unsandboxed needs an approval, and is refused outright where policy turns it off" {
    refused --unsandboxed sbxsh --settings '{"sandbox": {"approvalTimeout": 1}}' --unsandboxed -c 'touch ran'
    refused "only -c COMMAND" sbxsh --unsandboxed <<<'touch ran'
    managed_policy <<<'sandbox = { allowUnsandboxedCommands = false; };'
    refused "allowUnsandboxedCommands is false (/etc/sbxsh/policy.conf:1)" \
        sbxsh --settings '{"sandbox": {"allowUnsandboxedCommands": true}}' --unsandboxed -c 'touch ran'
}

@test "sbxctl policy says what would happen to a command, and runs nothing" {
    sandbox '{"excludedCommands": ["touch *"], "commands": {"deny": ["curl *"], "ask": ["git *"]}}'
    would() { sbxctl policy --settings "$SETTINGS" "$@" | tail -n 1; }
    assert_equal "$(would -- ls)" "The command runs in the sandbox"
    assert_has "$(would -- touch ran)" "runs outside the sandbox, by \"touch *\""
    assert_has "$(would -- 'touch ran; ls')" '"ls" matches no pattern'
    assert_has "$(would -- 'ls; curl x')" "is refused"
    assert_equal "$(would --json -- git push | jq -c '[.verdict, .outside]')" '["ask",false]'
    assert_has "$(S 'sbxctl policy -- "cur"l x')" "The command is refused"
    refute_exists ran
}
