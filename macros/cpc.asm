; The Amstrad CPC without its firmware: ports, paging, colours, keys, sound and the screen's layout.
; Take the interrupts over first, as the firmware's handler would undo these settings. Costs are in NOPs of 1 us.

        ifndef _TAKT80_CPC
        define _TAKT80_CPC
        include "ay.asm"

CPC_GATE_ARRAY_PORT         equ $7F00
CPC_CRTC_SELECT_PORT        equ $BC00
CPC_CRTC_WRITE_PORT         equ $BD00
CPC_ROM_SELECT_PORT         equ $DF00
CPC_PPI_A_PORT              equ $F400   ; data for the AY
CPC_PPI_B_PORT              equ $F500   ; VSYNC in bit 0
CPC_PPI_C_PORT              equ $F600   ; the AY's function in bits 6-7, the row of keys in bits 0-3
CPC_PPI_CONTROL_PORT        equ $F700
CPC_AY_CLOCK                equ 1000000
CPC_SCREEN                  equ $C000

CPC_BORDER                  equ $10     ; for the gate array: a pen
CPC_MODE                    equ $80     ; plus 0, 1 or 2, and these three
CPC_LOWER_ROM_OFF           equ $04
CPC_UPPER_ROM_OFF           equ $08
CPC_RESTART_INTERRUPTS      equ $10
CPC_RAM                     equ $C0     ; plus a configuration

CPC_CRTC_LINE_LENGTH        equ 0
CPC_CRTC_WIDTH              equ 1
CPC_CRTC_HSYNC              equ 2
CPC_CRTC_SYNC_WIDTHS        equ 3
CPC_CRTC_FRAME_ROWS         equ 4
CPC_CRTC_EXTRA_LINES        equ 5
CPC_CRTC_HEIGHT             equ 6
CPC_CRTC_VSYNC              equ 7
CPC_CRTC_ROW_LINES          equ 9
CPC_CRTC_ADDRESS_HIGH       equ 12
CPC_CRTC_ADDRESS_LOW        equ 13

; Colours as the gate array takes them, in the order of the firmware's numbers.
CPC_BLACK                   equ $54
CPC_BLUE                    equ $44
CPC_BRIGHT_BLUE             equ $55
CPC_RED                     equ $5C
CPC_MAGENTA                 equ $58
CPC_MAUVE                   equ $5D
CPC_BRIGHT_RED              equ $4C
CPC_PURPLE                  equ $45
CPC_BRIGHT_MAGENTA          equ $4D
CPC_GREEN                   equ $56
CPC_CYAN                    equ $46
CPC_SKY_BLUE                equ $57
CPC_YELLOW                  equ $5E
CPC_WHITE                   equ $40
CPC_PASTEL_BLUE             equ $5F
CPC_ORANGE                  equ $4E
CPC_PINK                    equ $47
CPC_PASTEL_MAGENTA          equ $4F
CPC_BRIGHT_GREEN            equ $52
CPC_SEA_GREEN               equ $42
CPC_BRIGHT_CYAN             equ $53
CPC_LIME                    equ $5A
CPC_PASTEL_GREEN            equ $59
CPC_PASTEL_CYAN             equ $5B
CPC_BRIGHT_YELLOW           equ $4A
CPC_PASTEL_YELLOW           equ $43
CPC_BRIGHT_WHITE            equ $4B

