name: rocm-prune
description: Install a slim ROCm for the chosen GPUs, and set up the environment for it.
inputs:
  source:
    description: A release (stable, rc, nightly, dev, stable@7.14, 7.14.1), a URL or a path. Default stable.
  targets:
    description: The GPUs, as in gfx1100;gfx1151. Default ROCM_PRUNE_TARGETS, GPU_TARGETS or AMDGPU_TARGETS, else the runner's own.
  path:
    description: Where to install. Default rocm in the runner's temporary directory.
  kpack:
    description: drop, blas or keep. Default drop, with which only Tensile GEMM works.
  profile:
    description: sdk or runtime. Default sdk.
  index:
    description: The file or URL of an index, so that only what is kept is downloaded. A missing file is written.
outputs:
  version:
    description: The version of ROCm, if the tarball's name tells it.
    value: ${{ steps.install.outputs.version }}
  url:
    description: Where the tarball came from, without credentials or query.
    value: ${{ steps.install.outputs.url }}
  path:
    description: The absolute path of the install.
    value: ${{ steps.install.outputs.path }}
runs:
  using: composite
  steps:
    - name: Build rocm-prune
      shell: bash
      run: |
        command -v go >/dev/null || { echo "::error::rocm-prune needs Go; run actions/setup-go first"; exit 1; }
        GOTOOLCHAIN=auto GOWORK=off GOOS='' GOARCH='' CGO_ENABLED=0 \
          go build -C "$GITHUB_ACTION_PATH" -buildvcs=false -o "$RUNNER_TEMP/rocm-prune-bin/" ./cmd/rocm-prune
        echo "$RUNNER_TEMP/rocm-prune-bin" >>"$GITHUB_PATH"
    - name: Install ROCm
      id: install
      shell: bash
      env:
        INPUT_SOURCE: ${{ inputs.source }}
        INPUT_TARGETS: ${{ inputs.targets }}
        INPUT_PATH: ${{ inputs.path }}
        INPUT_KPACK: ${{ inputs.kpack }}
        INPUT_PROFILE: ${{ inputs.profile }}
        INPUT_INDEX: ${{ inputs.index }}
      run: |
        "$RUNNER_TEMP/rocm-prune-bin/rocm-prune" --github-action \
          --targets="$INPUT_TARGETS" --kpack="$INPUT_KPACK" --profile="$INPUT_PROFILE" \
          --directory="$INPUT_PATH" --index="$INPUT_INDEX" -- "$INPUT_SOURCE"
