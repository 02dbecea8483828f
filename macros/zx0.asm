; Unpackers for Einar Saukas's ZX0 format, version 2, as INCZX0 and ZX0BLOCK write it.
; They use two bytes of stack and do not modify themselves. In the costs, `packed` and `unpacked` count bytes.
;
; The data is a series of blocks: literal bytes, a copy from the last offset, or a copy from a new offset. Its bits
; come eight to a byte, mixed in with the whole bytes as they are needed. A holds the unread ones, above a marker bit.

        ifndef _TAKT80_ZX0
        define _TAKT80_ZX0

; Unpacks from the first byte up.
; In:       hl = the packed data; de = where it goes
; Out:      de = just past the last byte written
; Clobbers: af, bc, hl, ix
; Stack:    2 bytes
; Cost:     at most 100 + unpacked*21 + packed*300 T
        macro zx0_unpack
        _zx0_unpack 0
        endm

; Unpacks from the last byte down, what was packed BACKWARDS.
; In:       hl = the last byte of the packed data; de = where the last byte goes
; Out:      de = just below the last byte written
; Clobbers: af, bc, hl, ix
; Stack:    2 bytes
; Cost:     at most 100 + unpacked*21 + packed*300 T
        macro zx0_unpack_backwards
        _zx0_unpack 1
        endm

        macro _zx0_unpack down?
        ld ix,down?*2-1         ; from the output to the source of a copy
        ld bc,0                 ; as it is after every block
        ld a,$80
.literals:
        _zx0_bit down?
        _zx0_length down?
        _zx0_move down?
        _zx0_bit down?
        jr c,.new_offset
        _zx0_bit down?
        _zx0_length down?
.copy:  push ix
        ex (sp),hl
        add hl,de
        _zx0_move down?
        pop hl
        _zx0_bit down?
        jr nc,.literals
.new_offset:
        if down? : ld c,1 : else : ld c,-2 : endif      ; going up, these digits are inverted, so the number is too
.high:  _zx0_bit down?
        if down? : jr nc,.low : else : jr c,.low : endif
        _zx0_bit down?
        rl c
        if down? : jr nc,.high : else : jr c,.high : endif
        jr .end                 ; a ninth bit makes 256, which ends the data
.low:   ld b,c
        ld c,(hl)               ; seven bits of the offset, and the first bit of the length
        if down?
        dec hl
        dec b
        srl b
        rr c
        inc bc
        else
        inc hl
        inc b
        scf
        rr b
        rr c
        endif
        ld ixh,b
        ld ixl,c
        ld bc,0
        _zx0_length down?
        inc bc
        jp .copy
.end:
        endm

; The next bit, in carry.
        macro _zx0_bit down?
        add a,a
        jr nz,$+5
        ld a,(hl)
        if down? : dec hl : else : inc hl : endif
        rla
        endm

; A number in BC, which starts at 0. Its first bit is in carry: bits that say whether to go on alternate with digits.
        macro _zx0_length down?
        inc c
        if down? : jr nc,.done : else : jr c,.done : endif
.digit: _zx0_bit down?
        rl c
        rl b
        _zx0_bit down?
        if down? : jr c,.digit : else : jr nc,.digit : endif
.done:
        endm

        macro _zx0_move down?
        if down? : lddr : else : ldir : endif
        endm

        endif