; A key is its row and its bit.
CPC_KEY_UP                  equ $0001
CPC_KEY_RIGHT               equ $0002
CPC_KEY_DOWN                equ $0004
CPC_KEY_F9                  equ $0008
CPC_KEY_F6                  equ $0010
CPC_KEY_F3                  equ $0020
CPC_KEY_KEYPAD_ENTER        equ $0040
CPC_KEY_KEYPAD_POINT        equ $0080
CPC_KEY_LEFT                equ $0101
CPC_KEY_COPY                equ $0102
CPC_KEY_F7                  equ $0104
CPC_KEY_F8                  equ $0108
CPC_KEY_F5                  equ $0110
CPC_KEY_F1                  equ $0120
CPC_KEY_F2                  equ $0140
CPC_KEY_F0                  equ $0180
CPC_KEY_CLR                 equ $0201
CPC_KEY_OPEN_BRACKET        equ $0202
CPC_KEY_ENTER               equ $0204
CPC_KEY_CLOSE_BRACKET       equ $0208
CPC_KEY_F4                  equ $0210
CPC_KEY_SHIFT               equ $0220
CPC_KEY_BACKSLASH           equ $0240
CPC_KEY_CONTROL             equ $0280
CPC_KEY_CARET               equ $0301
CPC_KEY_MINUS               equ $0302
CPC_KEY_AT                  equ $0304
CPC_KEY_P                   equ $0308
CPC_KEY_SEMICOLON           equ $0310
CPC_KEY_COLON               equ $0320
CPC_KEY_SLASH               equ $0340
CPC_KEY_POINT               equ $0380
CPC_KEY_0                   equ $0401
CPC_KEY_9                   equ $0402
CPC_KEY_O                   equ $0404
CPC_KEY_I                   equ $0408
CPC_KEY_L                   equ $0410
CPC_KEY_K                   equ $0420
CPC_KEY_M                   equ $0440
CPC_KEY_COMMA               equ $0480
CPC_KEY_8                   equ $0501
CPC_KEY_7                   equ $0502
CPC_KEY_U                   equ $0504
CPC_KEY_Y                   equ $0508
CPC_KEY_H                   equ $0510
CPC_KEY_J                   equ $0520
CPC_KEY_N                   equ $0540
CPC_KEY_SPACE               equ $0580
CPC_KEY_6                   equ $0601
CPC_KEY_5                   equ $0602
CPC_KEY_R                   equ $0604
CPC_KEY_T                   equ $0608
CPC_KEY_G                   equ $0610
CPC_KEY_F                   equ $0620
CPC_KEY_B                   equ $0640
CPC_KEY_V                   equ $0680
CPC_KEY_4                   equ $0701
CPC_KEY_3                   equ $0702
CPC_KEY_E                   equ $0704
CPC_KEY_W                   equ $0708
CPC_KEY_S                   equ $0710
CPC_KEY_D                   equ $0720
CPC_KEY_C                   equ $0740
CPC_KEY_X                   equ $0780
CPC_KEY_1                   equ $0801
CPC_KEY_2                   equ $0802
CPC_KEY_ESCAPE              equ $0804
CPC_KEY_Q                   equ $0808
CPC_KEY_TAB                 equ $0810
CPC_KEY_A                   equ $0820
CPC_KEY_CAPS_LOCK           equ $0840
CPC_KEY_Z                   equ $0880
CPC_KEY_JOY_UP              equ $0901
CPC_KEY_JOY_DOWN            equ $0902
CPC_KEY_JOY_LEFT            equ $0904
CPC_KEY_JOY_RIGHT           equ $0908
CPC_KEY_JOY_FIRE            equ $0910
CPC_KEY_JOY_FIRE2           equ $0920
CPC_KEY_DELETE              equ $0980

; Sets the screen mode, with both ROMs off.
; Clobbers: bc
; Cost:     7 NOPs
        macro cpc_mode mode?
        ld bc,CPC_GATE_ARRAY_PORT | CPC_MODE | CPC_LOWER_ROM_OFF | CPC_UPPER_ROM_OFF | (mode?)
        out (c),c
        endm

; Sets a pen or CPC_BORDER to a colour such as CPC_ORANGE.
; Clobbers: bc
; Cost:     13 NOPs
        macro cpc_ink pen?, colour?
        ld bc,CPC_GATE_ARRAY_PORT | (pen?)
        out (c),c
        ld c,+(colour?)
        out (c),c
        endm

; Chooses a RAM configuration: 0 is the base 64K, and 4 to 7 show that bank at $4000.
; Clobbers: bc
; Cost:     7 NOPs
        macro cpc_page configuration?
        ld bc,CPC_GATE_ARRAY_PORT | CPC_RAM | (configuration?)
        out (c),c
        endm

