# For tests of git.push. `load push/helpers` comes after `load helpers`.
#
#   pushes ENTRIES [MORE]       sets SETTINGS: the test hosts are allowed, and git.push is [ENTRIES]
#   remote_refs NAME            the refs of the repository that serve_repo offers, on one line
# shellcheck disable=SC2034 # The tests use the variable.

AGENT_BRANCHES='{"repositories": ["ok.test/git/ours/*"], "refs": ["refs/heads/agent/*"]}'

pushes() {
    sandbox '{"network": {"allowedDomains": ["ok.test", "no.test"]'"${2:+, $2}"'},
              "git": {"push": ['"$1"']}}'
}

remote_refs() {
    git -C "$SERVER_GIT/$1.git" for-each-ref --format='%(refname:short)' | paste -sd ' '
}
