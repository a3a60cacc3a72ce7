version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - cyclop
    - depguard
    - errorlint
    - exhaustive
    - funlen
    - gocritic
    - lll
    - misspell
    - modernize
    - nilerr
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    cyclop:
      max-complexity: 15
    funlen:
      lines: 60
      statements: 40
    lll:
      line-length: 140
    # The lists of API constants that the docs are tested against must be complete.
    exhaustive:
      check: [mapliteral]
      explicit-exhaustive: true
    # The layers of docs/architecture.md. Imports point down, except in tests.
    depguard:
      rules:
        apis:
          files: ["**/pkg/apis/**", "**/pkg/client/**", "!$test"]
          deny:
            - {pkg: github.com/swapsched/swapsched/internal, desc: the APIs are the lowest layer}
            - {pkg: github.com/swapsched/swapsched/pkg/descheduler, desc: the APIs are the lowest layer}
            - {pkg: github.com/swapsched/swapsched/pkg/plugins, desc: the APIs are the lowest layer}
        libraries:
          files:
            - "**/internal/cache/**"
            - "**/internal/estimate/**"
            - "**/internal/limitedswap/**"
            - "**/internal/listwatch/**"
            - "**/internal/nodereport/**"
            - "**/internal/pressure/**"
            - "**/internal/scoring/**"
            - "**/internal/version/**"
            - "**/internal/workingset/**"
            - "**/internal/workload/**"
            - "!$test"
          deny:
            - {pkg: github.com/swapsched/swapsched/internal/agent, desc: a library imports no component}
            - {pkg: github.com/swapsched/swapsched/internal/profile, desc: a library imports no component}
            - {pkg: github.com/swapsched/swapsched/internal/cli, desc: a library imports no component}
            - {pkg: github.com/swapsched/swapsched/pkg/descheduler, desc: a library imports no component}
            - {pkg: github.com/swapsched/swapsched/pkg/plugins, desc: a library imports no component}
        without-io:
          files: ["**/internal/{estimate,nodereport,pressure,scoring,workingset}/**", "!$test"]
          deny:
            - {pkg: github.com/swapsched/swapsched/internal/cache, desc: this package does no I/O}
            - {pkg: github.com/swapsched/swapsched/pkg/client, desc: this package does no I/O}
            - {pkg: k8s.io/client-go/kubernetes, desc: this package does no I/O}
        agent-and-cli:
          files: ["**/internal/agent/**", "**/internal/cli/**", "!$test"]
          deny:
            - {pkg: github.com/swapsched/swapsched/internal/cache, desc: the cache belongs to the scheduler's process}
        not-agent:
          files: ["**/internal/cli/**", "**/pkg/**", "!$test"]
          deny:
            - {pkg: github.com/swapsched/swapsched/internal/agent, desc: components do not import each other}
        not-cli:
          files: ["**/internal/agent/**", "**/pkg/**", "!$test"]
          deny:
            - {pkg: github.com/swapsched/swapsched/internal/cli, desc: components do not import each other}
        not-descheduler:
          files: ["**/internal/**", "**/pkg/plugins/**", "!$test"]
          deny:
            - {pkg: github.com/swapsched/swapsched/pkg/descheduler, desc: components do not import each other}
        not-plugin:
          files: ["**/internal/**", "**/pkg/descheduler/**", "!$test"]
          deny:
            - {pkg: github.com/swapsched/swapsched/pkg/plugins, desc: components do not import each other}
        not-commands:
          files: ["**/internal/**", "**/pkg/**", "!$test"]
          deny:
            - {pkg: github.com/swapsched/swapsched/cmd, desc: commands are the top layer}
            - {pkg: github.com/swapsched/swapsched/test, desc: product code imports no test code}
  exclusions:
    presets:
      - std-error-handling
    rules:
      # A table of cases makes a test long, but not complex.
      - {path: _test\.go, linters: [funlen]}
      # A marker cannot be wrapped.
      - {source: '^// \+kubebuilder:', linters: [lll]}
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/swapsched/swapsched]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
