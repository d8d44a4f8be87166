# Sourced by the scripts: moves to the repository's root, and sets up virtual environments there.
# PYTHON names the interpreter to make them from (default: python3).
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# enter_venv NAME: activates .venv-NAME, making it first if need be.
enter_venv() {
  local venv="$PWD/.venv-$1" python="${PYTHON:-python3}"
  if [[ ! -f "$venv/bin/activate" ]]; then
    if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
      echo "pyck needs Python 3.11 or later, which '$python' is not. Set PYTHON to one." >&2
      exit 1
    fi
    "$python" -m venv "$venv"
  fi
  source "$venv/bin/activate"
}

# pip_install ARGUMENT...: pip install, quietly.
pip_install() {
  python -m pip install --quiet --disable-pip-version-check "$@"
}

# install_pyck ARGUMENT...: pip install, for arguments that name this tree. Shows what the build says
# about CUDA, or its whole log if it fails. The build folder is kept, so a second run is short.
install_pyck() {
  local log="$VIRTUAL_ENV/build.log"
  echo "Building pyck into ${VIRTUAL_ENV##*/}. The first build takes a few minutes."
  if ! python -m pip install --verbose --disable-pip-version-check \
    --config-settings "build-dir=$VIRTUAL_ENV/build" "$@" >"$log" 2>&1; then
    cat "$log" >&2
    exit 1
  fi
  sed -n 's/^ *\(-- \)\{0,1\}\(pyck: .*\)/\2/p' "$log"
}

# enter_test_venv: activates .venv-test, with pyck built for the tests and the benchmarks.
enter_test_venv() {
  enter_venv test
  install_pyck ".[test,benchmarks]" --config-settings cmake.define.PYCK_CUDA_EMULATION=ON
}
