# Builds the wheels for a tag, and keeps them as artefacts of the run. It publishes nothing.
name: wheels

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  wheels:
    runs-on: ubuntu-24.04
    container: nvidia/cuda:13.0.1-devel-ubuntu24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: |
            3.10
            3.11
            3.12
      - run: scripts/wheel.sh dist
      - uses: actions/upload-artifact@v4
        with:
          name: wheels
          path: dist/*.whl
