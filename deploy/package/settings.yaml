# Settings of the service osgitops@NAME. Copy this file to /etc/osgitops/NAME.yaml.
# `man osgitops-run` lists every setting, and `systemctl reload osgitops@NAME` applies a change.
#
# This file holds no secret. A name such as ssh-key below is a file in /etc/osgitops/NAME/, beside
# clouds.yaml. The service reads that folder when it starts, so restart it after a change there.

# Marks all that this installation makes. Use it for no other installation, and never change it.
owner: prod

# The entry of clouds.yaml, if it has several.
#cloud: openstack

repo: git@git.example.org:ops/cloud.git
#branch: main
#path: .

# For an SSH remote. The key must be able to push, unless the status branch is off.
ssh-key-file: ssh-key
known-hosts-file: known-hosts

# For an HTTPS remote, in place of those two.
#git-token-file: git-token
#git-ca-file: git-ca.pem

# Reports go to the branch osgitops/status/OWNER. With a read-only key, turn them off.
#status-branch: none

# Comments on pull requests and sets commit statuses: github, gitlab or gitea. The URL follows from repo unless it is given.
#forge: gitea
#forge-url: https://git.example.org
#forge-token-file: forge-token

# Apply only commits that these keys signed, and count only approvals that those signed.
#allowed-signers: allowed-signers
#approvers: approvers

# Decrypts secrets that were encrypted with SOPS.
#age-key-file: age-key

# Generated secrets are derived from this file, and encrypted ones need it to be used in expressions.
# Make it once, with `openssl rand -base64 32`, and back it up: it cannot be made again.
#secret-key-file: secret-key

# Plans and reports, and writes nothing to the cloud.
#dry-run: true

# What to do about changes made by hand: correct, report or ignore.
#drift: correct

# A plan that deletes more resources than this waits for approval.
#max-deletes: 10

# Rules that deny, hold or warn of steps, and that no commit can lift. /usr/share/osgitops/rules/ has examples.
#rules: rules.yaml

# When changes may be made. The default is always.
#window: Mon-Fri 09:00-17:00 Europe/Berlin

# Between looks at the cloud, and at the remote.
#interval: 1m
#git-interval: 15s

# Idle passes list all servers only this often, and ask Nova what changed in between. Unset, every pass lists them.
#full-interval: 15m

# The status page and /metrics, which ask for no password. Each instance needs a port of its own.
#listen: 127.0.0.1:9797

# Turns on /webhook, with which the Git server can announce a push.
#webhook-secret-file: webhook-secret

# Tells chats, mail addresses and webhooks of each change of state. The file has one URL to a line,
# and `osgitops notify test` tries them.
#notify-file: notify-urls

# Keeps the state in etcd, so that a daemon on another host can stand by. Move an existing state first, with `osgitops state move`.
#etcd: https://etcd-1.example.org:2379,https://etcd-2.example.org:2379,https://etcd-3.example.org:2379
#etcd-ca-file: etcd-ca.pem
#etcd-cert-file: etcd-cert.pem
#etcd-key-file: etcd-key.pem
