#!/bin/sh
# Sets up AMD's runtime and builds the stand-in GPU for it. Each step runs only when its files have changed.
# With `lint`, it then runs clang-tidy on this directory, whose code needs AMD's headers.
set -eu
cd "$(dirname "$0")"
directory=${CLSPEC_AMD_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/clspec-amd}
case $directory in /*) ;; *) directory=$OLDPWD/$directory ;; esac
suite=${CLSPEC_AMD_SUITE:-trixie}
sources=$(echo hsa/*.cpp gfx10/*.cpp)
action=${1:-}
# The compiler's options. The interpreter wraps signed integers, and rounds a product before it adds to it.
set -- -std=c++17 -fwrapv -ffp-contract=off -I. -isystem "$directory/sdk"

in_parallel() {
    xargs -P "$(nproc)" -I {} "$@"
}

build_gpu() {
    echo "Building the stand-in GPU"
    objects=$(mktemp -d)
    trap 'rm -rf "$objects"' EXIT
    mkdir "$objects/hsa" "$objects/gfx10"
    echo "$sources" | tr ' ' '\n' | in_parallel "${CXX:-c++}" "$@" -O2 -Wall -Wextra -fPIC -c {} -o "$objects/{}.o"
    "${CXX:-c++}" -shared -pthread "$objects"/*/*.o "$directory"/lib/libamd_comgr.* -o "$directory/lib/new.so" \
        -Wl,-soname,libhsa-runtime64.so.1,--version-script=hsa/exports.map,-z,nodelete,-rpath,"\$ORIGIN"
    mv "$directory/lib/new.so" "$directory/lib/libhsa-runtime64.so.1"
}

stamp="$suite $directory $(cat unpack.sh compat.cpp | cksum)"
if [ "$stamp" != "$(cat "$directory/sdk/stamp" 2>/dev/null)" ]; then
    sh unpack.sh "$directory" "$suite"
    echo "$stamp" >"$directory/sdk/stamp"
fi

stamp=$(cat setup.sh ./*.h hsa/* gfx10/* | cksum)
if [ "$stamp" != "$(cat "$directory/lib/stamp" 2>/dev/null)" ]; then
    build_gpu "$@"
    echo "$stamp" >"$directory/lib/stamp"
fi

if [ "$action" = lint ]; then
    echo "compat.cpp $sources" | tr ' ' '\n' | in_parallel clang-tidy-19 --quiet {} -- "$@" -DCLANG_HEADERS='"/include"'
fi
