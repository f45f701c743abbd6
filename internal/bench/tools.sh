#!/usr/bin/env bash
# Gets the benchmark's peers: Debian's, and some from conda-forge into the directory $1.
set -euo pipefail

missing=()
for pair in curl:curl pigz:pigz igzip:isal bsdtar:libarchive-tools zstd:zstd xz:xz-utils time:time; do
	type -P "${pair%:*}" >/dev/null || missing+=("${pair#*:}")
done
if ((${#missing[@]})); then
	[[ $(id -u) == 0 ]] || { echo "install these Debian packages first: ${missing[*]}" >&2; exit 1; }
	apt-get -qq update
	apt-get -qq install --no-install-recommends -y "${missing[@]}"
fi

if ! type -P rapidgzip >/dev/null || ! python3 -c 'import pip, zlib_ng' 2>/dev/null; then
	type -P micromamba >/dev/null || { echo "install rapidgzip, pip and Python's zlib-ng first, or micromamba to get them" >&2; exit 1; }
	micromamba create -qy -p "$1" -c conda-forge rapidgzip python-zlib-ng pip >/dev/null
	# Only these two: the environment has its own builds of the other peers.
	mkdir -p "$1/peers"
	ln -sf "$1/bin/rapidgzip" "$1/bin/python3" "$1/peers/"
fi

if ! type -P uv >/dev/null; then
	type -P micromamba >/dev/null || { echo "install uv first, or micromamba to get it" >&2; exit 1; }
	micromamba create -qy -p "$1-uv" -c conda-forge uv >/dev/null
	mkdir -p "$1/peers"
	ln -sf "$1-uv/bin/uv" "$1/peers/"
fi
