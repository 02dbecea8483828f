; The game that the manual's commands work on, where a page shows none of its own.
        device zxspectrum48
        org $8000
start:  ld sp,$FD00
        ld a,$FE : ld i,a : im 2 : ei
main_loop:
        halt                    ;@ every 1 frame
        ld hl,sprite
        call draw
        jr main_loop

draw:   ld de,$4000
        ld bc,8
        ldir
.end:   ret

sprite: incbin "font.bin"

        org $FDFD
        ei : ret
        org $FE00
        ds 257,$FD
