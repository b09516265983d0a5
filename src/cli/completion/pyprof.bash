# shellcheck shell=bash
# Completion for pyprof in bash. The program itself says what may come next.

# Bash splits words at = and :, so this joins them again, in `words`. `starts` has where each began.
_pyprof_join_words() {
    local i
    for ((i = 1; i <= COMP_CWORD; i++)); do
        if ((i > 1)) && [[ ${COMP_WORDS[i]} == [=:] || ${COMP_WORDS[i - 1]} == [=:] ]]; then
            words[-1]+=${COMP_WORDS[i]}
        else
            words+=("${COMP_WORDS[i]}")
            starts+=("$i")
        fi
    done
}

_pyprof() {
    local words=() starts=() answer line
    _pyprof_join_words
    mapfile -t answer < <("${1/#\~/$HOME}" --complete "${words[@]}" 2>/dev/null)
    COMPREPLY=()
    case ${answer[0]-} in
    words)
        for line in "${answer[@]:1}"; do
            [[ $line != "$2"* ]] || COMPREPLY+=("${line%%$'\t'*}")
        done
        ;;
    files)
        compopt -o default
        ;;
    command*)
        local count=${answer[0]#command }
        if declare -F _command_offset >/dev/null; then # from bash-completion
            _command_offset "${starts[-count]}"
        elif ((count == 1)) && [[ $2 != */* ]]; then
            mapfile -t COMPREPLY < <(compgen -c -- "$2")
        else
            compopt -o default
        fi
        ;;
    esac
}

complete -F _pyprof pyprof
