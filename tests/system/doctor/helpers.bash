# For tests of sbxctl doctor. The assertions look at the last `run`.
#
#   assert_finding LABEL TEXT [REMEDY]   a finding with that label holds TEXT, and its remedy REMEDY
#   assert_problem TEXT [REMEDY]         the same for a problem, and the status is 1
#   assert_sound                         no problem, and no warning but about this kernel

# shellcheck disable=SC2154 # `run` sets output and lines.

assert_finding() {
    local index
    for index in "${!lines[@]}"; do
        [[ ${lines[index]} == "$1 "*"$2"* ]] || continue
        [[ $1 == ok || ${lines[index + 1]} == *"remedy: "*"${3:-}"* ]] && return 0
    done
    fail_last_run "a finding <$1> with <$2> and a remedy with <${3:-}>"
}

assert_problem() {
    assert_status 1 && assert_finding PROBLEM "$@"
}

assert_sound() {
    assert_success || return
    [[ -z $(awk '/^(warning|PROBLEM) / && $2 != "kernel:"' <<<"$output") ]] ||
        fail_last_run "no warning"
}
