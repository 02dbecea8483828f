        output "a.bin"                  ;> a.bin is 01 02 04
        db 1, 2                         ;= 01 02
        outend
        db 3                            ;= 03
        output "a.bin", a
        db 4                            ;= 04
