      - run: takt80 build main.asm -o @IMAGE@ --errors github
      - run: takt80 check main.asm --format github
      - uses: actions/upload-artifact@v4
        with:
          name: game
          path: @IMAGE@
