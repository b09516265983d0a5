# Completion for pyprof in fish. The program itself says what may come next.

function __pyprof_complete
    set -l current (commandline -ct)
    set -l words (commandline -opc) "$current"
    set -l program (string replace -r '^~' $HOME -- $words[1])
    set -l answer ($program --complete $words[2..-1] 2>/dev/null)
    set -l option (string match -r -- '^--[^=]*=' "$current")
    switch "$answer[1]"
        case words
            set -e answer[1]
            printf '%s\n' "$option"$answer
        case files
            printf '%s\n' "$option"(__fish_complete_path (string replace -r -- '^--[^=]*=' '' "$current"))
        case 'command *'
            set -l count (string replace 'command ' '' $answer[1])
            set -l before $words[(math 0 - $count)..-1]
            set -e before[-1]
            complete -C (string join ' ' -- (string escape -- $before) "$current")
    end
end

complete -c pyprof -f -a '(__pyprof_complete)'
