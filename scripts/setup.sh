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

# debian_unpack FOLDER SUITE ARCHITECTURE PACKAGE...: unpacks Debian's packages, with all that they
# depend on, in a folder. apt keeps its lists there too, so the system's own are not changed.
debian_unpack() {
    local folder=$1 state=$1.apt archive
    [[ ! -d $folder ]] || return 0
    apt_install debian-archive-keyring
    say "Unpacking ${*:4} from Debian $2 for $3 in $folder"
    mkdir -p "$state"/{lists/partial,archives/partial,root}
    touch "$state/status"
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] http://deb.debian.org/debian $2 main" >"$state/sources.list"
    local apt=(apt-get -qq -o Dir::Etc::SourceList="$state/sources.list" -o Dir::Etc::SourceParts=-
        -o Dir::State="$state" -o Dir::State::Status="$state/status" -o Dir::Cache="$state"
        -o APT::Architecture="$3" -o APT::Architectures="$3" -o Acquire::Languages=none)
    "${apt[@]}" update >&2
    "${apt[@]}" install --yes --download-only --no-install-recommends "${@:4}" >&2
    for archive in "$state"/archives/*.deb; do
        dpkg-deb --extract "$archive" "$state/root"
    done
    mv "$state/root" "$folder"
    rm -r "$state"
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
