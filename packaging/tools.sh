#!/usr/bin/env bash
# Sourced by `build` and `check`, which keep their tools in one cache folder.
tools=${XDG_CACHE_HOME:-$HOME/.cache}/http-mcp-packaging
# shellcheck disable=SC2034 # Both scripts use it.
mcpb=@anthropic-ai/mcpb@2.1.2

case $OSTYPE in
  msys* | cygwin*) python=python scripts=Scripts ;;
  *) python=python3 scripts=bin ;;
esac

# Installs these Python packages, and puts their commands on PATH.
python_tools() {
  [ -d "$tools/python/$scripts" ] || "$python" -m venv "$tools/python"
  PATH=$tools/python/$scripts:$PATH
  python -m pip install --quiet --disable-pip-version-check "$@"
}

# Installs these npm packages, and puts their commands on PATH.
node_tools() {
  mkdir -p "$tools/node"
  npm install --prefix "$tools/node" --save-exact --ignore-scripts --no-audit --no-fund --loglevel=error "$@"
  PATH=$tools/node/node_modules/.bin:$PATH
}
