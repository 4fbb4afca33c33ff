#!/usr/bin/env bash
# Ruby, PHP and Perl with their headers, and rbspy for the benchmark.
set -euo pipefail
source "$(dirname "$0")/common.bash"

apt_install ruby ruby-dev php8.2-cli php8.2-fpm php8.2-opcache php8.2-dev libfcgi-bin perl gdb jq
for version in 3.2 3.3 3.4 4.0.5 4.0; do # 4.0.6 changed the layout
    conda_install "ruby-$version" "ruby=$version"
done
for version in 8.1 8.5; do
    conda_install "php-$version" "php=$version"
done
for version in 5.20 5.22 5.26 5.30 5.32 5.44; do
    conda_install "perl-$version" "perl=$version"
done
conda_install rbspy rbspy
