# Completion of gpuctl for fish. The candidates come from "gpuctl --complete".

function __gpuctl_complete
    set -l words (commandline -opc)
    set -l typed (commandline -ct | string unescape)
    set -l program (string replace -r '^~/' "$HOME/" -- $words[1])
    set -e words[1]
    for line in ($program --complete $words "$typed" 2>/dev/null)
        if string match -q -- \t'*' $line
            set -l lead (string sub -s 2 -- $line)
            set -l path (string sub -s (string length -- $line) -- "$typed")
            printf '%s\n' "$lead"(__fish_complete_path "$path" | string split -f 1 \t)
        else
            printf '%s\n' $line
        end
    end
end

complete -c gpuctl -f -a '(__gpuctl_complete)'
