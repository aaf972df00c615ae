# shellcheck shell=bash
# Completion of gpuctl for bash. The candidates come from "gpuctl --complete".

# Adds the files whose names go on from $2, each after the text $1.
_gpuctl_files() {
    local file home=
    [[ $2 != \~/* ]] || home=\~
    while IFS= read -r file; do
        [[ ! -d $file ]] || file+=/
        [[ -z $home ]] || file=${file#"$HOME"}
        printf -v file '%s%s%q' "$1" "$home" "$file"
        found+=("$file")
    done < <(compgen -f -- "${2/#\~\//$HOME/}")
}

_gpuctl() {
    # COMP_WORDS is split at = and : too, so the line is split anew, with an x for the cursor.
    local words found=() line typed tail
    # shellcheck disable=SC2162 # backslashes are meant to quote
    read -a words <<<"${COMP_LINE:0:COMP_POINT}x"
    typed=${words[-1]%x}
    words[-1]=$typed
    while IFS= read -r line; do
        if [[ $line == $'\t'* ]]; then
            _gpuctl_files "${line:1}" "${typed:${#line}-1}"
        else
            found+=("${line%%$'\t'*}")
        fi
    done < <("${1/#\~\//$HOME/}" --complete "${words[@]:1}" 2>/dev/null)

    # Bash replaces only $2, the end of the word.
    tail=${2//\\/}
    COMPREPLY=("${found[@]#"${typed%"$tail"}"}")
    [[ ${found[0]-} != *[/=:@] ]] || compopt -o nospace
}

complete -F _gpuctl gpuctl
