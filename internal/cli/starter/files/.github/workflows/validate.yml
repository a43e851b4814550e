name: validate
on:
  push:
    branches-ignore: ["osgitops/status/**"]
  pull_request:
permissions:
  contents: read
jobs:
  validate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: sh .ci/validate
        env:
          OSGITOPS_URL: ${{ vars.OSGITOPS_URL }}
          OSGITOPS_SHA256: ${{ vars.OSGITOPS_SHA256 }}
