name: rocm-prune
description: Install a slim ROCm for the chosen GPUs, and set up the environment for it.
inputs:
  source:
    description: A release (stable, rc, nightly, dev, stable@7.14, 7.14.1), a URL or a path. Default stable. The value none installs no ROCm, and only puts rocm-prune on PATH.
  targets:
    description: The GPUs, as in gfx1100;gfx1151. Default ROCM_PRUNE_TARGETS, GPU_TARGETS or AMDGPU_TARGETS, else the runner's own.
  path:
    description: Where to install. Default rocm in the runner's temporary directory.
  only:
    description: The components to keep, as in blas. Default all.
  kpack:
    description: Which GPU code of ROCm's libraries to keep. It is keep (all of it), blas (what matrix products need) or drop (none). Default blas, or keep if the input "only" is set.
  profile:
    description: sdk or runtime. Default sdk.
  wheels:
    description: true takes the release from AMD's wheels, so that even a first job downloads little more than it keeps. It cannot be combined with index, cache, sha256 or seek.
  index:
    description: A shelf of indexes, as DIR/ or URL/, or one index, so that only what is kept is downloaded. A local one is written if it is missing.
  cache:
    description: true keeps the tarball's index in GitHub's cache, under a key for each tarball. The first job downloads everything, and later jobs only what they keep. It cannot be combined with index.
  sha256:
    description: The digest that the tarball must have. Another project's digest usually needs --tarball multiarch in args.
  seek:
    description: true skips large dropped files where there is no index. gzip's CRC then goes unchecked, and there is no digest.
  max-age:
    description: Fail if the release is older, as in 7d.
  mirror:
    description: A listing of releases to use instead of AMD's. With wheels, a package index.
  args:
    description: Any other flags. They are split at blanks and by quotes; no shell expands them. Put a value with a semicolon or backslash in single quotes.
outputs:
  version:
    description: The version of ROCm, if the name of the tarball or wheel tells it.
    value: ${{ steps.install.outputs.version }}
  url:
    description: Where the tarball or the core wheel came from, without credentials or query.
    value: ${{ steps.install.outputs.url }}
  path:
    description: The absolute path of the install.
    value: ${{ steps.install.outputs.path }}
  sha256:
    description: The digest of the tarball; empty with seek or wheels.
    value: ${{ steps.install.outputs.sha256 }}
  targets:
    description: The GPUs that were installed, each by its own name, as in gfx1100;gfx1101. It suits CMake's GPU_TARGETS.
    value: ${{ steps.install.outputs.targets }}
runs:
  using: composite
  steps:
    - name: Build rocm-prune
      shell: bash
      run: |
        # The job's settings are meant for its own code. An empty GOFLAGS would not override "go env -w".
        export GOFLAGS=-mod=readonly GO111MODULE=on GOWORK=off GOOS='' GOARCH='' CGO_ENABLED=0
        unset GOROOT GOAMD64 GOEXPERIMENT
        # A Go that is new enough spares the download of one. The runner's cache has several.
        chosen='' toolchain=auto
        for candidate in "$(command -v go || true)" "${RUNNER_TOOL_CACHE:-}"/go/*/*/bin/go; do
          [[ -x $candidate ]] || continue
          chosen=${chosen:-$candidate}
          if GOTOOLCHAIN=local "$candidate" list -C "$GITHUB_ACTION_PATH" -m >/dev/null 2>&1; then
            chosen=$candidate toolchain=local
            break
          fi
        done
        [[ $chosen ]] || { echo "::error::rocm-prune needs Go; run actions/setup-go first"; exit 1; }
        GOTOOLCHAIN=$toolchain "$chosen" build -C "$GITHUB_ACTION_PATH" -buildvcs=false -o "$RUNNER_TEMP/rocm-prune-bin/" ./cmd/rocm-prune
        echo "$RUNNER_TEMP/rocm-prune-bin" >>"$GITHUB_PATH"
    - name: Name the cache
      id: key
      shell: bash
      env:
        INPUT_SOURCE: ${{ inputs.source }}
        INPUT_TARGETS: ${{ inputs.targets }}
        INPUT_SHA256: ${{ inputs.sha256 }}
        INPUT_WHEELS: ${{ inputs.wheels }}
        INPUT_INDEX: ${{ inputs.index }}
        INPUT_CACHE: ${{ inputs.cache }}
        INPUT_MIRROR: ${{ inputs.mirror }}
        INPUT_ARGS: ${{ inputs.args }}
      run: |
        "$RUNNER_TEMP/rocm-prune-bin/rocm-prune" github-action cache-keys
    - name: Restore the index
      if: steps.key.outputs.key != ''
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/rocm-prune-shelf
        key: ${{ steps.key.outputs.key }}
        restore-keys: ${{ steps.key.outputs.other-key }}
    - name: Install ROCm
      id: install
      shell: bash
      env:
        INPUT_SOURCE: ${{ inputs.source }}
        INPUT_TARGETS: ${{ inputs.targets }}
        INPUT_PATH: ${{ inputs.path }}
        INPUT_ONLY: ${{ inputs.only }}
        INPUT_KPACK: ${{ inputs.kpack }}
        INPUT_PROFILE: ${{ inputs.profile }}
        INPUT_WHEELS: ${{ inputs.wheels }}
        INPUT_INDEX: ${{ inputs.index }}
        INPUT_CACHE: ${{ inputs.cache }}
        INPUT_SHA256: ${{ inputs.sha256 }}
        INPUT_SEEK: ${{ inputs.seek }}
        INPUT_MAX_AGE: ${{ inputs.max-age }}
        INPUT_MIRROR: ${{ inputs.mirror }}
        INPUT_ARGS: ${{ inputs.args }}
      run: |
        "$RUNNER_TEMP/rocm-prune-bin/rocm-prune" github-action install
    - name: Save the index
      if: steps.install.outputs.new-key != ''
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/rocm-prune-shelf
        key: ${{ steps.install.outputs.new-key }}
