# For tests of the file rules.

# files JSON: sets SETTINGS to that "filesystem".
files() {
    sandbox "{\"filesystem\": $1}"
}
