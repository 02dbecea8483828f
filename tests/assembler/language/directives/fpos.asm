        output "a.bin"                  ;> a.bin is 01 05 03 06
        db 1, 2, 3, 4                   ;= 01 02 03 04
        fpos 1
        db 5                            ;= 05
        fpos +1
        db 6                            ;= 06
