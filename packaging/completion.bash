# Bash completion for the five btkit programs. Options come from each program's own --help.

_btkit() {
    local program=$1 word=$2 previous=$3 choices
    case ${program##*/}:$previous in
    btsnap:-p) choices=$(cd /proc && printf '%s\n' [0-9]*) ;;
    btunwind:--method) choices="default runtime signal cfi compact instructions fp scan" ;;
    btrender:-f | btrender:--format) choices="text json folded flame pprof speedscope records" ;;
    btrender:--only) choices="managed native" ;;
    btrender:--fail-on) choices="crash deadlock incomplete" ;;
    *)
        # Anything but an option is a file name, which bash completes itself.
        [[ $word == -* ]] || return 0
        choices=$("$program" --help 2>/dev/null | grep -oE '(^|[ ,[])--?[a-zA-Z][a-z-]*' | tr -d ' ,[' | sort -u)
        ;;
    esac
    # In a list, complete what follows the last comma.
    mapfile -t COMPREPLY < <(compgen -P "${word%"${word##*,}"}" -W "$choices" -- "${word##*,}")
}

complete -o default -F _btkit btsnap btunwind btruntime btsym btrender
