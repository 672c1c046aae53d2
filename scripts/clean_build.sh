# shellcheck shell=bash
# Shared by check-image and check-package: a clean Debian tree, and builds of the Dockerfile on it
# from a clone of the last commit. Everything is kept in build/clean, so the two share one compile.
# shellcheck source=scripts/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

readonly work=$root/build/clean suite=bookworm

# These need no container engine. Without a storage.conf, buildah takes overlay over vfs where it works.
export STORAGE_DRIVER=vfs BUILDAH_ISOLATION=chroot
buildah=(buildah --root "$work/storage" --runroot "$work/run")
buildah() { command "${buildah[@]}" "$@"; }

get_configured_mirror() {
  has_command apt-get || return 0
  # shellcheck disable=SC2016  # apt expands the field.
  apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p
}

# import_image NAME SOURCE DESTINATION
# Creates the image NAME, if it is missing, with the file or directory SOURCE at DESTINATION.
import_image() {
  local container
  ! buildah inspect --type image "$1" &>/dev/null || return 0
  container=$(buildah from scratch)
  buildah add --quiet "$container" "$2" "$3"
  buildah commit --quiet --rm --format docker "$container" "$1" >/dev/null
}

# The build's micromamba trusts the host's CA certificates, which a TLS proxy requires. They are mounted for the
# build only, so they do not reach the image.
write_conda_config() {
  install -D -m 644 "${SSL_CERT_FILE:-/etc/ssl/certs/ca-certificates.crt}" "$work/conda/host.crt"
  echo 'ssl_verify: /etc/conda/host.crt' >"$work/conda/condarc"
}

# prepare_clean_build [MIRROR]
# Creates the tree in $work/base and as the image herdgate-base, the host's micromamba as the image
# herdgate-micromamba, and the clone in $work/clone.
prepare_clean_build() {
  local tool mirror
  ((EUID == 0)) || die "debootstrap and chroot need root"
  install_packages buildah debootstrap git python3 procps
  for tool in buildah debootstrap git python3 pgrep micromamba; do
    type -P "$tool" >/dev/null || die "$tool is missing"
  done
  mkdir -p "$work"
  if [[ ! -d $work/base ]]; then
    mirror=${1:-$(get_configured_mirror)}
    [[ -n $mirror ]] || die "apt has no Debian mirror configured; pass a mirror URL as the argument"
    log_info "Installing a minimal Debian into $work/base"
    debootstrap --variant=minbase "$suite" "$work/base.new" "$mirror" >/dev/null
    mv "$work/base.new" "$work/base"
  fi
  import_image herdgate-base "$work/base" /
  import_image herdgate-micromamba "$(realpath "$(type -P micromamba)")" /bin/micromamba
  write_conda_config
  rm -rf "$work/clone"
  git clone --quiet "file://$root" "$work/clone"
}

# build_stage STAGE
# Builds stage STAGE of the Dockerfile as the image herdgate-STAGE.
build_stage() {
  buildah build --format docker --pull-never --layers --build-arg BASE=localhost/herdgate-base \
    --build-arg MICROMAMBA=localhost/herdgate-micromamba --volume "$work/conda:/etc/conda:ro" \
    --file "$work/clone/docker/Dockerfile" --target "$1" --tag "herdgate-$1" "$work/clone"
}

# check_herd COMMAND...
check_herd() { PYTHONPATH=$root/examples/slow_api python3 "$root/tests/packaging/herd.py" "$@"; }
