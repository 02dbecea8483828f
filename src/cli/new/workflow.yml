name: takt80
on: [push, pull_request]
permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      # Set the repository variable TAKT80_GIT to the address that you install takt80 from.
      - run: cargo install --locked --git "${TAKT80_GIT:?set the repository variable TAKT80_GIT}" takt80
        env:
          TAKT80_GIT: ${{ vars.TAKT80_GIT }}
      - run: takt80 build main.asm -o @IMAGE@
      - run: takt80 check main.asm --format github
      - uses: actions/upload-artifact@v4
        with:
          name: game
          path: @IMAGE@
