name: Gems

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    # A precompiled gem needs a glibc no older than the one that it was built with, here 2.36.
    container: debian:12
    timeout-minutes: 90
    steps:
      - name: Install what checking out and micromamba need
        run: apt-get update && apt-get install --yes --no-install-recommends bzip2 ca-certificates git
      - uses: actions/checkout@v4
      - name: Check that the tag names this version
        run: grep --line-regexp --fixed-strings "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: bin/setup --all
      - name: Build a gem for every supported Ruby, install it and use it
        run: rake test:install:platform RUBIES=3.1-4.0
      - run: rake gem:source
        if: matrix.runner == 'ubuntu-24.04'
      - uses: actions/upload-artifact@v4
        with:
          name: gems-${{ matrix.runner }}
          path: pkg/*.gem
          if-no-files-found: error

  release:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: Attach the gems to a draft release
        run: gh release create "$GITHUB_REF_NAME" ./*.gem --draft --repo "$GITHUB_REPOSITORY" --notes "See CHANGELOG.md."
        env:
          GH_TOKEN: ${{ github.token }}
