name: takt80
on: [push, pull_request]
permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        id: cache
        with:
          path: ~/.cargo/bin/takt80
          key: takt80-@VERSION@-${{ runner.os }}
      - if: steps.cache.outputs.cache-hit != 'true'
        run: cargo install takt80 --version @VERSION@ --locked
      - run: takt80 build main.asm -o @IMAGE@
      - run: takt80 check main.asm --format github
      - uses: actions/upload-artifact@v4
        with:
          name: game
          path: @IMAGE@
