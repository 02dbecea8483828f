name: takt80
on: [push, pull_request]
permissions:
  contents: read

# Set these two repository variables: the git address of takt80, and the commit to use.
env:
  TAKT80_GIT: ${{ vars.TAKT80_GIT }}
  TAKT80_REV: ${{ vars.TAKT80_REV }}

jobs:
  check:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - id: cache
        uses: actions/cache/restore@v4
        with:
          path: ~/.cargo/bin/takt80
          key: takt80-ubuntu-24.04-${{ env.TAKT80_REV }}
      - if: steps.cache.outputs.cache-hit != 'true'
        run: >
          cargo install --locked takt80
          --git "${TAKT80_GIT:?set the repository variable TAKT80_GIT}"
          --rev "${TAKT80_REV:?set the repository variable TAKT80_REV to a commit of takt80}"
      # Saved at once, so that it is kept even if the check fails.
      - if: steps.cache.outputs.cache-hit != 'true'
        uses: actions/cache/save@v4
        with:
          path: ~/.cargo/bin/takt80
          key: ${{ steps.cache.outputs.cache-primary-key }}
