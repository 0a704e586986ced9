# Bash completion for sbxsh, sbxctl and sbxpolicyd. Commands and options come from their --help.
# shellcheck shell=bash disable=SC2154 # _init_completion sets cur, prev, words and cword.

_sbxsh_offer() {
    local word
    for word; do
        [[ $word != "$cur"* ]] || COMPREPLY+=("$word")
    done
}

# Offers what the filter finds in a command's output. Nothing in that is expanded.
_sbxsh_offer_from() {
    local found
    mapfile -t found < <("${@:2}" 2>/dev/null </dev/null | grep -oP -- "$1" | sort -u)
    _sbxsh_offer "${found[@]}"
}

_sbxsh_options() {
    _sbxsh_offer_from '--[a-z][a-z-]*' "$@" --help
}

# Succeeds if the word is the value of an option.
_sbxsh_value() {
    case $prev in
    --settings) _filedir ;;
    --workspace | --add-dir | --policy) _filedir -d ;;
    --setting-sources) _sbxsh_offer user project local ;;
    --user | --member) _sbxsh_offer_from '.+' compgen -u ;;
    --group) _sbxsh_offer_from '.+' compgen -g ;;
    --event) _sbxsh_offer_from '(any of |,)\K[a-z]+' sh -c 'sbxctl log --event "" 2>&1' ;;
    --since | --step | -n | --allow-host | --for | --host | -c) ;;
    *) return 1 ;;
    esac
}

_sbxsh() {
    local cur prev words cword
    _init_completion || return
    _sbxsh_value && return
    if [[ $cur == -* ]]; then _sbxsh_options "$1"; else _filedir; fi
}

_sbxctl() {
    local cur prev words cword index
    _init_completion || return
    if ((cword == 1)); then
        _sbxsh_offer_from '^  sbxctl \K[a-z]+' "$1" --help
        _sbxsh_offer --help --version
        return
    fi
    for ((index = 2; index < cword; index++)); do
        if [[ ${words[index]} == -- ]]; then
            _command_offset $((index + 1))
            return
        fi
    done
    _sbxsh_value && return
    if [[ $cur == -* ]]; then
        _sbxsh_options "$1" "${words[1]}"
        return
    fi
    case "${words[1]} $prev" in
    "check "* | "why read" | "why write") _filedir ;;
    "why connect") ;;
    "why "*) _sbxsh_offer read write connect ;;
    "enroll "*) _sbxsh_offer_from '.+' compgen -u ;;
    "unenroll "* | "suspend suspend" | "resume resume") _sbxsh_offer_from '"account": ?"\K[^"]+' "$1" accounts --json ;;
    "help help") _sbxsh_offer_from '^  sbxctl \K[a-z]+' "$1" --help ;;
    "secret secret") _sbxsh_offer set list remove ;;
    "secret set" | "secret remove") _sbxsh_offer_from '.+' "$1" secret list ;;
    "approve "* | "deny deny") _sbxsh_offer_from '"id": ?"?\K[\w.-]+' "$1" pending --json ;;
    "kill kill") _sbxsh_offer_from '"id": ?"?\K[\w.-]+' "$1" sessions --json ;;
    esac
}

complete -F _sbxsh sbxsh
complete -F _sbxctl sbxctl
complete -W '--foreground --help --version' sbxpolicyd
