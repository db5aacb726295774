name: GPU

# Not on pull requests: the runner is self-hosted, and would run a stranger's code.
on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: gpu

jobs:
  with-gpu:
    # Set the repository variable GPU_RUNNER to true once such a runner is registered. It needs an
    # NVIDIA driver, Maven, xz, and Docker with NVIDIA's container toolkit.
    if: ${{ vars.GPU_RUNNER == 'true' }}
    runs-on: [self-hosted, linux, gpu]
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: 25
      - name: Package
        run: |
          archive=$PWD/$(ci/package)
          tar -xJf "$archive" --strip-components=1 -C "$RUNNER_TEMP"
          echo "ARCHIVE=$archive" >>"$GITHUB_ENV"
      - name: Run the suite, and record the driver's answers
        env:
          # A preset, or the path of the runner's file from `muster doctor --capture`.
          MACHINE: ${{ vars.GPU_MACHINE }}
        run: |
          "$RUNNER_TEMP/bin/muster" conform --backend cuda --seed "$GITHUB_RUN_NUMBER" \
            ${MACHINE:+--expect "$MACHINE"} --record target/answers.gz --junit-xml target/conform-cuda.xml
      - name: Check the other commands
        run: ci/gpu-check "$ARCHIVE"
      - name: Run in containers
        run: ci/test --projects ci --also-make "-Dmuster.archive=$ARCHIVE"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: gpu-reports
          path: |
            target/answers.gz
            target/conform-cuda.xml
            ci/target/container-reports
