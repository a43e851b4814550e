# Read by deploy/package/build, which sets the variables.
name: osgitops
version: ${VERSION}
arch: ${GOARCH}
maintainer: ${MAINTAINER}
section: admin
description: |
  Keeps an OpenStack project in step with manifests in Git
  A daemon and command that plans and applies changes, corrects drift, holds
  dangerous steps for approval, and reports to a Git branch and to Prometheus.
recommends: [ca-certificates]
umask: 0o022

contents:
  - {src: "dist/osgitops-linux-${GOARCH}", dst: /usr/bin/osgitops, expand: true, file_info: {mode: 0o755}}
  - {src: deploy/systemd/osgitops@.service, dst: /lib/systemd/system/, packager: deb}
  - {src: deploy/systemd/osgitops@.service, dst: /usr/lib/systemd/system/, packager: rpm}
  - {dst: /etc/osgitops, type: dir}
  - {dst: /usr/share/osgitops, type: dir}
  - {src: deploy/package/settings.yaml, dst: /usr/share/osgitops/}
  - {src: deploy/prometheus/alerts.yaml, dst: /usr/share/osgitops/}
  - {src: deploy/prometheus/dashboard.json, dst: /usr/share/osgitops/}
  - {dst: /usr/share/osgitops/rules, type: dir}
  - {src: deploy/rules/*.yaml, dst: /usr/share/osgitops/rules/}
  - {dst: /usr/share/doc/osgitops, type: dir}
  - {src: docs/*.md, dst: /usr/share/doc/osgitops/}
  - {dst: /usr/share/doc/osgitops/how-to, type: dir}
  - {src: docs/how-to/*.md, dst: /usr/share/doc/osgitops/how-to/}
  - {src: dist/share/man/*.1.gz, dst: /usr/share/man/man1/}
  - {src: dist/share/bash, dst: /usr/share/bash-completion/completions/osgitops}
  - {src: dist/share/fish, dst: /usr/share/fish/vendor_completions.d/osgitops.fish}
  - {src: dist/share/zsh, dst: /usr/share/zsh/vendor-completions/_osgitops, packager: deb}
  - {src: dist/share/zsh, dst: /usr/share/zsh/site-functions/_osgitops, packager: rpm}

scripts:
  postinstall: deploy/package/after-install
  preremove: deploy/package/before-removal
