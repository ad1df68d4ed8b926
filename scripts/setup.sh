#!/bin/sh
# Installs what `make demo` or `make test` needs on Debian or Ubuntu: system packages, then .venv.
# Usage: scripts/setup.sh demo|test
set -eu
cd "$(dirname "$0")/.."

# "a|b" stands for the first of them that the distribution has.
packages="gcc libc6-dev make ocl-icd-opencl-dev pocl-opencl-icd"
requirement=.
case "${1:-}" in
demo) ;;
test)
    packages="$packages g++ git cmake meson ninja-build lld-19 opencl-clhpp-headers oclgrind clang-19 libclc-19 clang-format-19 clang-tidy-19
        gcc-mingw-w64-x86-64 g++-mingw-w64-x86-64 gcc-mingw-w64-i686 wine wine64 libwine-dev chromium|chromium-browser
        firefox-esr|firefox"
    requirement=".[dev]"
    ;;
*)
    echo "usage: $0 demo|test" >&2
    exit 2
    ;;
esac

find_python() {
    for python in ${PYTHON:-python3 python3.11}; do
        "$python" -c 'import sys, ensurepip; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && return
    done
    return 1
}

installed() {
    for name in $(echo "$1" | tr '|' ' '); do
        dpkg-query -W -f '${Status}' "$name" 2>/dev/null | grep -q 'ok installed' && return
    done
    return 1
}

available() {
    for name in $(echo "$1" | tr '|' ' '); do
        if apt-cache policy "$name" | grep -q 'Candidate: [0-9]'; then
            echo "$name"
            return
        fi
    done
    echo "${1%%|*}"
}

as_root() {
    if [ "$(id -u)" = 0 ]; then
        "$@"
    elif [ -t 0 ]; then
        sudo "$@"
    else
        sudo -n "$@"
    fi
}

chosen() {
    for package in $missing; do available "$package"; done | xargs
}

install_missing() {
    echo "Installing these system packages: $(chosen)"
    # shellcheck disable=SC2046
    as_root apt-get update -qq &&
        as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $(chosen) && return
    echo "They could not be installed. Run this as root, then try again:" >&2
    echo "    apt-get update && apt-get install $(chosen)" >&2
    exit 1
}

if command -v apt-get >/dev/null; then
    find_python || packages="$packages python3.11-venv|python3-venv"
    missing=
    for package in $packages; do
        installed "$package" || missing="$missing $package"
    done
    [ -z "$missing" ] || install_missing
else
    echo "This is not Debian or Ubuntu. Install your system's equivalents of: $packages" >&2
fi

if ! .venv/bin/python -m pip --version >/dev/null 2>&1; then
    if ! find_python; then
        echo "Python 3.11 or later with venv was not found. Name it: make $1 PYTHON=/path/to/python" >&2
        exit 1
    fi
    "$python" -m venv --clear .venv
fi
# An editable install copies the CMake package, so a change to that or to the requirements installs again.
stamp=$(cat pyproject.toml templates/cmake/*.* templates/cmake/scripts/* | cksum)
if [ "$stamp" != "$(cat ".venv/$1.stamp" 2>/dev/null)" ]; then
    echo "Installing clspec into .venv"
    .venv/bin/python -m pip install --quiet --disable-pip-version-check --editable "$requirement"
    echo "$stamp" >".venv/$1.stamp"
fi
[ "$1" = demo ] || sh scripts/windows_tools.sh
