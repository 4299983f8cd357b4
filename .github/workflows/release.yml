name: Release
# A tag publishes. A run by hand only builds, and leaves the files as artifacts.
on:
  push:
    tags: ["v*"]
  workflow_dispatch:
permissions:
  contents: read
defaults:
  run:
    shell: bash
jobs:
  pack:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, target: x86_64-unknown-linux-musl, also: common }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { os: macos-15-intel, target: x86_64-apple-darwin }
          - { os: macos-latest, target: aarch64-apple-darwin }
          - { os: windows-latest, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - name: Check that the tag names this version
        if: github.event_name == 'push'
        run: grep -x "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - uses: dtolnay/rust-toolchain@master
        with:
          toolchain: "1.95"
          targets: ${{ matrix.target }}
      - uses: actions/setup-python@v6
        with: { python-version: "3.11" }
      - uses: actions/setup-node@v5
        with: { node-version: 22 }
      - run: pip install --requirement packaging/requirements.txt
      - run: python packaging/pack.py ${{ matrix.target }} ${{ matrix.also }}
      - name: Install the wheel, and run it
        run: |
          pip install --no-index --only-binary :all: --find-links target/packages mcpgrill
          mcpgrill review --demo
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: target/packages
          if-no-files-found: error

  github:
    if: github.event_name == 'push'
    needs: pack
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with: { merge-multiple: true }
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum -- *.whl *.tgz *.tar.gz *.zip > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes ./*

  pypi:
    needs: github
    runs-on: ubuntu-latest
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v5
        with: { merge-multiple: true }
      - run: mkdir dist && mv ./*.whl mcpgrill-[0-9]*.tar.gz dist
      - uses: pypa/gh-action-pypi-publish@release/v1

  npm:
    needs: github
    runs-on: ubuntu-latest
    environment: npm
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v5
        with: { merge-multiple: true }
      - uses: actions/setup-node@v5
        with: { node-version: 22 }
      - name: Publish the binaries, and then the package that needs them
        env:
          NPM_TOKEN: ${{ secrets.NPM_TOKEN }}
        run: |
          registry=$(npm config get registry)
          npm config set "${registry#https:}:_authToken" "$NPM_TOKEN"
          for package in ./mcpgrill-{linux,darwin,win32}-*.tgz ./mcpgrill-[0-9]*.tgz; do
            npm publish --provenance --access public "$package"
          done
