; Fills and copies through the stack pointer, the Z80's fastest way to memory. Interrupts must be off.
; SP is kept in a register meanwhile, so the code does not modify itself and can run from ROM.

        ifndef _TAKT80_STACK
        define _TAKT80_STACK

; Fills an even number of bytes, up to 16,384, from the last to the first.
; In:       de = the pattern, with E for the first byte
; Clobbers: f, b, hl
; Cost:     49 + size?/2*11 + (size?+63)/64*13 T
        macro stack_fill address?, size?
.words = (size?)/2
        assert (size?)%2 == 0 && .words >= 1 && .words <= 8192, the size must be even and from 2 to 16384
        ld hl,0
        add hl,sp
        ld sp,((address?)+(size?)) & $FFFF
        ld b,low ((.words+31)/32)
        jp .end-1-(.words-1)%32 ; the first turn takes the odd words
.turn:  dup .words <? 32
        push de
        edup
.end:   djnz .turn
        ld sp,hl
        endm

; Copies an even number of bytes, 14 at a time. The code is about 1.6 times as long as the data.
; The areas may overlap only if to? is the lower.
; Clobbers: af, bc, de, hl, bc', de', hl', ix
; Cost:     39 + size?/2*21 + (size?+13)/14*20 + (size?+5)/14*8 T
        macro stack_copy from?, to?, size?
        assert (size?)%2 == 0 && (size?) >= 2, the size must be even and at least 2
        ld ix,0
        add ix,sp
.done = 0
        while .done < (size?)
.part = ((size?)-.done) <? 14
        ld sp,+(from?)+.done
        pop af
        if .part > 2 : pop bc : endif
        if .part > 4 : pop de : endif
        if .part > 6 : pop hl : endif
        if .part > 8 : exx : pop bc : endif
        if .part > 10 : pop de : endif
        if .part > 12 : pop hl : endif
.done = .done+.part
        ld sp,((to?)+.done) & $FFFF
        if .part > 12 : push hl : endif
        if .part > 10 : push de : endif
        if .part > 8 : push bc : exx : endif
        if .part > 6 : push hl : endif
        if .part > 4 : push de : endif
        if .part > 2 : push bc : endif
        push af
        endw
        ld sp,ix
        endm

; Copies between addresses that are only known as the program runs. Interrupts may be on.
; In:       hl = from; de = to
; Out:      hl, de = just past the bytes
; Clobbers: f, bc
; Cost:     size?*16 T
        macro ldi_copy size?
        dup size?
        ldi
        edup
        endm

        endif
