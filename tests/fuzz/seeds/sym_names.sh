#!/usr/bin/env bash
# Perf map lines with plain, C++, Rust and D names.
set -euo pipefail

number=0
for name in 'JS:*total cart.js:3' _ZN4shop8checkoutEi.cold _ZNSt3mapIiiSt4lessIiESaISt4pairIKiiEEED4Ev@plt \
    _ZN4core3fmt5write17h0123456789abcdefE _RNvNtCs1234_3std3sys5alloc _D4shop3taxFiZi; do
    echo "7f0012345000 4c $name" >"$1/$number"
    number=$((number + 1))
done
