#!/usr/bin/env bash
# Ruby, PHP and Perl with their headers, and rbspy for the benchmark.
set -euo pipefail
source "$(dirname "$0")/common.bash"

apt_install ruby ruby-dev php8.2-cli php8.2-fpm php8.2-opcache php8.2-dev libfcgi-bin perl gdb jq
for version in 3.2 3.3 3.4 4.0; do
    conda_install "ruby-$version" "ruby=$version"
done
for version in 8.1 8.5; do
    conda_install "php-$version" "php=$version"
done
conda_install perl-5.44 perl=5.44
conda_install rbspy rbspy
