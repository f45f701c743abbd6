#!/usr/bin/env bash
# install.sh BINARY PREFIX: installs the binary, its man pages and its shell completions.
set -euo pipefail
binary=$1 prefix=$2
version=$("$binary" --version | cut -d' ' -f2)
share=$prefix/share

mkdir -p "$prefix/bin" "$share"/{man/man1,bash-completion/completions,zsh/site-functions,fish/vendor_completions.d}
install -m 755 "$binary" "$prefix/bin/rocm-prune"
go run -tags manual -ldflags "-X main.version=$version" ./cmd/rocm-prune "$share/man/man1"
"$binary" completion bash >"$share/bash-completion/completions/rocm-prune"
"$binary" completion zsh >"$share/zsh/site-functions/_rocm-prune"
"$binary" completion fish >"$share/fish/vendor_completions.d/rocm-prune.fish"
