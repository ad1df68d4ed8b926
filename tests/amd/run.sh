#!/bin/sh
# Runs a command, and all that it starts, with AMD's runtime as the only OpenCL platform.
# Usage: tests/amd/run.sh COMMAND...
set -eu
sh "$(dirname "$0")/setup.sh" >&2
OCL_ICD_VENDORS=$(cd "${CLSPEC_AMD_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/clspec-amd}/vendors" && pwd)
export OCL_ICD_VENDORS
unset OCL_ICD_FILENAMES
exec "$@"