; Writes a register of the CRTC.
; Clobbers: bc
; Cost:     14 NOPs
        macro cpc_crtc register?, value?
        ld bc,CPC_CRTC_SELECT_PORT | (register?)
        out (c),c
        ld bc,CPC_CRTC_WRITE_PORT | (value?)
        out (c),c
        endm

; Makes every interrupt return at once, so that HALT only waits. The lower ROM must be off.
; Clobbers: hl, im
; Cost:     10 NOPs
        macro cpc_bare_interrupts
        im 1
        ld hl,$C9FB             ; EI, RET
        ld ($38),hl
        endm

; Waits for the next VSYNC to begin. A `sync` contract goes on the instruction after it.
; Clobbers: af, b
; Cost:     at most 19990 NOPs
        macro cpc_wait_vsync
        ld b,high CPC_PPI_B_PORT
.on:    in a,(c)
        rra
        jr c,.on
.off:   in a,(c)
        rra
        jr nc,.off
        endm

; Reads a row of keys. Interrupts must be off, or their handler must leave the PPI alone.
; In:       a = the row, from 0 to 9
; Out:      a = its keys, with a clear bit for each that is down
; Clobbers: f, bc
; Cost:     54 NOPs
        macro cpc_key_row
        ld bc,CPC_PPI_A_PORT | AY_PORT_A
        out (c),c
        _cpc_ay_function $C0    ; select
        ld bc,CPC_PPI_CONTROL_PORT | $92        ; port A is an input
        out (c),c
        dec b
        or $40                  ; read
        out (c),a
        ld b,high CPC_PPI_A_PORT
        in a,(c)
        ld bc,CPC_PPI_CONTROL_PORT | $82
        out (c),c
        ld bc,CPC_PPI_C_PORT    ; the Plus does not clear port C by itself
        out (c),c
        endm

; Tests a key, such as CPC_KEY_SPACE.
; Out:      f = Z if it is down
; Clobbers: a, bc
; Cost:     58 NOPs
        macro cpc_key key?
        ld a,high (key?)
        cpc_key_row
        and low (key?)
        endm

; Writes one register of the AY. Keep bit 6 of AY_MIXER clear, or the keys cannot be read.
; In:       a = the register; e = its value
; Clobbers: bc
; Cost:     38 NOPs
        macro cpc_ay_write
        ld b,high CPC_PPI_A_PORT
        out (c),a
        _cpc_ay_function $C0    ; select
        ld b,high CPC_PPI_A_PORT
        out (c),e
        _cpc_ay_function $80    ; write
        endm

        macro _cpc_ay_function function?
        ld bc,CPC_PPI_C_PORT | function?
        out (c),c
        ld c,0
        out (c),c
        endm

; Finds the start of a line, in a screen of 80 bytes a line at screen?.
; In:       a = y, from 0 to 199
; Out:      hl = the address
; Clobbers: af, de
; Cost:     28 NOPs
        macro cpc_line_address screen?
        ld d,a
        and %11111000
        ld l,a
        ld h,0
        ld e,a
        xor d
        ld d,h
        add hl,hl
        add hl,hl
        add hl,de
        add hl,hl               ; 80 for each row of 8 lines
        add a,a : add a,a : add a,a
        add a,h
        add a,high (screen?)
        ld h,a
        endm

; Steps one line down in an unscrolled screen of width? bytes a line, wherever that is.
; In:       hl = an address in the screen
; Out:      hl = the byte below
; Clobbers: af
; Cost:     9..16 NOPs
        macro cpc_line_down width?
        ld a,h
        add a,8
        ld h,a
        and %00111000
        jr nz,.done
        ld a,l
        add a,+(width?)
        ld l,a
        ld a,h
        adc a,-$40
        ld h,a
.done:
        endm

; The addresses of count? lines, from first? down.
; Size:     count?*2 bytes
        macro cpc_line_table screen?, width?, first?, count?
.line = first?
        dup count?
        dw (screen?)+.line/8*(width?)+.line%8*$800
.line = .line+1
        edup
        endm

        endif
