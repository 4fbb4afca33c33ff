#!/usr/bin/env bash
# build.sh x86_64|arm64 FOLDER: builds the program, its dSYM, and system libraries under root/.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
arch=$1
mkdir -p "$2/root/usr/lib/system"
cd "$2"

compile() {
    clang -target "$arch-apple-macos11" -O2 -g -fno-stack-protector -fno-stack-check \
        -funwind-tables -fdebug-prefix-map="$here"=/src -c "$@"
}

link() {
    ld64.lld-19 -arch "$arch" -platform_version macos 11.0 11.0 "$@"
}

compile -fomit-frame-pointer "$here/program.c"
compile -fno-omit-frame-pointer "$here/frames.c" "$here/system.c"
link -e _main -o program program.o frames.o
dsymutil program
for library in dyld system/libsystem_{pthread,platform,kernel}.dylib; do
    link -dylib -S -install_name "/usr/lib/$library" -o "root/usr/lib/$library" system.o
done
