name: rocm-prune
arch: ${ARCH}
version: ${VERSION}
version_schema: none
section: devel
maintainer: The rocm-prune project <rocm-prune@example.invalid>
license: MIT
description: |
  Slim AMD's multi-arch ROCm tarball to the chosen GPUs
  It reads the tarball as a stream, and writes one archive or directory
  without the GPU code of other targets.
contents:
  - src: .cache/dist/usr
    dst: /usr
    type: tree
