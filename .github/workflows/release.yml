# A tag vX.Y.Z tests, builds and publishes. Started by hand, this publishes nothing.
# docs/releasing.md has the settings that it needs.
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
  TAG: ${{ github.event_name == 'push' && github.ref_name || '' }}

jobs:
  ready:
    runs-on: ubuntu-24.04
    steps:
      - &checkout
        uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - &oldest-python
        uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.11"
      - &stamp
        name: Check the tag, and fill in the address and the authors
        run: python scripts/stamp_release.py "$TAG"
      - run: python scripts/notices.py --check

  tests:
    needs: ready
    strategy: &platforms
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-latest, macos-15-intel, windows-latest]
    runs-on: ${{ matrix.runner }}
    steps:
      - *checkout
      - *oldest-python
      - run: python scripts/run_tests.py

  oldest-rust:
    needs: ready
    runs-on: ubuntu-24.04
    steps:
      - *checkout
      - *oldest-python
      - name: Install the Rust that Cargo.toml declares
        run: |
          version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
          rustup toolchain install "$version" --profile minimal
          rustup override set "$version"
      - run: cargo test --locked --package bgms
      - run: cargo check --locked --package bgms-py

  wheels:
    needs: ready
    strategy: *platforms
    runs-on: ${{ matrix.runner }}
    steps:
      - *checkout
      - *oldest-python
      - *stamp
      - uses: PyO3/maturin-action@e83996d129638aa358a18fbd1dfb82f0b0fb5d3b # v1.51.0
        with:
          args: --release --locked --out dist
          manylinux: auto
      - run: sh scripts/try-install dist/*.whl
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: python-${{ matrix.runner }}
          path: dist

  sdist:
    needs: ready
    runs-on: ubuntu-24.04
    steps:
      - *checkout
      - *oldest-python
      - *stamp
      - uses: PyO3/maturin-action@e83996d129638aa358a18fbd1dfb82f0b0fb5d3b # v1.51.0
        with:
          command: sdist
          args: --out dist
      - run: sh scripts/try-install dist/*.tar.gz
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: python-sdist
          path: dist

  crate:
    needs: ready
    runs-on: ubuntu-24.04
    steps:
      - *checkout
      - run: sh scripts/try-crate

  python-versions:
    needs: wheels
    strategy:
      fail-fast: false
      matrix:
        include:
          - { python: "3.11", dependencies: lowest }
          # The newest Python for which every dependency has a wheel.
          - { python: "3.14", dependencies: highest }
    runs-on: ubuntu-24.04
    steps:
      - *checkout
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: ${{ matrix.python }}
      - &linux-wheel
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: python-ubuntu-24.04
          path: dist
      - run: sh scripts/test-wheel ${{ matrix.dependencies }} dist/*.whl -n logical --dist loadfile

  r:
    needs: wheels
    runs-on: ubuntu-24.04
    steps:
      - *checkout
      - *oldest-python
      - *stamp
      - *linux-wheel
      - run: python -m pip install dist/*.whl
      - run: |
          sudo apt-get update
          sudo apt-get install --yes --no-install-recommends \
            r-base-core r-cran-haven r-cran-qgraph r-cran-reticulate r-cran-testthat
      - run: sh scripts/check-r
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: r
          path: dist/bgmsrs_*.tar.gz

  publish-python:
    if: github.event_name == 'push'
    needs: &everything [tests, oldest-rust, wheels, sdist, crate, python-versions, r]
    runs-on: ubuntu-24.04
    environment: pypi
    permissions:
      # Trusted publishing exchanges this job's identity for a token, so no secret is stored.
      id-token: write
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: python-*
          path: dist
          merge-multiple: true
      - run: pipx run --spec uv==0.12.21 uv publish --trusted-publishing always dist/*

  publish-crate:
    if: github.event_name == 'push'
    needs: *everything
    runs-on: ubuntu-24.04
    environment: crates-io
    permissions:
      contents: read
      id-token: write
    env:
      # crates.io trusts a workflow only for a crate that it has, so the first release needs a token.
      HAS_TOKEN: ${{ secrets.CARGO_REGISTRY_TOKEN != '' }}
    steps:
      - *checkout
      - id: trusted
        if: env.HAS_TOKEN == 'false'
        uses: rust-lang/crates-io-auth-action@c6f97d42243bad5fab37ca0427f495c86d5b1a18 # v1.0.5
      # The job `crate` has built the package, so no dependency's code runs beside the token.
      - run: cargo publish --locked --no-verify --package bgms
        env:
          CARGO_REGISTRY_TOKEN: ${{ secrets.CARGO_REGISTRY_TOKEN || steps.trusted.outputs.token }}

  publish-r:
    needs: publish-python
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: r
      - run: gh release create "$TAG" bgmsrs_*.tar.gz --verify-tag --notes "See CHANGELOG.md."
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
