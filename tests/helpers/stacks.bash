# Ways to look at stacks, ours and eu-stack's.

# physical_addresses: from JSON on standard input, a line "TID PC..." for each thread.
physical_addresses() {
    jq -r '.threads[] | [.tid, (.frames[] | select(.inlined | not) | .pc)] | join(" ")' | sort
}

# eu_stack_addresses ARGUMENT...: the same from eu-stack.
eu_stack_addresses() {
    eu-stack --quiet -n 0 "$@" | awk '
        /^TID/ { if (line) print line; line = $2 + 0 }
        /^#/ { sub(/^0x0*/, "0x", $2); line = line " " $2 }
        END { print line }' | sort
}

# outline MODULE [THREAD]: from JSON, the thread's functions that are in MODULE, with <signal> and
# <bad-pc> for such frames, then how the stack ended. Compilers' clone suffixes are cut off.
outline() {
    jq -r --arg name "$1" --argjson thread "${2:-0}" '.threads[$thread] | [(.frames[] |
        if .flags // [] | index("signal") then "<signal>"
        elif .flags // [] | index("bad-pc") then "<bad-pc>"
        elif .module // "" | endswith($name) then .function | sub("[. ].*(isra|constprop|part).*"; "")
        else empty end), "=", .end] | join(" ")'
}

build_workers() {
    g++ -O2 -g -fomit-frame-pointer -pthread -o "$1" "$PROGRAMS/native/workers.cc"
}
