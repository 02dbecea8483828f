; The beeper. An effect fills what the game leaves of its frame; a tune plays between climbs, when nothing is shown.

; A sound is a number of half waves in the high byte, and their length in turns of 13 T in the low one.
THUD            equ pair(2,98)
CHINK           equ pair(6,30)

blip:   ld de,(effect)
        ld hl,0
        ld (effect),hl
        ld a,d
        or a
        ret z
; Plays the sound in DE.
beep:   xor a
.wave:  xor ZX_BEEPER
        out (ZX_ULA_PORT),a
        ld b,e
        djnz $
        dec d
        jr nz,.wave
        ret

play_tune:
        ld hl,(tune)
.note:  ldi de,(hl)
        ld a,d
        or a
        jr nz,.play
        ld hl,silence
        ld (tune),hl
        ret
.play:  call beep
        jr .note

; A note of so many Hz, from 530 up, for a tenth of a second.
        macro note hz?
        dw pair(hz?/10*2,(3500000/2/hz?-33)/13)
        endm

fanfare:
        note 587 : note 740 : note 880 : note 740 : note 880 : note 1175 : note 1175
        dw 0
lament: note 784 : note 740 : note 698 : note 659 : note 554
silence:
        dw 0

effect: dw 0
tune:   dw silence
