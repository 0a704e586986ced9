# For tests of masks. The servers' /private takes any login that holds "sesame".

# Sends $TOKEN to the URL that follows, and prints the status.
# shellcheck disable=SC2034
SEND='curl -s -o /dev/null -w "%{http_code} " -H "Authorization: Bearer $TOKEN"'

# Sets $SECRET to a value that no file on the host holds yet.
draw_secret() {
    SECRET=sesame-$SRANDOM-$SRANDOM
}

# masks CREDENTIALS [MORE]: the members of "credentials", and further ones of "sandbox".
masks() {
    sandbox "{\"network\": {\"allowedDomains\": [\"ok.test\", \"inj.test\"], \"tlsTerminate\": {}},
        \"credentials\": {$1}${2:+, $2}}"
}

# variable NAME [FIELDS] and file PATH [FIELDS] print an entry that masks it for inj.test.
variable() {
    echo "{\"name\": \"$1\", \"mode\": \"mask\", \"injectHosts\": [\"inj.test\"]${2:+, $2}}"
}

file() {
    echo "{\"path\": \"$1\", \"mode\": \"mask\", \"injectHosts\": [\"inj.test\"]${2:+, $2}}"
}

assert_placeholder() {
    [[ $1 =~ ^fake_value_[0-9a-f-]{36}$ ]] || fail "wanted a placeholder, found <$1>"
}

refute_heard() {
    local heard
    heard=$(server_log "$1") || return
    refute_has "$heard" "$2"
}

# Prints a command that lists the places which hold $SECRET or else the texts given, and does not
# hold them itself.
# shellcheck disable=SC2120 # The texts are optional.
search_command() {
    local text words=()
    for text in "${@:-$SECRET}"; do
        words+=("$(printf %s "$text" | od -An -v -tx1 | tr -d ' \n')")
    done
    echo "python3 $CHECKOUT/tests/system/masks/search.py ${words[*]}"
}
