; The Tesla Ondra: ports, the picture's height and layout, keys, the beeper and the Melodik.
; Never use IN: any IN reprograms the picture. Costs leave out the time for which the picture stops the CPU.
; The macros that write ONDRA_CONTROL_PORT leave RAM at $0000 and the picture on.

        ifndef _TAKT80_ONDRA
        define _TAKT80_ONDRA

ONDRA_CONTROL_PORT          equ $03
ONDRA_VIDEO                 equ $01
ONDRA_RAM                   equ $02     ; at $0000, instead of the ROM
ONDRA_SHOW_INPUTS           equ $04     ; at ONDRA_INPUTS, instead of RAM
ONDRA_TAPE_OUT              equ $08
ONDRA_SIGNAL_PORT           equ $0A     ; the beeper's tone in bits 5-7
ONDRA_QUIET                 equ $0F     ; both LEDs out, the serial line and the strobe at rest, the relay open
ONDRA_STROBE                equ $08
ONDRA_RELAY                 equ $10
ONDRA_PRINTER_PORT          equ $09     ; and the Melodik's
ONDRA_INPUTS                equ $E000   ; plus a row of keys
ONDRA_SCREEN                equ $D800   ; 40 columns of 256 bytes, the leftmost at $FF00

; A key is its row and its bit.
ONDRA_KEY_R                 equ $0001
ONDRA_KEY_E                 equ $0002
ONDRA_KEY_W                 equ $0004
ONDRA_KEY_T                 equ $0008
ONDRA_KEY_Q                 equ $0010
ONDRA_KEY_F                 equ $0101
ONDRA_KEY_D                 equ $0102
ONDRA_KEY_S                 equ $0104
ONDRA_KEY_G                 equ $0108
ONDRA_KEY_A                 equ $0110
ONDRA_KEY_C                 equ $0201
ONDRA_KEY_X                 equ $0202
ONDRA_KEY_Z                 equ $0204
ONDRA_KEY_V                 equ $0208
ONDRA_KEY_SYMBOL            equ $0210
ONDRA_KEY_SPACE             equ $0301
ONDRA_KEY_DIGITS            equ $0402
ONDRA_KEY_CS                equ $0404
ONDRA_KEY_SHIFT             equ $0410
ONDRA_KEY_J                 equ $0501
ONDRA_KEY_K                 equ $0502
ONDRA_KEY_L                 equ $0504
ONDRA_KEY_H                 equ $0508
ONDRA_KEY_ENTER             equ $0510
ONDRA_KEY_U                 equ $0601
ONDRA_KEY_I                 equ $0602
ONDRA_KEY_O                 equ $0604
ONDRA_KEY_Y                 equ $0608
ONDRA_KEY_P                 equ $0610
ONDRA_KEY_N                 equ $0701
ONDRA_KEY_M                 equ $0702
ONDRA_KEY_UP                equ $0704
ONDRA_KEY_B                 equ $0708
ONDRA_KEY_CONTROL           equ $0710
ONDRA_KEY_LEFT              equ $0802
ONDRA_KEY_DOWN              equ $0804
ONDRA_KEY_RIGHT             equ $0810
ONDRA_KEY_JOY_RIGHT         equ $0901
ONDRA_KEY_JOY_LEFT          equ $0902
ONDRA_KEY_JOY_UP            equ $0904
ONDRA_KEY_JOY_DOWN          equ $0908
ONDRA_KEY_JOY_FIRE          equ $0910

; Shows from 1 to 255 lines. That leaves the CPU (311 - lines?) x 128 T in each frame.
; Clobbers: af, bc
; Cost:     58 T
        macro ondra_lines lines?
        assert (lines?) >= 1 && (lines?) <= 255, the Ondra shows from 1 to 255 lines
        ld a,ONDRA_RAM          ; with bits 4 and 5 clear, to address the first counter of each 8253
        out (ONDRA_CONTROL_PORT),a
        ld bc,$4000 | (lines?) >> 1 | ((lines?) & 1) << 7
        in a,(c)                ; the counters take their data from the address bus
        ld a,ONDRA_RAM | ONDRA_VIDEO
        out (ONDRA_CONTROL_PORT),a
        endm

; Makes the interrupt return with interrupts off, so that EI, HALT waits for the next frame. A handler that enabled
; them could be entered twice, as the interrupt lasts 128 T.
; Clobbers: a, im
; Cost:     28 T
        macro ondra_bare_interrupts
        im 1
        ld a,$C9                ; RET
        ld ($38),a
        endm

; Reads a row of keys. The code and any interrupt handler must lie below ONDRA_INPUTS.
; Out:      c = its keys in bits 0-4, with a clear bit for each that is down
; Clobbers: a
; Cost:     53 T
        macro ondra_key_row row?
        ld a,ONDRA_RAM | ONDRA_VIDEO | ONDRA_SHOW_INPUTS
        out (ONDRA_CONTROL_PORT),a
        ld a,(ONDRA_INPUTS+(row?))
        ld c,a
        ld a,ONDRA_RAM | ONDRA_VIDEO
        out (ONDRA_CONTROL_PORT),a
        endm

; Tests a key, such as ONDRA_KEY_SPACE.
; Out:      f = Z if it is down
; Clobbers: a, c
; Cost:     64 T
        macro ondra_key key?
        ondra_key_row high (key?)
        ld a,low (key?)
        and c
        endm

; Finds a pixel's byte in a picture of lines? lines.
; In:       d = y; e = x / 8
; Out:      hl = the address
; Clobbers: af
; Cost:     31 T
        macro ondra_address lines?
        ld a,+(lines?)
        sub d
        rrca
        ld l,a
        ld a,e
        cpl
        ld h,a
        endm

; Steps one line down. DEC L steps two, and DEC H one byte to the right.
; In:       l = the low byte of an address in the picture
; Out:      l = that of the byte below
; Clobbers: f
; Cost:     20 T
        macro ondra_line_down
        rlc l
        dec l
        rrc l
        endm

; Sounds the beeper until it is called again.
; In:       a = a tone from 1 (384 Hz) to 7 (1753 Hz), or 0 for silence
; Clobbers: af
; Cost:     30 T
        macro ondra_beep
        rrca : rrca : rrca
        or ONDRA_QUIET
        out (ONDRA_SIGNAL_PORT),a
        endm

; Looks for a Melodik.
; Out:      f = Z if there is one
; Clobbers: a, c
; Cost:     61 T
        macro ondra_has_melodik
        ondra_key_row 15
        bit 5,c
        endm

; Sends a byte to the Melodik's SN76489, and silences the beeper.
; In:       a = the byte
; Clobbers: a
; Cost:     47 T
        macro ondra_melodik_write
        out (ONDRA_PRINTER_PORT),a
        ld a,ONDRA_QUIET & ~ONDRA_STROBE
        out (ONDRA_SIGNAL_PORT),a
        ld a,ONDRA_QUIET
        out (ONDRA_SIGNAL_PORT),a
        endm

        endif
