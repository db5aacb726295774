# shellcheck shell=bash
# Sourced by the other scripts: finds JDK 25 or newer and Maven, or installs them.
# Writes only to standard error. MUSTER_NO_INSTALL=1 forbids installing.

# Where conda-forge's packages go, when the system's package manager has none.
tools=${XDG_CACHE_HOME:-${HOME:-/tmp}/.cache}/muster/tools

has() { command -v "$1" >/dev/null 2>&1; }

# The folder above the bin/ that holds a program on the PATH.
home_of() { has "$1" && dirname "$(dirname "$(readlink -f "$(command -v "$1")")")"; }

is_jdk() {
  [[ -x $1/bin/javac ]] && grep -qsE '^JAVA_VERSION="(2[5-9]|[3-9][0-9])[."-]' "$1/release"
}

find_jdk() {
  local home
  for home in "${JAVA_HOME:-}" "$(home_of javac)" /usr/lib/jvm/* /usr/lib64/jvm/* /usr/java/* \
    /opt/java/* /opt/*jdk* "${HOME:-}"/{.sdkman/candidates/java,.jdks}/* \
    {,"${HOME:-}"}/Library/Java/JavaVirtualMachines/*/Contents/Home \
    {/opt/homebrew,/usr/local,/home/linuxbrew/.linuxbrew}/opt/openjdk*/libexec{,/*/Contents/Home} \
    "${CONDA_PREFIX:-}/lib/jvm" "$tools/jdk/lib/jvm"; do
    if is_jdk "$home"; then
      export JAVA_HOME=$home
      return
    fi
  done
  return 1
}

find_maven() {
  for maven in "$(command -v mvn)" "${MAVEN_HOME:-}/bin/mvn" "$tools"/maven/{,opt/maven/}bin/mvn; do
    [[ -x $maven ]] && return
  done
  return 1
}

as_root() {
  if ((EUID == 0)); then
    "$@"
  elif [[ -t 2 ]]; then
    has sudo && sudo "$@"
  else
    has sudo && sudo -n "$@"
  fi
}

# install_with MANAGER PACKAGE FOLDER: fails if the manager is not here or lacks the package.
install_with() {
  [[ -n $2 ]] && has "$1" || return 1
  echo "muster: installing $2 with $1" >&2
  case $1 in
    apt-get)
      as_root apt-get update -qq
      as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$2"
      ;;
    dnf) as_root dnf install -q -y "$2" ;;
    brew) brew install "$2" ;;
    *) "$1" create -q -y -p "$tools/$3" --override-channels -c conda-forge "$2" ;;
  esac >&2 </dev/null
}

# provide FINDER FOLDER APT DNF BREW CONDA: tries each manager until FINDER is content.
provide() {
  local finder=$1 folder=$2 choice
  $finder && return
  [[ -z ${MUSTER_NO_INSTALL:-} ]] || return 1
  for choice in "apt-get:$3" "dnf:$4" "brew:$5" {micromamba,mamba,conda}":$6"; do
    install_with "${choice%%:*}" "${choice#*:}" "$folder" && $finder && return
  done
  return 1
}

# Sets JAVA_HOME, or exits.
need_jdk() {
  provide find_jdk jdk openjdk-25-jdk-headless java-25-openjdk-devel openjdk openjdk=25 && return
  cat >&2 <<'END'
muster: no JDK 25 or newer was found. Set JAVA_HOME to one, or install one:
  Debian 13, Ubuntu   sudo apt-get install openjdk-25-jdk-headless
  Fedora, RHEL        sudo dnf install java-25-openjdk-devel
  macOS               brew install openjdk
  anywhere            conda install -c conda-forge openjdk=25, or Temurin 25 from adoptium.net
END
  exit 2
}

# Sets $maven to the program, or exits.
need_maven() {
  provide find_maven maven maven maven maven maven && return
  echo "muster: Maven was not found. Install the package 'maven' (3.8 or newer) with apt-get," \
    "dnf, brew or conda, and put mvn on the PATH." >&2
  exit 2
}

# Debian's gcc can be there without libc's headers.
find_cc() {
  local cc
  for cc in "${CC:-}" cc gcc "$tools/gcc/bin/gcc"; do
    has "$cc" && "$cc" -E -x c - <<<'#include <pthread.h>' &>/dev/null && export CC=$cc && return
  done
  return 1
}

# Sets CC. Without a C compiler all works but `muster exec`, which only Linux has anyway.
want_cc() {
  [[ $OSTYPE != linux* ]] || provide find_cc gcc build-essential gcc '' gcc ||
    echo "muster: no C compiler was found, so 'muster exec' will be missing. Install gcc." >&2
}
