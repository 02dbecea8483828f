; The ZX Spectrum, 48K to +3, and the Pentagon: ports, paging, keys, sound and the screen's layout.

        ifndef _TAKT80_ZX
        define _TAKT80_ZX
        include "ay.asm"

ZX_ULA_PORT         equ $FE     ; border in bits 0-2; read, the keyboard
ZX_MIC              equ $08
ZX_BEEPER           equ $10
ZX_KEMPSTON_PORT    equ $1F     ; a set bit is pressed
ZX_JOY_RIGHT        equ $01
ZX_JOY_LEFT         equ $02
ZX_JOY_DOWN         equ $04
ZX_JOY_UP           equ $08
ZX_JOY_FIRE         equ $10
ZX_AY_SELECT_PORT   equ $FFFD
ZX_AY_WRITE_PORT    equ $BFFD
ZX_AY_CLOCK         equ 1773450

ZX_PAGING_PORT      equ $7FFD   ; the bank at $C000 in bits 0-2
ZX_SHOW_SHADOW      equ $08     ; the screen in bank 7
ZX_ROM_48           equ $10
ZX_LOCK_PAGING      equ $20
ZX_PLUS3_PORT       equ $1FFD
ZX_PLUS3_ALL_RAM    equ $01     ; bits 1-2 then choose the banks
ZX_PLUS3_ROM_HIGH   equ $04
ZX_PLUS3_MOTOR      equ $08

ZX_PIXELS           equ $4000
ZX_PIXELS_SIZE      equ 6144
ZX_ATTRIBUTES       equ $5800
ZX_ATTRIBUTES_SIZE  equ 768
ZX_BANKM            equ $5B5C   ; 128 BASIC's copy of the paging port
ZX_LAST_K           equ $5C08
ZX_FRAMES           equ $5C78

ZX_BLACK            equ 0
ZX_BLUE             equ 1
ZX_RED              equ 2
ZX_MAGENTA          equ 3
ZX_GREEN            equ 4
ZX_CYAN             equ 5
ZX_YELLOW           equ 6
ZX_WHITE            equ 7
ZX_PAPER            equ 8       ; times a colour
ZX_BRIGHT           equ $40
ZX_FLASH            equ $80

; A key is the high byte of its half-row's port, and its bit.
ZX_KEY_SHIFT        equ $FE01
ZX_KEY_Z            equ $FE02
ZX_KEY_X            equ $FE04
ZX_KEY_C            equ $FE08
ZX_KEY_V            equ $FE10
ZX_KEY_A            equ $FD01
ZX_KEY_S            equ $FD02
ZX_KEY_D            equ $FD04
ZX_KEY_F            equ $FD08
ZX_KEY_G            equ $FD10
ZX_KEY_Q            equ $FB01
ZX_KEY_W            equ $FB02
ZX_KEY_E            equ $FB04
ZX_KEY_R            equ $FB08
ZX_KEY_T            equ $FB10
ZX_KEY_1            equ $F701
ZX_KEY_2            equ $F702
ZX_KEY_3            equ $F704
ZX_KEY_4            equ $F708
ZX_KEY_5            equ $F710
ZX_KEY_0            equ $EF01
ZX_KEY_9            equ $EF02
ZX_KEY_8            equ $EF04
ZX_KEY_7            equ $EF08
ZX_KEY_6            equ $EF10
ZX_KEY_P            equ $DF01
ZX_KEY_O            equ $DF02
ZX_KEY_I            equ $DF04
ZX_KEY_U            equ $DF08
ZX_KEY_Y            equ $DF10
ZX_KEY_ENTER        equ $BF01
ZX_KEY_L            equ $BF02
ZX_KEY_K            equ $BF04
ZX_KEY_J            equ $BF08
ZX_KEY_H            equ $BF10
ZX_KEY_SPACE        equ $7F01
ZX_KEY_SYMBOL       equ $7F02
ZX_KEY_M            equ $7F04
ZX_KEY_N            equ $7F08
ZX_KEY_B            equ $7F10

; Tests a key, such as ZX_KEY_SPACE.
; Out:      f = Z if it is down
; Clobbers: a
; Cost:     25 T
        macro zx_key key?
        ld a,high (key?)
        in a,(ZX_ULA_PORT)
        and low (key?)
        endm

