; Delays that are exact to the T-state. None touches the stack, so they suit code that has borrowed SP.
; On a Spectrum, run them from uncontended memory, with I outside contended memory too.

        ifndef _TAKT80_DELAY
        define _TAKT80_DELAY

; Waits 0, 4, or 7 and more T-states. It takes about 12 bytes, and 5 more for each 4,098 T.
; Clobbers: af
; Cost:     clocks? T
        macro delay clocks?
.left = clocks?
        while .left >= 57
.turns = ((.left-9)/16) <? 256
        ld a,low .turns
        dec a
        jr nz,$-1
.left = .left-.turns*16-2
        endw
        delay_straight .left
        endm

; The same without a loop, which keeps A. It takes a byte for each 6 T.
; Clobbers: f
; Cost:     clocks? T
        macro delay_straight clocks?
.rest = clocks?
        assert .rest == 0 || .rest == 4 || .rest >= 7, a delay is 0 or 4 or at least 7 T-states
        if .rest%4 == 1
        scf
        ret nc
.rest = .rest-9
        elseif .rest%4 == 2
        jp $+3
.rest = .rest-10
        elseif .rest%4 == 3
        cp 0
.rest = .rest-7
        endif
        dup (.rest >? 0)/12
        jr $+2
        edup
        dup (.rest >? 0)%12/4
        nop
        edup
        endm

; Waits for a time that is only known as the program runs.
; In:       hl = T-states
; Clobbers: af, de, hl
; Cost:     120 + hl T
        macro delay_hl
        ld a,l
        rra                     ; each of the low five bits picks a path that is longer by its weight
        jr c,.two
        nop
.two:   rra
        jr nc,.four
        cp 0
.four:  rra
        jr nc,.eight
        ret nc                  ; never returns: it is the only instruction of 5 T
        nop
.eight: rra
        jr nc,.sixteen
        ret nc
        nop : nop
.sixteen:
        rra
        jr nc,.rest
        ret nc
        nop : nop : nop : nop
.rest:  ld de,-32
.turn:  add hl,de
        ld a,i
        jr c,.turn
        endm

; Waits on a CPC, where time is counted in NOPs of a microsecond.
; Clobbers: af
; Cost:     nops? NOPs
        macro delay_nops nops?
.left = nops?
        assert .left >= 0, a delay cannot be negative
        while .left >= 9
.turns = ((.left-1)/4) <? 256
        ld a,low .turns
        dec a
        jr nz,$-1
.left = .left-.turns*4-1
        endw
        dup .left
        nop
        edup
        endm

        endif
