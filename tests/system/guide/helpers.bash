# Carries out a page of docs/guide as it is written: each command of a console block, and each block
# below a line "<!-- file PATH -->", which becomes that file.

sudo() {
    as_root "$@"
}

save() {
    if [[ $1 == /* ]]; then
        as_root install -D -m 644 /dev/stdin "$1"
    else
        install -D -m 644 /dev/stdin "${1/#\~/$HOME}"
    fi
}

# Notes race with a command's own output. So stdout comes first, then its errors, then the notes.
as_typed() {
    eval "$1" </dev/null 2>"$OUTSIDE/errors" || true
    sed '/^sbxsh: /d' "$OUTSIDE/errors"
    sed -n '/^sbxsh: /p' "$OUTSIDE/errors"
}

# Prints the page, with what each command really prints in the place of what the page shows.
replay() {
    local line block='' file='' text=''
    while IFS= read -r -u 4 line; do
        if [[ $line == '```'* && $block ]]; then
            [[ ! $file ]] || printf %s "$text" | save "$file"
            block='' file='' text=''
        elif [[ $line == '```'* ]]; then
            block=$line
        elif [[ $line =~ ^'<!-- file '(.*)' -->'$ ]]; then
            file=${BASH_REMATCH[1]}
        elif [[ $block == '```console' ]]; then
            [[ $line != '$ '* ]] || { echo "$line" && as_typed "${line#\$ }"; }
            continue
        elif [[ $block ]]; then
            text+=$line$'\n'
        fi
        echo "$line"
    done 4<"$1"
}

# follow PAGE [FOLDER]: fails if the page shows other output. It calls FOLDER, or the home, /home/ann.
follow() {
    local page=/usr/share/doc/sbxsh/guide/$1
    replay "$page" >"$OUTSIDE/shown"
    sed -E "s|${2:-$HOME}/|/home/ann/|g
        s/fake_value_[-0-9a-f]+/fake_value_3b1f0c52-7d4e-4a09-9c61-e85a2f7b04d3/" "$OUTSIDE/shown" |
        diff -u "$page" -
}
