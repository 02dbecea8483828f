five    equ 2+3
        db five, later                  ;= 05 09
later   equ five+4
