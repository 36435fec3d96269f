#!/bin/sh
# Packs target/release/neuler into target/debian/neuler_VERSION_ARCH.deb, and prints that path.
set -eu
cd "$(dirname "$0")/../.."
umask 022
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
chmod 755 "$root"
binary=target/release/neuler
version=$($binary --version | cut -d' ' -f2)
architecture=$(dpkg --print-architecture)

put() { install -D -m 644 "$1" "$root/$2"; }
install -D -s $binary "$root/usr/bin/neuler"
put deploy/neuler.service usr/lib/systemd/system/neuler.service
put deploy/debian/neuler.sysusers usr/lib/sysusers.d/neuler.conf
put deploy/debian/neuler.tmpfiles usr/lib/tmpfiles.d/neuler.conf
put deploy/debian/neuler.toml etc/neuler/neuler.toml
put LICENSE usr/share/doc/neuler/copyright
cp -r docs/* config/* deploy/nats-permissions.conf "$root/usr/share/doc/neuler"
$binary completions bash | put /dev/stdin usr/share/bash-completion/completions/neuler
$binary completions zsh | put /dev/stdin usr/share/zsh/vendor-completions/_neuler
$binary completions fish | put /dev/stdin usr/share/fish/vendor_completions.d/neuler.fish

install -D -t "$root/DEBIAN" deploy/debian/postinst deploy/debian/prerm
echo /etc/neuler/neuler.toml >"$root/DEBIAN/conffiles"
cat >"$root/DEBIAN/control" <<CONTROL
Package: neuler
Version: $version
Architecture: $architecture
Maintainer: ${DEBFULLNAME:-Neuler} <${DEBEMAIL:-root@localhost}>
Installed-Size: $(du -sk "$root" | cut -f1)
Depends: libc6 (>= $(getconf GNU_LIBC_VERSION | cut -d' ' -f2)), libgcc-s1, nats-server (>= 2.9.10), systemd | systemd-sysusers, systemd | systemd-tmpfiles
Recommends: bubblewrap, ca-certificates, python3-venv
Section: net
Priority: optional
Description: daemon that reacts at once, remembers and learns from its operator
 Stimuli come in over NATS or HTTP, actions go out, and episodes are kept on
 disk. The same program holds a web console and research agents.
CONTROL

mkdir -p target/debian
package=target/debian/neuler_${version}_$architecture.deb
dpkg-deb --root-owner-group -Zgzip --build "$root" "$package" >/dev/null
echo "$package"
