; The registers of the AY-3-8912 in the Spectrum 128K, the Next and the CPC. Each machine's file has the way to them.

        ifndef _TAKT80_AY
        define _TAKT80_AY

AY_TONE_A           equ 0       ; each tone is a period of 12 bits, low byte first
AY_TONE_B           equ 2
AY_TONE_C           equ 4
AY_NOISE            equ 6
AY_MIXER            equ 7       ; a set bit silences: tones in bits 0-2, noise in bits 3-5
AY_VOLUME_A         equ 8
AY_VOLUME_B         equ 9
AY_VOLUME_C         equ 10
AY_ENVELOPE_PERIOD  equ 11
AY_ENVELOPE_SHAPE   equ 13      ; a write restarts the envelope
AY_PORT_A           equ 14

AY_USE_ENVELOPE     equ $10     ; as a volume

; The tone periods of count? semitones, from C1 (32.7 Hz) up, for a chip with this clock in Hz.
; Size:     count?*2 bytes
        macro ay_note_table clock?, count?
.period = (clock?)/100*7828/10  ; clock / (16 x 32.703 Hz), in 4096ths
        dup count?
        dw (.period+2048)/4096
.period = .period-.period/1069*60-.period%1069*60/1069   ; 1009/1069 is a semitone down
        edup
        endm

        endif
