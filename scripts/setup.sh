# Sourced by the other scripts: moves to the repository's root and installs what is missing.
cd "$(dirname "${BASH_SOURCE[0]}")/.."
tools="$PWD/target/tools"

say() { echo "$*" >&2; }

# apt_install PACKAGE...: installs those that are missing, and says so.
apt_install() {
    local missing=() package sudo=()
    if ! command -v apt-get >/dev/null; then
        say "This system has no apt-get. Install its equivalents of these if you lack them: $*"
        return
    fi
    for package; do
        dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    say "Installing ${missing[*]}"
    ((EUID == 0)) || sudo=(sudo)
    "${sudo[@]}" apt-get update -qq >&2
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# pip_install REQUIREMENT...: installs into the virtual environment target/tools.
pip_install() {
    if [[ ! -x $tools/bin/pip ]]; then
        python3 -c 'import ensurepip' 2>/dev/null || apt_install python3 python3-venv
        python3 -m venv "$tools"
    fi
    "$tools/bin/pip" install --quiet --disable-pip-version-check "$@" >&2
}

# conda_install FOLDER PACKAGE...: installs from conda-forge.
conda_install() {
    if ! command -v micromamba >/dev/null; then
        say "Install micromamba, which fetches ${*:2} from conda-forge"
        exit 1
    fi
    micromamba create --yes --quiet --prefix "$1" --override-channels --channel conda-forge "${@:2}" >&2
}

need_rust() {
    if ! command -v cargo >/dev/null; then
        say "weftblas needs Rust: install it from https://rustup.rs"
        exit 1
    fi
    command -v cc >/dev/null || apt_install build-essential
}

# need_device WEFT: installs a loader, and then PoCL, until the program WEFT finds a device.
need_device() {
    WEFT_DEVICE='' "$1" devices >/dev/null 2>&1 && return
    apt_install ocl-icd-libopencl1
    WEFT_DEVICE='' "$1" devices >/dev/null && return
    say "No OpenCL device: installing PoCL, which runs OpenCL on the CPU"
    apt_install pocl-opencl-icd
}
