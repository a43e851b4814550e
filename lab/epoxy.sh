#!/usr/bin/env bash
# What `lab` does differently for Epoxy, whose packages are Debian 13's and live in a root of their own.
# shellcheck disable=SC2034 # `lab` reads these variables.

ROOT=${LAB_ROOT:-${TMPDIR:-/tmp}/epoxy}
ENTER=("$HERE/enter" "$ROOT" "$HERE" "$DIR" --)
PACKAGES+=(
  ovn-central python3-ovn-octavia-provider barbican-common designate-common manila-common swift
  python3-barbicanclient python3-designateclient python3-manilaclient heat-common python3-heatclient
)
SERVICES+=(barbican designate manila)
NEUTRON_MODULE=lab_neutron_server

# Packages' scripts look for servers by name, so they must not see the host's processes.
apart() { unshare --pid --fork --mount-proc --propagation private "$@"; }

bootstrap() {
  local tool=$DIR/state/debootstrap mirror
  mkdir -p "$tool" && cd "$tool" && apt-get update -qq && apt-get download debootstrap && dpkg -x ./*.deb . || return
  # shellcheck disable=SC2016 # The field is apt's.
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
  DEBOOTSTRAP_DIR=$tool/usr/share/debootstrap apart usr/sbin/debootstrap --variant=minbase trixie "$ROOT" "$mirror" &&
    cp /etc/hosts "$ROOT/etc/hosts" &&
    echo force-unsafe-io >"$ROOT/etc/dpkg/dpkg.cfg.d/lab" &&
    # With this, no package starts its service. It comes last, so it also says that the root is whole.
    printf '#!/bin/sh\nexit 101\n' >"$ROOT/usr/sbin/policy-rc.d" && chmod +x "$ROOT/usr/sbin/policy-rc.d"
}

install() {
  if [[ ! -x $ROOT/usr/sbin/policy-rc.d ]]; then
    say "making a Debian 13 root in $ROOT (about a minute)"
    (bootstrap) >"$DIR/log/bootstrap.log" 2>&1 || { tail "$DIR/log/bootstrap.log" >&2; exit 1; }
  fi
  inside dpkg -s "$@" >/dev/null 2>&1 && return
  say "installing Debian packages (about five minutes)"
  inside apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apart "${ENTER[@]}" apt-get install -y -qq --no-install-recommends "$@" \
    >"$DIR/log/apt.log" 2>&1 || { tail "$DIR/log/apt.log" >&2; exit 1; }
}

start_ovn() {
  for db in nb sb; do
    once "ovn-$db" inside ovsdb-tool create "$DIR/state/ovn-$db.db" "/usr/share/ovn/ovn-$db.ovsschema"
    start "ovn-$db" ovsdb-server "$DIR/state/ovn-$db.db" --remote="punix:$DIR/run/ovn-$db.sock" --unixctl=none
    await "OVN's database" inside "ovn-${db}ctl" --db="unix:$DIR/run/ovn-$db.sock" init
  done
  start ovn-northd ovn-northd --ovnnb-db="unix:$DIR/run/ovn-nb.sock" --ovnsb-db="unix:$DIR/run/ovn-sb.sock" \
    --unixctl="$DIR/run/ovn-northd.ctl"
  # Octavia's API cannot load the provider `ovn` without this agent, and only looks for its sockets here.
  mkdir -p "$ROOT/run/octavia"
  daemon octavia-driver-agent octavia.cmd.driver_agent
}

add_barbican() {
  # Its WSGI script takes no arguments.
  ln -sf "$DIR/etc/barbican/barbican.conf" "$ROOT/etc/barbican/barbican.conf"
  once barbican inside barbican-manage db upgrade
  once barbican-catalog seed barbican
  wsgi barbican 19311 /usr/bin/barbican-wsgi-api 1
  await Barbican answers 19311
}

add_designate() {
  once designate manage designate-manage database sync
  once designate-catalog seed designate
  for part in central api mdns worker producer; do daemon "designate-$part" "designate.cmd.$part"; done
  await Designate answers 19001
  once designate-pool manage designate-manage pool update --file "$HERE/etc/epoxy/designate-pools.yaml"
}

add_manila() {
  once manila manage manila-manage db sync
  for part in api scheduler; do daemon "manila-$part" "manila.cmd.$part"; done
  await Manila answers 18786
  once manila-catalog seed manila
  # A scheduler that misses a back end's first report can wait minutes for another.
  await "Manila's scheduler" seed share_scheduler
  daemon manila-share manila.cmd.share
  await "Manila's back end" seed can_place_shares
}

# swift_server NAME MODULE PORT [MIDDLEWARE]
swift_server() {
  sed "s|@PORT@|$3|; s|@PIPELINE@|${4:-}|" "$HERE/etc/epoxy/swift.ini" | fill "$1" >"$DIR/etc/swift-$1.ini"
  # No option stops Swift from logging to syslog, for which it would open a UDP socket on every address.
  start "swift-$1" "$PYTHON" -c "import logging.handlers as h; h.SysLogHandler.emit = lambda *_: None
from swift.$2.server import main; main()" "$DIR/etc/swift-$1.ini" --verbose
  await "Swift's $1 server" listens "$3"
}

# swift_ring NAME PORT puts the only copy of everything in one folder.
swift_ring() {
  local builder=(inside swift-ring-builder "$DIR/state/swift/$1.builder")
  "${builder[@]}" create 4 1 1 && "${builder[@]}" add "r1z1-127.0.0.1:$2/disk" 1 && "${builder[@]}" rebalance
}

add_swift() {
  mkdir -p "$DIR/state/swift/disk"
  once swift-object swift_ring object 16200
  once swift-container swift_ring container 16201
  once swift-account swift_ring account 16202
  swift_server object obj 16200
  swift_server container container 16201
  swift_server account account 16202
  swift_server proxy proxy 18080 "cache bulk authtoken keystoneauth container_quotas slo versioned_writes symlink"
  once swift-catalog seed swift
}

start_further_services() {
  say "starting Barbican, Designate, Heat, Manila and Swift"
  # The others mostly wait, so Heat starts beside them.
  heat &
  local other=$!
  add_barbican
  add_designate
  add_manila
  add_swift
  wait $other
}
