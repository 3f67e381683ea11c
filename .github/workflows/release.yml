# Builds every package for a version tag, and attaches them to a draft release. It publishes to no registry.
name: Release

on:
  push:
    tags: ["v[0-9]*"]

permissions: {}

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    permissions:
      contents: read
    steps:
      - name: Keep line endings, as some files are compiled in
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v6
        with:
          node-version: 26
      - name: Install the Rust that Cargo.toml names
        run: |
          rust=$(sed -n 's/^rust-version = "\(.*\)"$/\1/p' Cargo.toml)
          rustup toolchain install "$rust" --profile minimal --no-self-update
          rustup default "$rust"
      - name: Compare the tag with Cargo.toml
        run: |
          version=$(cargo pkgid http-mcp | sed 's/.*[#@]//')
          [ "$GITHUB_REF_NAME" = "v$version" ] || { echo "Cargo.toml says $version" >&2 && exit 1; }
      - name: Install what the Linux build is trained with
        if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install -y --no-install-recommends nginx wrk
      - run: packaging/build
      - if: runner.os == 'Linux'
        run: packaging/check
      - name: Start the wheel and the npm package
        if: runner.os != 'Linux'
        run: |
          npx --yes --package ./dist/*.npm.tgz http-mcp --version
          python -m pip install --no-index dist/*.whl
          http-mcp --version
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.runner }}
          path: dist/
          if-no-files-found: error

  # The one job that can write runs none of the code that was built.
  draft:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          path: dist
          merge-multiple: true
      - name: Attach the files to a draft release
        working-directory: dist
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum --check ./*.sha256
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --title "$GITHUB_REF_NAME" --notes "See CHANGELOG.md." ./*
