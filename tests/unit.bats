#!/usr/bin/env bats

load helpers/common

@test "every unit test passes" {
    local source
    for source in "$ROOT"/tests/unit/*.c; do
        run "$BTKIT_BUILD/unit/$(basename "$source" .c)"
        assert_success
    done
}
