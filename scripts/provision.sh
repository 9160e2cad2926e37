# shellcheck shell=bash
# Installs what the other scripts need and the machine lacks, saying so. Sourced, not run.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# A conda prefix with SPIRV-Tools, Vulkan's validation layer and a current lavapipe.
export TASKFRONT_TOOLS=${TASKFRONT_TOOLS:-$root/target/tools}

say() { printf 'note: %s\n' "$*" >&2; }

# install_debian WHY PACKAGE...
install_debian() {
  local why=$1 apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  shift
  if ((EUID != 0)); then
    # Ask for a password only where someone can type it.
    if [[ -t 0 ]]; then apt=(sudo "${apt[@]}"); else apt=(sudo -n "${apt[@]}"); fi
  fi
  if command -v apt-get >/dev/null && command -v "${apt[0]}" >/dev/null; then
    say "$why: installing $*"
    # One unreachable source fails the update, but need not fail the install.
    "${apt[@]}" update >/dev/null || true
    "${apt[@]}" install -y --no-install-recommends "$@" >/dev/null && return
  fi
  say "$why, and this script cannot install packages here. On Debian they are: $*"
  return 1
}

ensure_linker() {
  [[ $OSTYPE != linux* ]] || command -v cc >/dev/null || install_debian "there is no linker" gcc libc6-dev
}

# ensure_adapter COMMAND...: the command that runs the `taskfront` binary.
ensure_adapter() {
  local packages=(mesa-vulkan-drivers libvulkan1)
  [[ $("$@" devices --json 2>/dev/null) == *'"name"'* ]] && return
  if [[ $(dpkg-query -W -f '${db:Status-Status} ' "${packages[@]}" 2>/dev/null) == "installed installed " ]]; then
    say "no GPU adapter was found, though ${packages[*]} are installed"
    return 1
  fi
  install_debian "no GPU adapter was found" "${packages[@]}"
}

ensure_mpi() {
  local packages=(openmpi-bin libopenmpi-dev libclang-dev)
  if command -v mpirun >/dev/null && mpicc --showme:version &>/dev/null; then
    compgen -G '/usr/lib/llvm-*/lib/libclang.so' >/dev/null && return
  fi
  install_debian "the feature mpi needs Open MPI and libclang" "${packages[@]}"
}

# ensure_conda PREFIX PACKAGE...
ensure_conda() {
  local prefix=$1 conda
  shift
  [[ -f $prefix/complete ]] && return
  if conda=$(command -v micromamba || command -v mamba || command -v conda); then
    say "installing $* from conda-forge into $prefix"
    "$conda" create -y -q -p "$prefix" --override-channels -c conda-forge "$@" >&2 && touch "$prefix/complete" && return
  fi
  say "cannot install conda-forge's $*; this takes micromamba, mamba or conda"
  return 1
}

# use_conda_rust PREFIX TARGET...: makes `cargo` that of a toolchain there, which can build for those targets.
use_conda_rust() {
  local prefix=$1 host
  shift
  # conda-forge has no such set for Rust 1.95.
  ensure_conda "$prefix" rust=1.96.0 "${@/#/rust-std-}"
  PATH=$prefix/bin:$PATH
  # That toolchain expects conda's own linker for build scripts.
  host=$(rustc --print host-tuple | tr 'a-z-' 'A-Z_')
  export "CARGO_TARGET_${host}_LINKER=cc"
}

# Makes `cargo` one that can build WebAssembly.
use_wasm_rust() {
  local wasm=wasm32-unknown-unknown prefix=${TASKFRONT_WASM_RUST:-$root/target/wasm-rust}
  [[ -d $(rustc --print target-libdir --target $wasm 2>/dev/null) ]] && return
  if [[ ! -f $prefix/complete ]] && command -v rustup >/dev/null; then
    say "adding the target $wasm with rustup"
    rustup target add $wasm &>/dev/null && return
  fi
  use_conda_rust "$prefix" $wasm
}

# ensure_npm FOLDER WHAT: installs the packages that the lock file there names.
ensure_npm() {
  cmp -s "$1/package-lock.json" "$1/node_modules/installed.json" && return
  command -v npm >/dev/null || install_debian "$2 need Node.js" nodejs npm || return
  say "installing $2 from npm into ${1#"$root"/}"
  npm --prefix "$1" ci --silent --ignore-scripts >&2 && cp "$1/package-lock.json" "$1/node_modules/installed.json"
}

# Sets TASKFRONT_CHROMIUM to a browser, unless it is set.
ensure_chromium() {
  find_chromium() { command -v chromium || command -v chromium-browser || command -v google-chrome; }
  [[ -n ${TASKFRONT_CHROMIUM:-} ]] || find_chromium >/dev/null || install_debian "there is no Chromium" chromium fonts-dejavu-core
  TASKFRONT_CHROMIUM=${TASKFRONT_CHROMIUM:-$(find_chromium)}
  export TASKFRONT_CHROMIUM
}

ensure_tools() {
  # Debian's SPIRV-Tools and validation layer are too old to know the reconvergence extension.
  ensure_conda "$TASKFRONT_TOOLS" mesa-lavapipe=26 spirv-tools vulkan-validation-layers || return
  # Chrome's WGSL compiler is part of npm's `webgpu`.
  ensure_npm "$root/tests/tint" "Tint and eslint"
}

# Makes SwiftShader, the software Vulkan that comes with Chrome, the only driver.
use_swiftshader() {
  VK_ICD_FILENAMES=/opt/google/chrome/vk_swiftshader_icd.json
  [[ -f $VK_ICD_FILENAMES ]] || VK_ICD_FILENAMES=/usr/lib/chromium/vk_swiftshader_icd.json
  [[ -f $VK_ICD_FILENAMES ]] || install_debian "there is no SwiftShader" chromium-common
  export VK_ICD_FILENAMES VK_DRIVER_FILES=$VK_ICD_FILENAMES
}

# Makes the lavapipe of `ensure_tools` the only driver.
use_lavapipe_26() {
  VK_ICD_FILENAMES=$TASKFRONT_TOOLS/share/vulkan/icd.d/lvp_icd.$(uname -m).json
  export VK_ICD_FILENAMES VK_DRIVER_FILES=$VK_ICD_FILENAMES
}

# ensure_python FOLDER: a virtual environment there, with what builds and tests the Python package.
ensure_python() {
  cmp -s "$root/python/requirements.txt" "$1/requirements.txt" && return
  python3 -c 'import ensurepip, venv' 2>/dev/null || install_debian "there is no Python with venv" python3 python3-venv
  say "installing maturin, pytest and the rest of python/requirements.txt from PyPI into $1"
  python3 -m venv --clear "$1"
  "$1/bin/pip" install --quiet --disable-pip-version-check -r "$root/python/requirements.txt" >&2
  cp "$root/python/requirements.txt" "$1"
}

# copy_as_repository FOLDER: a git repository there, whose one commit is the checkout as it is now.
copy_as_repository() {
  mkdir "$1"
  tar -c -C "$root" --exclude=./target --exclude=./.git --exclude=node_modules . | tar -x --no-same-owner -C "$1"
  git -C "$1" init -q && git -C "$1" add -A && git -C "$1" -c user.name=test -c user.email=test@example.com commit -qm Test
}