; Sets the border's colour, and silences the beeper.
; Clobbers: a
; Cost:     18 T
        macro zx_border colour?
        ld a,+(colour?)
        out (ZX_ULA_PORT),a
        endm

; Shows a bank at $C000, with 48 BASIC below. Add ZX_SHOW_SHADOW for the other screen.
; Clobbers: a, bc
; Cost:     29 T
        macro zx_page bank?
        ld a,ZX_ROM_48|(bank?)
        zx_page_a
        endm

; Writes the paging port.
; In:       a = the bank, with ZX_ROM_48 and ZX_SHOW_SHADOW as wanted
; Clobbers: bc
; Cost:     22 T
        macro zx_page_a
        ld bc,ZX_PAGING_PORT
        out (c),a
        endm

; Writes one register of the AY.
; In:       a = the register; e = its value
; Clobbers: bc
; Cost:     41 T
        macro zx_ay_write
        ld bc,ZX_AY_SELECT_PORT
        out (c),a
        ld b,high ZX_AY_WRITE_PORT
        out (c),e
        endm

; Writes the AY's first count? registers. 13 leaves the envelope running.
; In:       hl = their values
; Out:      hl = just past them
; Clobbers: af, bc
; Cost:     6 + count?*65 T
        macro zx_ay_send count?
        xor a
        ld c,low ZX_AY_SELECT_PORT
.next:  ld b,high ZX_AY_SELECT_PORT
        out (c),a
        ld b,1+high ZX_AY_WRITE_PORT    ; OUTI counts B down before it writes
        outi
        inc a
        cp +(count?)
        jr nz,.next
        endm

; Finds a pixel's byte in the screen at screen?, which is $4000 or $C000.
; In:       d = y, from 0 to 191; e = x
; Out:      hl = the address
; Clobbers: af
; Cost:     107 T
        macro zx_pixel_address screen?
        ld a,d
        rra : rra : rra
        xor d
        and %00011000
        xor d
        and %00011111
        or high (screen?)
        ld h,a
        ld a,d
        rla : rla
        and %11100000
        ld l,a
        ld a,e
        rra : rra : rra
        xor l
        and %00011111
        xor l
        ld l,a
        endm

; Finds the top line of a character cell.
; In:       d = the row, from 0 to 23; e = the column, from 0 to 31
; Out:      hl = the address
; Clobbers: af
; Cost:     53 T
        macro zx_cell_address screen?
        ld a,d
        and %00011000
        or high (screen?)
        ld h,a
        ld a,d
        rrca : rrca : rrca
        and %11100000
        or e
        ld l,a
        endm

; Finds the attribute that colours a byte of the screen.
; In:       h = the high byte of the pixels' address
; Out:      h = that of the attribute's. The low byte is the same.
; Clobbers: af
; Cost:     34 T
        macro zx_attribute_of screen?
        ld a,h
        rra : rra : rra
        and 3
        or high ((screen?)+ZX_PIXELS_SIZE)
        ld h,a
        endm

; Steps one line down, in either screen. Seven steps in eight take the least time.
; In:       hl = an address in the pixels
; Out:      hl = the byte below
; Clobbers: af
; Cost:     27..59 T
        macro zx_line_down
        inc h
        ld a,h
        and 7
        jr nz,.done
        ld a,l
        add a,32
        ld l,a
        jr c,.done
        ld a,h
        sub 8
        ld h,a
.done:
        endm

; Steps one line up.
; In:       hl = an address in the pixels
; Out:      hl = the byte above
; Clobbers: af
; Cost:     27..59 T
        macro zx_line_up
        ld a,h
        dec h
        and 7
        jr nz,.done
        ld a,l
        sub 32
        ld l,a
        jr c,.done
        ld a,h
        add a,8
        ld h,a
.done:
        endm

; The addresses of count? lines, from first? down. Add a column to screen? to have it in each.
; Size:     count?*2 bytes
        macro zx_line_table screen?, first?, count?
.line = first?
        dup count?
        dw (screen?)+((.line & %11000000) << 5)+((.line & %00111000) << 2)+((.line & 7) << 8)
.line = .line+1
        edup
        endm

        endif
