# Bash completion for the btkit programs. Options come from each program's own --help.

_btkit_options() {
    local program=$1 stage
    "$program" --help
    if [[ ${program##*/} == btstack ]]; then
        for stage in btsnap btunwind btruntime btrender; do
            "${program%btstack}$stage" --help
        done
        "${program%btstack}btsym" --help | sed '/^As addr2line/,$d; /--index\|--lookup/d'
    fi
}

# A name can hold anything, and compgen would expand it: only plain ones are offered.
_btkit_process_names() {
    grep -hx '[[:alnum:]_.+-]*' /proc/[0-9]*/comm 2>/dev/null | sort -u
}

_btkit() {
    local program=$1 word=$2 previous=$3 choices
    case ${program##*/}:$previous in
    btsnap:-p | btstack:-p) choices=$(cd /proc && printf '%s\n' [0-9]*) ;;
    *:--name) choices=$(_btkit_process_names) ;;
    *:--method) choices="default runtime signal cfi compact instructions fp scan" ;;
    btrender:-f | btstack:-f | *:--format) choices="text json folded flame pprof speedscope records" ;;
    *:--only) choices="managed native" ;;
    *:--color) choices="auto always never" ;;
    *:--fail-on) choices="crash deadlock incomplete" ;;
    *)
        if [[ $word == -* ]]; then
            choices=$(_btkit_options "$program" 2>/dev/null | grep -oE '(^|[ ,[])--?[a-zA-Z][a-z-]*' |
                tr -d ' ,[' | sort -u)
        elif [[ ${program##*/} == btstack && $previous != -* && -n $word ]] && ! compgen -f -- "$word" >/dev/null; then
            choices="$(_btkit_process_names) $(cd /proc && printf '%s\n' [0-9]*)"
        else
            # A file name, which bash completes itself.
            return 0
        fi
        ;;
    esac
    # In a list, complete what follows the last comma.
    mapfile -t COMPREPLY < <(compgen -P "${word%"${word##*,}"}" -W "$choices" -- "${word##*,}")
}

complete -o default -F _btkit btstack btsnap btunwind btruntime btsym btrender
