; Interrupt mode 2, where the low byte of the vector may be anything. A table of 257 equal bytes then leads to an
; address whose two bytes are equal, such as $8181 or $FDFD.
; On a Spectrum keep the table out of contended memory, or the picture snows. Disable interrupts first.

        ifndef _TAKT80_IM2
        define _TAKT80_IM2

; Writes the table at table? and a JP to handler? at jump?, and selects IM 2.
; Clobbers: af, bc, de, hl, i, im
; Cost:     5481 T
        macro im2_setup table?, jump?, handler?
        assert low (jump?) == high (jump?) && (jump?) != $FFFF, the jump needs an address such as $8181 or $FDFD
        assert (jump?)+3 <= (table?) || (jump?) > (table?)+256, the jump lies inside the table
        ld hl,+(table?)
        ld de,(table?)+1
        ld bc,256
        ld (hl),low (jump?)
        ldir
        ld a,$C3
        ld (jump?),a
        ld hl,+(handler?)
        ld ((jump?)+1),hl
        im2_select table?
        endm

; The table as part of the program, for a handler or a JP that is assembled at jump?.
; Size:     257 bytes
        macro im2_table jump?
        assert low (jump?) == high (jump?), the handler needs an address such as $8181 or $FDFD
        ds 257,low (jump?)
        endm

; Selects IM 2 with a table that is in place.
; Clobbers: a, i, im
; Cost:     24 T
        macro im2_select table?
        assert low (table?) == 0, the table must start on a multiple of 256
        ld a,high (table?)
        ld i,a
        im 2
        endm

; Pushes every register, for the start of a handler.
; In:       af, bc, de, hl, ix, iy, af', bc', de', hl' = what to keep
; Out:      sp = 20 lower
; Clobbers: af, bc, de, hl, af', bc', de', hl'
; Stack:    20 bytes
; Cost:     126 T
        macro push_all
        push af : push bc : push de : push hl : push ix : push iy
        exx
        ex af,af'
        push af : push bc : push de : push hl
        endm

; Undoes push_all.
; Out:      af, bc, de, hl, ix, iy, af', bc', de', hl', sp = as before push_all
; Cost:     116 T
        macro pop_all
        pop hl : pop de : pop bc : pop af
        ex af,af'
        exx
        pop iy : pop ix : pop hl : pop de : pop bc : pop af
        endm

        endif
