size    equ 1
        module gfx
size    equ 2
        db size, @size                  ;= 02 01
        endmodule
        module sound
size    equ 3
        endmod
        db size, gfx.size, sound.size   ;= 01 02 03
