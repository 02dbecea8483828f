; pasmo 0.5.3 lacks these words. The bytes are those that it gives for IF DEFINED and IF NOT DEFINED.
early   equ 0
IFDEF early
        defb 1                          ;= 01
ENDIF
IFDEF later
IFNDEF early
        defb 2
ENDIF
ELSE
        defb 3                          ;= 03
ENDIF
IFNDEF pi
        defb 4                          ;= 04
ENDIF
later   equ 1
