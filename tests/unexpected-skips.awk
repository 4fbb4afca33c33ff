# awk -v run=NAME -f unexpected-skips.awk LIST TAP: prints each skip that the list does not allow
# for that run, and fails if there is any.

FILENAME == ARGV[1] {
    if ($0 !~ /^(#|[ \t]*$)/ && ($1 == "*" || index("|" $1 "|", "|" run "|"))) {
        sub(/^[^ \t]+[ \t]+/, "")
        sub(/[ \t\r]+$/, "")
        allowed[$0]
    }
    next
}

/^ok .* # skip/ {
    reason = substr($0, index($0, " # skip"))
    for (part in allowed) {
        if (index(reason, part)) {
            next
        }
    }
    print "unexpected skip in the run \"" run "\" (see .ci/expected-skips): " $0
    failed = 1
}

END { exit failed }
