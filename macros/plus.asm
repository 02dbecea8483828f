; The CPC Plus's ASIC: its lock, its registers and its sprites. It includes cpc.asm.
; While the registers are shown they hide $4000 to $7FFF, so keep code, stack and sprite data out of there.

        ifndef _TAKT80_PLUS
        define _TAKT80_PLUS
        include "cpc.asm"

PLUS_SPRITE_PIXELS          equ $4000   ; 256 bytes for each of the 16; ink 0 is transparent
PLUS_SPRITE_X               equ $6000   ; plus 8 for each sprite, in pixels of mode 2
PLUS_SPRITE_Y               equ $6002
PLUS_SPRITE_ZOOM            equ $6004
PLUS_PALETTE                equ $6400   ; a word for each pen: $0GRB
PLUS_BORDER                 equ $6420
PLUS_SPRITE_PALETTE         equ $6422   ; from ink 1
PLUS_INTERRUPT_LINE         equ $6800   ; 0 gives the CPC's six interrupts a frame
PLUS_SPLIT_LINE             equ $6801
PLUS_SPLIT_ADDRESS          equ $6802   ; high byte first
PLUS_SCROLL                 equ $6804
PLUS_VECTOR                 equ $6805
PLUS_SOUND_LIST             equ $6C00   ; plus 4 for each channel: its address, then its prescaler
PLUS_SOUND_CONTROL          equ $6C0F

PLUS_WIDE_1                 equ %0100   ; a zoom is one of these three and one of the next; 0 hides the sprite
PLUS_WIDE_2                 equ %1000
PLUS_WIDE_4                 equ %1100
PLUS_TALL_1                 equ %0001
PLUS_TALL_2                 equ %0010
PLUS_TALL_4                 equ %0011

; Unlocks the ASIC. Interrupts must be off.
; Clobbers: af, bc, hl
; Cost:     212 NOPs
        macro plus_unlock
        ld bc,CPC_CRTC_SELECT_PORT | (.end-.sequence)
        ld hl,.sequence
.next:  ld a,(hl)
        out (c),a
        inc hl
        dec c
        jr nz,.next
        jr .end
.sequence:
        db $FF,$00,$FF,$77,$B3,$51,$A8,$D4,$62,$39,$9C,$46,$2B,$15,$8A,$CD,$EE
.end:
        endm

; Shows the registers at $4000.
; Clobbers: bc
; Cost:     7 NOPs
        macro plus_show_registers
        ld bc,CPC_GATE_ARRAY_PORT | $B8
        out (c),c
        endm

; Gives $4000 back to RAM.
; Clobbers: bc
; Cost:     7 NOPs
        macro plus_hide_registers
        ld bc,CPC_GATE_ARRAY_PORT | $A0
        out (c),c
        endm

; A palette entry, from a colour written $RGB.
; Size:     2 bytes
        macro plus_colour rgb?
        db ((rgb?) >> 4 & $F0) | ((rgb?) & $0F),(rgb?) >> 4 & $0F
        endm

; Moves a sprite. It may be done while the picture is drawn.
; In:       hl = x; de = y
; Cost:     11 NOPs
        macro plus_sprite_move sprite?
        ld (PLUS_SPRITE_X+(sprite?)*8),hl
        ld (PLUS_SPRITE_Y+(sprite?)*8),de
        endm

; Uploads a sprite's 256 pixels. `takt80 gen sprite` writes code that does it in less than half the time.
; In:       hl = the pixels; a = the sprite
; Out:      hl = just past them
; Clobbers: af, bc, de
; Cost:     1312 NOPs
        macro plus_sprite_upload
        add a,high PLUS_SPRITE_PIXELS
        ld d,a
        ld e,0
        ld bc,256
.rows:  dup 32
        ldi
        edup
        jp pe,.rows
        endm

; Uploads a sprite from 128 bytes, each with its left pixel in the high half.
; In:       hl = the pixels; a = the sprite
; Out:      hl = just past them
; Clobbers: af, de
; Cost:     2436 NOPs
        macro plus_sprite_unpack
        add a,high PLUS_SPRITE_PIXELS
        ld d,a
        ld e,0
.pair:  ld a,(hl)
        rra : rra : rra : rra
        ld (de),a               ; the ASIC keeps only the low half
        inc e
        ld a,(hl)
        ld (de),a
        inc hl
        inc e
        jr nz,.pair
        endm

        endif
