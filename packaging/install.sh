#!/bin/sh
# Downloads a release's archive for this system, checks it, and unpacks it into PREFIX.
#
#   install.sh DOWNLOADS VERSION PREFIX [SHA256]
#
# DOWNLOADS is the address of the folder that holds the release's files. Without SHA256, the checksum
# beside the archive is used. That shows a damaged download, but not a replaced release.
set -eu

fail() {
    echo "error: $1" >&2
    exit 2
}

[ $# -ge 3 ] || fail "usage: install.sh DOWNLOADS VERSION PREFIX [SHA256]"
downloads=${1%/} version=${2#v} prefix=$3 expected=${4:-}

system="$(uname -s) $(uname -m)"
case $system in
"Linux x86_64") target=x86_64-unknown-linux-gnu ;;
"Linux aarch64") target=aarch64-unknown-linux-gnu ;;
"Darwin x86_64") target=x86_64-apple-darwin ;;
"Darwin arm64") target=aarch64-apple-darwin ;;
MINGW*" x86_64" | MSYS*" x86_64") target=x86_64-pc-windows-msvc ;;
*) fail "there is no binary for $system: build it with cargo install" ;;
esac
archive=$downloads/git-review-ledger-$target-v$version.tar.gz

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
download() {
    curl --fail --silent --show-error --location --retry 3 --output "$scratch/$2" "$1" ||
        fail "cannot download $1: is $version released?"
}
download "$archive" archive
if [ -z "$expected" ]; then
    download "$archive.sha256" checksum
    expected=$(cut -d ' ' -f 1 "$scratch/checksum")
fi
case $target in
*-darwin) found=$(shasum -a 256 <"$scratch/archive") ;;
*) found=$(sha256sum <"$scratch/archive") ;;
esac
found=${found%% *}
[ "$found" = "$(printf %s "$expected" | tr A-F a-f)" ] ||
    fail "$archive has the checksum $found and not $expected, so nothing was installed"

mkdir -p "$prefix"
(cd "$prefix" && tar -xzf - --strip-components 1) <"$scratch/archive"
"$prefix/bin/git-review" --version
