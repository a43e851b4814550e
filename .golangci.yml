version: "2"

run:
  timeout: 15m
  allow-serial-runners: true

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - forbidigo
    - gocheckcompilerdirectives
    - gochecknoinits
    - gocritic
    - makezero
    - nilnesserr
    - nolintlint
    - reassign
    - unconvert
    - usestdlibvars
    - wastedassign

  settings:
    nolintlint:
      require-explanation: true
      require-specific: true

    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker)$
          msg: the planner has no clock; the time is part of its input

    # What each package may know. See docs/architecture.md.
    depguard:
      rules:
        resource:
          files: ["**/internal/resource/*.go", "!$test"]
          deny:
            - {pkg: github.com/osgitops/osgitops, desc: the vocabulary depends on no other package}
        planner:
          list-mode: strict
          files: ["**/internal/planner/*.go", "!$test"]
          allow: [$gostd, github.com/osgitops/osgitops/internal/resource$]
        pure:
          files: ["**/internal/planner/*.go", "!$test"]
          deny:
            - {pkg: os, desc: the planner does no I/O}
            - {pkg: io, desc: the planner does no I/O}
            - {pkg: net$, desc: the planner does no I/O}
            - {pkg: net/http, desc: the planner does no I/O}
            - {pkg: syscall, desc: the planner does no I/O}
            - {pkg: log, desc: the planner does no I/O}
            - {pkg: math/rand, desc: the same input gives the same plan}
            - {pkg: crypto/rand, desc: the same input gives the same plan}
        executor:
          list-mode: strict
          files: ["**/internal/executor/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/osgitops/osgitops/internal/planner$
            - github.com/osgitops/osgitops/internal/resource$
        over-the-vocabulary:
          list-mode: lax
          files:
            - "**/internal/openstack/client/*.go"
            - "**/internal/reconcile/observer/*.go"
            - "**/internal/expression/*.go"
            - "**/internal/forge/*.go"
            - "**/internal/secretkey/*.go"
            - "**/internal/source/*.go"
            - "**/internal/statestore/*.go"
            - "!$test"
          allow:
            - github.com/osgitops/osgitops/internal/manifest/yamltree$
            - github.com/osgitops/osgitops/internal/openstack/rawjson$
            - github.com/osgitops/osgitops/internal/resource$
            - github.com/osgitops/osgitops/internal/textfile$
            - github.com/osgitops/osgitops/internal/trust$
          deny:
            - {pkg: github.com/osgitops/osgitops, desc: this package names no kind and knows nothing of a pass}
        host-rules:
          list-mode: lax
          files: ["**/internal/rules/*.go", "!$test"]
          allow:
            - github.com/osgitops/osgitops/internal/expression$
            - github.com/osgitops/osgitops/internal/manifest/yamltree$
            - github.com/osgitops/osgitops/internal/planner$
            - github.com/osgitops/osgitops/internal/resource$
            - github.com/osgitops/osgitops/internal/textfile$
          deny:
            - {pkg: github.com/osgitops/osgitops, desc: rules name no kind and see only what the planner shows them}
        notify:
          list-mode: strict
          files: ["**/internal/notify/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/osgitops/osgitops/internal/planner$
            - github.com/osgitops/osgitops/internal/report$
            - github.com/osgitops/osgitops/internal/resource$
            - github.com/osgitops/osgitops/internal/textfile$
            - github.com/osgitops/osgitops/internal/trust$
        specs:
          list-mode: lax
          files: ["**/internal/compose/*.go", "**/internal/manifest/**", "!$test"]
          allow:
            - github.com/osgitops/osgitops/internal/compose$
            - github.com/osgitops/osgitops/internal/expression$
            - github.com/osgitops/osgitops/internal/secretkey$
            - github.com/osgitops/osgitops/internal/openstack$
            - github.com/osgitops/osgitops/internal/openstack/barbican$
            - github.com/osgitops/osgitops/internal/openstack/cinder$
            - github.com/osgitops/osgitops/internal/openstack/designate$
            - github.com/osgitops/osgitops/internal/openstack/manila$
            - github.com/osgitops/osgitops/internal/openstack/neutron$
            - github.com/osgitops/osgitops/internal/openstack/nova$
            - github.com/osgitops/osgitops/internal/openstack/octavia$
            - github.com/osgitops/osgitops/internal/manifest
            - github.com/osgitops/osgitops/internal/resource$
            - github.com/osgitops/osgitops/internal/textfile$
          deny:
            - {pkg: github.com/osgitops/osgitops, desc: "reading and expanding manifests needs no cloud, state or plan"}
        kinds:
          list-mode: lax
          files: ["**/internal/openstack/*/*.go", "!**/internal/openstack/client/*.go", "!**/internal/openstack/simulator/*.go", "!$test"]
          allow:
            - github.com/osgitops/osgitops/internal/openstack/barbican$
            - github.com/osgitops/osgitops/internal/openstack/cinder$
            - github.com/osgitops/osgitops/internal/openstack/client$
            - github.com/osgitops/osgitops/internal/openstack/designate$
            - github.com/osgitops/osgitops/internal/openstack/glance
            - github.com/osgitops/osgitops/internal/openstack/neutron$
            - github.com/osgitops/osgitops/internal/openstack/quota$
            - github.com/osgitops/osgitops/internal/openstack/rawjson$
            - github.com/osgitops/osgitops/internal/openstack/rest$
            - github.com/osgitops/osgitops/internal/resource$
          deny:
            - {pkg: github.com/osgitops/osgitops, desc: a kind knows its API and nothing of a pass}
        simulator:
          list-mode: lax
          files: ["**/internal/openstack/simulator/**", "!$test"]
          allow: [github.com/osgitops/osgitops/internal/openstack/simulator/]
          deny:
            - {pkg: github.com/osgitops/osgitops, desc: the simulator must not share the product's mistakes}
        gophercloud:
          files: [$all, "!**/internal/openstack/client/*.go", "!$test"]
          deny:
            - {pkg: github.com/gophercloud, desc: go through internal/openstack/client}
        go-git:
          list-mode: lax
          files: [$all, "!**/internal/source/**", "!**/internal/cli/demo/remote.go", "!**/internal/manifest/*.go"]
          deny:
            - {pkg: github.com/go-git, desc: go through internal/source}
        ignore-matcher:
          list-mode: lax
          files: ["**/internal/manifest/*.go"]
          allow: [github.com/go-git/go-git/v5/plumbing/format/gitignore$]
          deny:
            - {pkg: github.com/go-git, desc: manifests come as an fs.FS}
        cel:
          files: [$all, "!**/internal/expression/*.go"]
          deny:
            - {pkg: cel.dev, desc: go through internal/expression}
        bbolt:
          files: [$all, "!**/internal/statestore/*.go"]
          deny:
            - {pkg: go.etcd.io/bbolt, desc: go through internal/statestore}
        etcd:
          files: [$all, "!**/internal/etcd/*.go", "!**/internal/statestore/*.go", "!**/test/etcdtest/*.go", "!$test"]
          deny:
            - {pkg: go.etcd.io/etcd, desc: go through internal/etcd or internal/statestore}

  exclusions:
    presets: [std-error-handling]
    rules:
      - {linters: [forbidigo], path-except: ^internal/planner/}
      - {linters: [forbidigo, bodyclose], path: _test\.go$}
