name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  without-gpu:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: 25
          cache: maven
      - name: Allow user namespaces, for the container rules
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - name: Check and test
        run: .ci/run
      - name: Run the suite from the packaged command
        run: |
          tar -xJf "$(ci/package)" --strip-components=1 -C "$RUNNER_TEMP"
          for backend in sim host; do
            "$RUNNER_TEMP/bin/muster" conform --backend "$backend" --seed "$GITHUB_RUN_NUMBER" \
              --junit-xml "target/conform-$backend.xml"
          done
      - name: Run backend-cuda on eight simulated GPUs
        run: ci/standin-test --junit-xml target/conform-cuda.xml
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: reports
          path: |
            target/conform-*.xml
            **/target/surefire-reports/*.xml
