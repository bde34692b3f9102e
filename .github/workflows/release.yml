# Builds and smoke-tests a release on each system. docs/releasing.md says what it needs before it publishes.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  # This Node.js goes into the program.
  NODE_VERSION: 24

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { system: linux-amd64, runner: ubuntu-24.04 }
          - { system: linux-arm64, runner: ubuntu-24.04-arm }
          - { system: darwin-arm64, runner: macos-15 }
          - { system: darwin-amd64, runner: macos-15-intel }
          - { system: windows-amd64, runner: windows-2025 }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: ${{ env.NODE_VERSION }}
          check-latest: true
      - name: Check the tag
        if: github.ref_type == 'tag'
        run: |
          version="v$(node -p 'require("./package.json").version')"
          [ "$GITHUB_REF_NAME" = "$version" ] || { echo "The tag is $GITHUB_REF_NAME, but package.json has $version."; exit 1; }
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: pulumi/actions@v6
        with:
          pulumi-version: 3.277.0
      - uses: opentofu/setup-opentofu@v1
        with:
          tofu_wrapper: false
      - name: Put signtool on PATH
        if: runner.os == 'Windows'
        run: |
          tools=("/c/Program Files (x86)/Windows Kits/10/bin"/*/x64/signtool.exe)
          cygpath --windows "$(dirname "${tools[-1]}")" >> "$GITHUB_PATH"
      - run: npm ci
      - run: npm run release
      - run: npx tsx tools/release/smoke.ts release
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.system }}
          path: release
          compression-level: 0
          retention-days: 1

  merge:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: ${{ env.NODE_VERSION }}
      - run: npm ci
      - uses: actions/download-artifact@v4
        with:
          path: systems
      - name: Merge
        # Every system makes the files that hold no program, such as the npm package. Those from Linux stay.
        run: |
          mkdir release
          for system in systems/* systems/linux-amd64; do cp -R "$system/." release; done
          npx tsx tools/release/main.ts --merge release
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: release
          compression-level: 0

  # A job of its own, so that no npm package runs beside the key.
  publish:
    needs: merge
    if: github.ref_type == 'tag'
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          name: release
          path: release
      - name: Sign the checksums
        id: sign
        env:
          GPG_PRIVATE_KEY: ${{ secrets.GPG_PRIVATE_KEY }}
          GPG_PASSPHRASE: ${{ secrets.GPG_PASSPHRASE }}
        # Terraform's registry wants a binary signature.
        run: |
          if [ ! -f LICENSE ] || [ -z "$GPG_PRIVATE_KEY" ]; then
            echo "::notice::Nothing is published without a LICENSE file and the secret GPG_PRIVATE_KEY."
            exit 0
          fi
          gpg --batch --import <<< "$GPG_PRIVATE_KEY"
          for sums in release/*SHA256SUMS; do
            gpg --batch --pinentry-mode loopback --passphrase-fd 0 --detach-sign "$sums" <<< "$GPG_PASSPHRASE"
          done
          echo "signed=true" >> "$GITHUB_OUTPUT"
      - name: Draft the release
        if: steps.sign.outputs.signed == 'true'
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes "See CHANGELOG.md." release/*
