#!/bin/sh
# Installs the Windows tools that the tests use and Debian lacks: MSBuild, from conda-forge's .NET SDK, and for Wine,
# conda-forge's Python and GCC for Windows with PyPI's wheels. They go into $CLSPEC_WINDOWS_DIR.
set -eu
cd "$(dirname "$0")/.."
tools=${CLSPEC_WINDOWS_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/clspec-windows}

# create NAME PLATFORM PACKAGE...
create() {
    name=$1 platform=$2
    shift 2
    [ "$(cat "$tools/$name.stamp" 2>/dev/null)" != "$*" ] || return 0
    if ! command -v micromamba >/dev/null; then
        echo "The tests need micromamba, to install $* from conda-forge. Put it on PATH, then try again." >&2
        exit 1
    fi
    echo "Installing $* for $platform into $tools/$name"
    rm -rf "${tools:?}/$name" "$tools/$name.wheels"
    CONDA_OVERRIDE_WIN=10 micromamba create --quiet --yes --prefix "$tools/$name" --platform "$platform" \
        --override-channels --channel conda-forge "$@"
    echo "$*" >"$tools/$name.stamp"
}

create dotnet linux-64 dotnet-sdk
create python win-64 python=3.11 m2w64-gcc

# pip applies this system's markers to a foreign platform, so click's need of colorama on Windows is spelled out.
wheels=$(.venv/bin/python -c 'import tomllib
print("colorama", *tomllib.load(open("pyproject.toml", "rb"))["project"]["dependencies"], sep="\n")')
if [ "$wheels" != "$(cat "$tools/python.wheels" 2>/dev/null)" ]; then
    echo "Installing clspec's requirements for Windows' Python"
    echo "$wheels" | .venv/bin/python -m pip install --quiet --disable-pip-version-check --upgrade --no-compile \
        --target "$tools/python/Lib/site-packages" --platform win_amd64 --python-version 3.11 --only-binary :all: \
        --requirement /dev/stdin
    echo "$wheels" >"$tools/python.wheels"
fi
