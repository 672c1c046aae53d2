# shellcheck shell=bash
# Sourced by lib.sh: selects GCC, CMake and Node.js. A tool on the PATH is used if it is new enough. Otherwise
# micromamba installs it from conda-forge into build/toolchain.

# shellcheck disable=SC2154  # lib.sh sets root.
readonly toolchain=$root/build/toolchain
readonly gcc_version=16 cmake_version=4.4 node_version=26
PATH=$toolchain/bin:$PATH

# has_version MINIMUM COMMAND...
# Succeeds if the first version number that COMMAND prints is at least MINIMUM.
has_version() {
  local minimum=$1
  shift
  [[ $("$@" 2>/dev/null) =~ [0-9]+(\.[0-9]+)* ]] && printf '%s\n' "$minimum" "${BASH_REMATCH[0]}" | sort -CV
}

# install_conda_package DISPLAY_NAME PACKAGE VERSION [PROGRAM]...
# Each package has its own prefix, so that the compiler never finds the OpenSSL that CMake and Node.js depend on.
install_conda_package() {
  local name=$1 package=$2 version=$3 program
  shift 3
  has_command micromamba || die "herdgate requires $name $version or later. Put it on the PATH, or put micromamba" \
    "there and this script will install it from conda-forge into build/toolchain"
  log_info "Installing $name $version from conda-forge into build/toolchain"
  rm -rf "${toolchain:?}/$package"
  micromamba create --quiet --yes --prefix "$toolchain/$package" --override-channels --channel conda-forge \
    "$package=$version" </dev/null >&2
  mkdir -p "$toolchain/bin"
  for program in "$@"; do ln -sf "../$package/bin/$program" "$toolchain/bin"; done
  hash -r
}

# conda-forge's GCC targets its own sysroot. This makes it use the system's headers and libraries.
install_gcc() {
  local prefix=$toolchain/gxx specs
  install_conda_package GCC gxx "$gcc_version" gcc-ar gcc-ranlib
  specs=$("$prefix/bin/g++" -print-file-name=specs)
  # Only a binary that links GCC's runtime dynamically needs the RPATH. conda.specs would add it to every binary.
  sed -i -e '/<conda\.specs>/d' -e 's/%{!static:-rpath /%{!static-libgcc:-rpath /' "$specs"
  printf '*multilib:\n.:../lib:%s-linux-gnu ;\n\n' "$(uname -m)" >>"$specs"
  # Written last, so that an interrupted installation is repeated.
  printf '#!/usr/bin/env bash\nexec %q --sysroot=/ "$@"\n' "$prefix/bin/g++" |
    install /dev/stdin "$toolchain/bin/g++"
  hash -r
}

# Exports CXX, unless the caller has set it.
ensure_gcc() {
  # GCC calls make to optimise in parallel as it links. Without it, it warns and uses one core.
  install_packages binutils libc6-dev make
  [[ -z ${CXX:-} ]] || return 0
  has_version "$gcc_version" g++ -dumpfullversion || install_gcc
  CXX=$(command -v g++)
  export CXX
}

ensure_cmake() {
  has_version "$cmake_version" cmake --version || install_conda_package CMake cmake "$cmake_version" ctest cpack cmake
}

ensure_node() {
  if ! has_version "$node_version" node --version || ! has_command npm; then
    install_conda_package Node.js nodejs "$node_version" npm node
  fi
}

# Prints the option that makes Clang use the libstdc++ of $CXX instead of the system's.
get_clang_gcc_option() { echo "--gcc-install-dir=$(dirname "$("$CXX" -print-libgcc-file-name)")"; }
