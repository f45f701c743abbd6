#!/usr/bin/env bash
# dist.sh VERSION NFPM: builds the release's archives and Debian packages into dist/.
set -euo pipefail
umask 022
version=${1:-devel} nfpm=$2
work=$PWD/.cache/dist
rm -rf dist "$work"
mkdir -p dist "$work"
export CGO_ENABLED=0 SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || date +%s)}

# A static binary holds its libraries, so their licences go with it.
licences() {
	printf '== Go\n\n'
	cat "$(go env GOROOT)/LICENSE"
	GOOS=windows go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/rocm-prune | sort -u |
		while read -r module dir; do
			printf '\n== %s\n\n' "$module"
			find "$dir" -maxdepth 1 \( -iname 'licen[cs]e*' -o -iname 'notice*' \) -type f -exec cat {} +
		done
}
licences >"$work/THIRD-PARTY-LICENSES"

# Debian's layout, in which versions start with a digit and manuals are compressed.
bash cmd/rocm-prune/packaging/install.sh bin/rocm-prune "$work/usr"
gzip -9n "$work"/usr/share/man/man1/*
mv "$work/usr/share/zsh/site-functions" "$work/usr/share/zsh/vendor-completions"
install -D -m 644 <(cat LICENSE "$work/THIRD-PARTY-LICENSES") "$work/usr/share/doc/rocm-prune/copyright"
debian_version=0~${version//-/.}
if [[ $version =~ ^v([0-9]+\.[0-9]+\.[0-9]+)(.*)$ ]]; then
	suffix=${BASH_REMATCH[2]/#-/\~}
	debian_version=${BASH_REMATCH[1]}${suffix//-/.}
fi

for platform in linux/amd64 linux/arm64 windows/amd64 darwin/amd64 darwin/arm64; do
	os=${platform%/*} arch=${platform#*/}
	name=rocm-prune-$version-$os-$arch
	mkdir "$work/$name"
	GOOS=$os GOARCH=$arch go build -trimpath -ldflags "-s -w -X main.version=$version" -o "$work/$name/" ./cmd/rocm-prune
	cp -r README.md LICENSE action.yml docs "$work/THIRD-PARTY-LICENSES" "$work/$name/"
	tar -C "$work" --sort=name --owner=0 --group=0 --numeric-owner --mtime="@$SOURCE_DATE_EPOCH" -cf "$work/$name.tar" "$name"

	extension=tar.gz
	[[ $os != windows ]] || extension=zip
	# It warns that this is no ROCm, so its words are shown only if it fails.
	said=$(bin/rocm-prune -q -t all --level 9 -o "dist/$name.$extension" "$work/$name.tar" 2>&1) || { echo "$said" >&2; exit 1; }

	if [[ $os == linux ]]; then
		cp "$work/$name/rocm-prune" "$work/usr/bin/"
		ARCH=$arch VERSION=$debian_version "$nfpm" package -f cmd/rocm-prune/packaging/nfpm.yml -p deb -t dist/
	fi
done
(cd dist && sha256sum -- * >"$work/SHA256SUMS" && mv "$work/SHA256SUMS" .)
ls dist
