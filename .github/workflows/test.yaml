name: test
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: make verify
      - run: make test
      - run: make test-race
  test-kind:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - name: Add swap
        run: |
          sudo fallocate --length 8G /swapsched.swap
          sudo chmod 600 /swapsched.swap
          sudo mkswap /swapsched.swap
          sudo swapon /swapsched.swap
      - run: make test-kind
