# shellcheck shell=bash
# Shared by the scripts: installing Debian packages and the toolchain, and building. Everything here
# writes to stderr and keeps the caller's working directory.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
readonly root

# Debian keeps servers and their tools out of a user's PATH.
PATH=$PATH:/usr/sbin

# shellcheck source=scripts/toolchain.sh
source "$root/scripts/toolchain.sh"

log_info() { printf '==> %s\n' "$*" >&2; }

die() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

has_command() { command -v "$1" >/dev/null; }

run_as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

is_installed() { [[ $(dpkg --status "$1" 2>/dev/null) == *' ok installed'* ]]; }

# Debian starts and enables a server when it installs one. The scripts start their own instances on loopback.
disable_services() {
  local package
  [[ -d /run/systemd/system ]] || return 0
  for package in "$@"; do
    case $package in
      nginx | haproxy | varnish | redis-server | prometheus)
        log_info "Disabling the $package service, which the install started"
        run_as_root systemctl disable --now "$package"
        [[ $package != varnish ]] || run_as_root systemctl disable --now varnishncsa
        ;;
    esac
  done
}

# Installs the given packages that are missing.
install_packages() {
  local package missing=()
  if ! has_command apt-get; then
    log_info "apt is not available, so nothing is installed. This needs your system's equivalents of: $*"
    return
  fi
  for package in "$@"; do
    is_installed "$package" || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  ((EUID == 0)) || has_command sudo || die "sudo is not available; as root, install: ${missing[*]}"

  log_info "Installing with apt: ${missing[*]}"
  run_as_root apt-get -qq update || log_info "apt could not update every list; continuing with the existing lists"
  run_as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 -o Dpkg::Use-Pty=0 \
    install --no-install-recommends "${missing[@]}" </dev/null >/dev/null
  disable_services "${missing[@]}"
} >&2

# Installs the toolchain and libraries, and any further packages given.
install_build_packages() {
  # Debian 12's unversioned Boost is 1.74, which is too old. Later releases have no 1.81.
  local boost=1.81
  if has_command apt-get && ! is_installed libboost1.81-dev && ! grep -qx VERSION_CODENAME=bookworm /etc/os-release; then
    boost=''
  fi
  install_packages ca-certificates ninja-build pkg-config "libboost$boost-dev" "libboost-json$boost-dev" \
    "libboost-url$boost-dev" libssl-dev libxxhash-dev libhiredis-dev libyaml-cpp-dev libspdlog-dev libcli11-dev "$@"
  ensure_gcc
  ensure_cmake
}

# Installs the build packages, the test libraries and any further packages given.
install_test_packages() { install_build_packages doctest-dev liblua5.1-0-dev "$@"; }

# is_configured PRESET
# False for a build directory from another version of CMake, whose cache may also name an old compiler.
is_configured() {
  [[ $(cmake --version) =~ version\ ([^[:space:]]+) ]] &&
    [[ -f $root/build/$1/build.ninja && -d $root/build/$1/CMakeFiles/${BASH_REMATCH[1]} ]]
}

# configure PRESET [CMAKE_ARGUMENT]...
configure() {
  is_configured "$1" || set -- "$@" --fresh
  cmake -S "$root" --preset "$@" --log-level=WARNING >/dev/null
}

# build PRESET [TARGET]...
build() {
  local preset=$1
  shift
  cmake --build "$root/build/$preset" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "${@:-all}" >&2
}

# Configures the release build with the tests, and with warnings as errors.
configure_strict_release() { configure release -DHERDGATE_TESTS=ON -DCMAKE_COMPILE_WARNING_AS_ERROR=ON; }

# Builds build/release/herdgate. A configured directory is not reconfigured, so that switching
# between running and testing rebuilds nothing.
build_herdgate() {
  if ! is_configured release; then
    log_info "Building herdgate; the first build takes a few minutes"
    configure release -DHERDGATE_TESTS=OFF
  fi
  build release herdgate
}

# run_steps PREFIX 'ALL STEPS' [STEP]...
# Calls PREFIX_STEP for each step given, or for all, and stops at the first that fails.
run_steps() {
  local prefix=$1 known_steps=$2 step started_at
  shift 2
  local steps=("$@")
  (($# > 0)) || read -ra steps <<<"$known_steps"
  for step in "${steps[@]}"; do
    declare -F "${prefix}_$step" >/dev/null || die "there is no $prefix named '$step'; choose from: $known_steps"
  done
  for step in "${steps[@]}"; do
    log_info "$step"
    started_at=$SECONDS
    "${prefix}_$step"
    log_info "$step passed in $((SECONDS - started_at)) s"
  done
}
