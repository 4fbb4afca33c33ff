#!/usr/bin/env bash
# render_folded.sh CORPUS
set -euo pipefail

printf '%s\n' 'main;parse;lex_[i] 12' 'main;Cart.total_[j];read_[k] 2.5' 'main;run (app.py:3) 1' |
    btrender -f folded >"$1/plain"
printf '\xef\xbb\xbf# comment\r\na;<b>&\xef\xbf\xbf 1e3\r\n\r\na; c\t7' >"$1/untidy"
