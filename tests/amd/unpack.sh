#!/bin/sh
# Unpacks AMD's OpenCL runtime and compiler from a newer Debian release, and makes them run here. Installs nothing.
# Usage: unpack.sh DIRECTORY trixie|forky
set -eu
export LC_ALL=C
here=$(cd "$(dirname "$0")" && pwd)

fail() {
    echo "$0: $*" >&2
    exit 1
}

# Unpacks the packages and all that they depend on into root/.
download() {
    # The mirror is the first one configured for a plain release, which leaves out -security, -updates and the like.
    # shellcheck disable=SC2016
    mirror=$(apt-get indextargets --no-release-info --format '$(RELEASE) $(COMPONENT) $(REPO_URI)' |
        awk '$1 ~ /^(bookworm|trixie|forky|sid|(old)*stable|testing|unstable)$/ && $2 == "main" { print $3; exit }')
    [ -n "$mirror" ] || fail "this needs Debian: apt's configuration names no Debian mirror"
    keyring=$(dpkg -L debian-archive-keyring | grep -m 1 'keyrings/debian-archive-keyring\.gpg$')

    # apt keeps its proxy settings, but gets a state of its own and none of the hooks that refresh the system's caches.
    mkdir -p state/lists/partial cache/archives/partial empty root
    : >state/status
    echo "deb [arch=amd64 signed-by=$keyring] $mirror $suite main" >sources.list
    cat >apt.conf <<END
#clear APT::Update;
#clear DPkg;
#clear APT::Default-Release;
Dir::Etc { SourceList "$PWD/sources.list"; SourceParts "$PWD/empty"; };
Dir::Etc { Preferences "$PWD/state/status"; PreferencesParts "$PWD/empty"; };
Dir::State "$PWD/state";
Dir::State::status "$PWD/state/status";
Dir::Cache "$PWD/cache";
Dir::Log "$PWD/cache";
APT::Sandbox::User "$(id -un)";
Acquire::Languages "none";
END
    apt-get -c apt.conf -qq --error-on=any update
    apt-get -c apt.conf -qq --download-only --no-install-recommends install "$@"
    for package in cache/archives/*.deb; do
        dpkg-deb -x "$package" root
    done
}

# The libraries that a Debian system may lack. The rest (libc, libstdc++, zlib...) stay the system's.
collect_libraries() {
    mkdir lib
    for name in amdocl64 amd_comgr LLVM z3 edit bsd xml2 numa; do
        file=$(find "$libraries" -maxdepth 1 -type f -name "lib${name}[-.]*")
        cp "$file" "lib/$(readelf -d "$file" | sed -n 's/.*(SONAME).*\[\(.*\)\]/\1/p')"
    done
}

patchelf() {
    "$libraries/ld-linux-x86-64.so.2" --library-path "$libraries" root/usr/bin/patchelf "$@"
}

# They ask for versions of libc, libm and libstdc++ that Debian 12 lacks, so they are made to ask compat.cpp instead.
adapt_libraries() {
    readelf -V lib/* | grep -oE '\b(GLIBC|GLIBCXX|CXXABI)_[0-9.]+' | sort -u | awk '
        BEGIN {
            new["GLIBC_2.38"] = "__isoc23_*; fmod; fmodf;"; new["CXXABI_1.3.15"] = "__cxa_call_terminate;"
            new["GLIBCXX_3.4.31"] = "*_M_replace_cold*;"; new["GLIBCXX_3.4.32"] = "*ios_base_library_init*;"
            new["GLIBC_2.2.5"] = "moved_open;"; new["GLIBC_2.33"] = "moved_stat;"; new["GLIBC_2.42"] = "cf*speed;"
        }
        { print $1, "{", new[$1], "};" }' >compat.map
    "${CXX:-c++}" -O1 -shared -fPIC -DCLANG_HEADERS="\"$clang_headers\"" "$here/compat.cpp" -o libcompat.so \
        -Wl,-soname,libcompat.so,--version-script=compat.map
    printf '%s\n' 'open moved_open' 'stat moved_stat' >renames
    patchelf --rename-dynamic-symbols renames lib/libLLVM*
    patchelf --replace-needed libc.so.6 libcompat.so --replace-needed libm.so.6 libcompat.so \
        --replace-needed libstdc++.so.6 libcompat.so lib/*
    patchelf --set-rpath "\$ORIGIN" lib/*
    mv libcompat.so lib
}

# include/ is for AMD's compiler, and sdk/ is for building the stand-in GPU.
collect_headers() {
    mkdir include sdk
    cp "root$clang_headers"/opencl-c*.h include
    cp -RL root/usr/include/hsa root/usr/include/amd_comgr sdk
    nm -D --undefined-only lib/libamdocl64.* | grep -o 'hsa_[a-z0-9_]*' | sed 's/.*/IMPORTED(&)/' >sdk/runtime_imports.inc
}

[ $# = 2 ] || fail "usage: unpack.sh DIRECTORY trixie|forky"
suite=$2
case $suite in
trixie) llvm=17 ;;
forky) llvm=21 ;;
*) fail "the Debian release must be trixie or forky" ;;
esac
[ "$(dpkg --print-architecture)" = amd64 ] || fail "this needs Debian on amd64"
libraries=root/usr/lib/x86_64-linux-gnu
clang_headers=/usr/lib/llvm-$llvm/lib/clang/$llvm/include

mkdir -p "$1"
directory=$(cd "$1" && pwd)
[ -e "$directory/.clspec-amd" ] || [ -z "$(ls -A "$directory")" ] || fail "$directory holds other files; name an empty one"
: >"$directory/.clspec-amd"
work=$(mktemp -d "$directory/work.XXXXXX")
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM
cd "$work"

echo "Unpacking AMD's OpenCL runtime from Debian $suite into $directory"
download rocm-opencl-icd libamd-comgr-dev libhsa-runtime-dev "libclang-common-$llvm-dev" patchelf
collect_libraries
adapt_libraries
collect_headers
mkdir vendors
echo "$directory"/lib/"$(basename lib/libamdocl64.*)" >vendors/amdocl64.icd
for part in lib include sdk vendors; do
    rm -rf "${directory:?}/$part"
    mv "$part" "$directory"
done
