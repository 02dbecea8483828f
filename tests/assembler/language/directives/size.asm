; sjasmplus also pads its `--raw` file.
        output "a.bin"                  ;> a.bin is 01 00 00
        size 3
        db 1                            ;= 01
