five    equ 5
        export five
;> export.exp has five: EQU 0x00000005
