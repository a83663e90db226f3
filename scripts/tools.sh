# Installs and starts what the tests and benchmarks need. Sourced from the repository's root.

tools=${DWTASKS_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/dwtasks}
scratch=$(mktemp -d)
servers=()
mkdir -p "$tools"
PATH=$PATH:/usr/sbin:$tools/conda/bin

stop_servers() {
  for pid in "${servers[@]}"; do
    kill "$pid" 2>/dev/null && wait "$pid" || true
  done
  rm -rf "$scratch"
}
trap stop_servers EXIT

# from_conda FOLDER PACKAGE...
from_conda() {
  local folder=$1 verb=create
  shift
  if ! command -v micromamba >/dev/null; then
    echo "cannot install $*: install it yourself, or install micromamba" >&2
    exit 1
  fi
  [ -d "$folder" ] && verb=install
  micromamba "$verb" --quiet --yes --prefix "$folder" --channel conda-forge "$@"
}

# need CHECK DEBIAN_PACKAGES CONDA_PACKAGES: installs one of the lists unless the command CHECK succeeds.
need() {
  eval "$1" >/dev/null 2>&1 && return
  local as_root=(env DEBIAN_FRONTEND=noninteractive)
  [ "$(id -u)" = 0 ] || as_root=(sudo --non-interactive "${as_root[@]}")
  if command -v apt-get >/dev/null && "${as_root[@]}" true 2>/dev/null; then
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" apt-get install -qq --yes --no-install-recommends $2 >/dev/null
  else
    from_conda "$tools/conda" $3
    PATH=$tools/conda/bin:$PATH
  fi
}

# python_with NAME REQUIREMENT...: makes the environment $tools/NAME.
python_with() {
  local folder=$tools/$1
  shift
  [ "$(cat "$folder/installed" 2>/dev/null)" = "$*" ] && return
  if [ ! -x "$tools/uv/bin/uv" ]; then
    need "python3 -c 'import ensurepip'" python3-venv python=3.11
    python3 -m venv "$tools/uv"
    "$tools/uv/bin/pip" install --quiet --disable-pip-version-check uv
  fi
  rm -rf "$folder"
  "$tools/uv/bin/uv" venv --quiet --python "$tools/uv/bin/python" "$folder"
  "$tools/uv/bin/uv" pip install --quiet --compile-bytecode --python "$folder/bin/python" "$@"
  echo "$*" >"$folder/installed"
}

free_port() {
  "$tools/uv/bin/python" -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'
}

# start_mariadb [OPTION...]: starts an empty server on loopback, and exports its URL as DWTASKS_TEST_MYSQL.
start_mariadb() {
  need "command -v mariadbd && command -v mariadb-install-db" "mariadb-server-core mariadb-client-core" mariadb
  local port options=(--no-defaults --datadir="$scratch/mariadb" --user="$(id -un)")
  port=$(free_port)
  mariadb-install-db "${options[@]}" --skip-test-db >"$scratch/mariadb.log" 2>&1 || { cat "$scratch/mariadb.log"; exit 1; }
  echo "GRANT ALL ON *.* TO etl@'127.0.0.1' IDENTIFIED BY 'etl-s3cret';" >"$scratch/users.sql"
  mariadbd "${options[@]}" --bind-address=127.0.0.1 --port="$port" --socket="$scratch/mariadb.sock" --skip-name-resolve \
    --character-set-server=utf8mb4 --init-file="$scratch/users.sql" "$@" >>"$scratch/mariadb.log" 2>&1 &
  servers+=($!)
  for _ in $(seq 300); do
    if grep -q "ready for connections" "$scratch/mariadb.log"; then
      export DWTASKS_TEST_MYSQL=mysql://etl:etl-s3cret@127.0.0.1:$port
      return
    fi
    sleep 0.2
  done
  cat "$scratch/mariadb.log"
  exit 1
}

# The folder that Cargo builds into, wherever it is configured to be.
target_folder() {
  cargo metadata --no-deps --format-version 1 | sed 's/.*"target_directory":"\([^"]*\)".*/\1/'
}
