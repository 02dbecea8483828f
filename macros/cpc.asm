; The Amstrad CPC: ports, paging, colours, keys, sound, the screen's layout, and names for the firmware's calls.
; The macros bypass the firmware, whose interrupt handler would undo their settings. Costs are in NOPs of 1 us.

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
        defarray _CPC_INKS CPC_BLACK, CPC_BLUE, CPC_BRIGHT_BLUE
        defarray+ _CPC_INKS CPC_RED, CPC_MAGENTA, CPC_MAUVE
        defarray+ _CPC_INKS CPC_BRIGHT_RED, CPC_PURPLE, CPC_BRIGHT_MAGENTA
        defarray+ _CPC_INKS CPC_GREEN, CPC_CYAN, CPC_SKY_BLUE
        defarray+ _CPC_INKS CPC_YELLOW, CPC_WHITE, CPC_PASTEL_BLUE
        defarray+ _CPC_INKS CPC_ORANGE, CPC_PINK, CPC_PASTEL_MAGENTA
        defarray+ _CPC_INKS CPC_BRIGHT_GREEN, CPC_SEA_GREEN, CPC_BRIGHT_CYAN
        defarray+ _CPC_INKS CPC_LIME, CPC_PASTEL_GREEN, CPC_PASTEL_CYAN
        defarray+ _CPC_INKS CPC_BRIGHT_YELLOW, CPC_PASTEL_YELLOW, CPC_BRIGHT_WHITE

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

; The firmware's calls, by Amstrad's names. They need its interrupts, and BC' as it has left it.
CPC_KL_U_ROM_ENABLE         equ $B900
CPC_KL_U_ROM_DISABLE        equ $B903
CPC_KL_L_ROM_ENABLE         equ $B906
CPC_KL_L_ROM_DISABLE        equ $B909
CPC_KL_ROM_RESTORE          equ $B90C
CPC_KL_ROM_SELECT           equ $B90F
CPC_KL_CURR_SELECTION       equ $B912
CPC_KL_PROBE_ROM            equ $B915
CPC_KL_ROM_DESELECT         equ $B918
CPC_KL_LDIR                 equ $B91B
CPC_KL_LDDR                 equ $B91E
CPC_KL_POLL_SYNCHRONOUS     equ $B921

CPC_KM_INITIALISE           equ $BB00
CPC_KM_RESET                equ $BB03
CPC_KM_WAIT_CHAR            equ $BB06
CPC_KM_READ_CHAR            equ $BB09
CPC_KM_CHAR_RETURN          equ $BB0C
CPC_KM_SET_EXPAND           equ $BB0F
CPC_KM_GET_EXPAND           equ $BB12
CPC_KM_EXP_BUFFER           equ $BB15
CPC_KM_WAIT_KEY             equ $BB18
CPC_KM_READ_KEY             equ $BB1B
CPC_KM_TEST_KEY             equ $BB1E
CPC_KM_GET_STATE            equ $BB21
CPC_KM_GET_JOYSTICK         equ $BB24
CPC_KM_SET_TRANSLATE        equ $BB27
CPC_KM_GET_TRANSLATE        equ $BB2A
CPC_KM_SET_SHIFT            equ $BB2D
CPC_KM_GET_SHIFT            equ $BB30
CPC_KM_SET_CONTROL          equ $BB33
CPC_KM_GET_CONTROL          equ $BB36
CPC_KM_SET_REPEAT           equ $BB39
CPC_KM_GET_REPEAT           equ $BB3C
CPC_KM_SET_DELAY            equ $BB3F
CPC_KM_GET_DELAY            equ $BB42
CPC_KM_ARM_BREAK            equ $BB45
CPC_KM_DISARM_BREAK         equ $BB48
CPC_KM_BREAK_EVENT          equ $BB4B

CPC_TXT_INITIALISE          equ $BB4E
CPC_TXT_RESET               equ $BB51
CPC_TXT_VDU_ENABLE          equ $BB54
CPC_TXT_VDU_DISABLE         equ $BB57
CPC_TXT_OUTPUT              equ $BB5A
CPC_TXT_WR_CHAR             equ $BB5D
CPC_TXT_RD_CHAR             equ $BB60
CPC_TXT_SET_GRAPHIC         equ $BB63
CPC_TXT_WIN_ENABLE          equ $BB66
CPC_TXT_GET_WINDOW          equ $BB69
CPC_TXT_CLEAR_WINDOW        equ $BB6C
CPC_TXT_SET_COLUMN          equ $BB6F
CPC_TXT_SET_ROW             equ $BB72
CPC_TXT_SET_CURSOR          equ $BB75
CPC_TXT_GET_CURSOR          equ $BB78
CPC_TXT_CUR_ENABLE          equ $BB7B
CPC_TXT_CUR_DISABLE         equ $BB7E
CPC_TXT_CUR_ON              equ $BB81
CPC_TXT_CUR_OFF             equ $BB84
CPC_TXT_VALIDATE            equ $BB87
CPC_TXT_PLACE_CURSOR        equ $BB8A
CPC_TXT_REMOVE_CURSOR       equ $BB8D
CPC_TXT_SET_PEN             equ $BB90
CPC_TXT_GET_PEN             equ $BB93
CPC_TXT_SET_PAPER           equ $BB96
CPC_TXT_GET_PAPER           equ $BB99
CPC_TXT_INVERSE             equ $BB9C
CPC_TXT_SET_BACK            equ $BB9F
CPC_TXT_GET_BACK            equ $BBA2
CPC_TXT_GET_MATRIX          equ $BBA5
CPC_TXT_SET_MATRIX          equ $BBA8
CPC_TXT_SET_M_TABLE         equ $BBAB
CPC_TXT_GET_M_TABLE         equ $BBAE
CPC_TXT_GET_CONTROLS        equ $BBB1
CPC_TXT_STR_SELECT          equ $BBB4
CPC_TXT_SWAP_STREAMS        equ $BBB7

CPC_GRA_INITIALISE          equ $BBBA
CPC_GRA_RESET               equ $BBBD
CPC_GRA_MOVE_ABSOLUTE       equ $BBC0
CPC_GRA_MOVE_RELATIVE       equ $BBC3
CPC_GRA_ASK_CURSOR          equ $BBC6
CPC_GRA_SET_ORIGIN          equ $BBC9
CPC_GRA_GET_ORIGIN          equ $BBCC
CPC_GRA_WIN_WIDTH           equ $BBCF
CPC_GRA_WIN_HEIGHT          equ $BBD2
CPC_GRA_GET_W_WIDTH         equ $BBD5
CPC_GRA_GET_W_HEIGHT        equ $BBD8
CPC_GRA_CLEAR_WINDOW        equ $BBDB
CPC_GRA_SET_PEN             equ $BBDE
CPC_GRA_GET_PEN             equ $BBE1
CPC_GRA_SET_PAPER           equ $BBE4
CPC_GRA_GET_PAPER           equ $BBE7
CPC_GRA_PLOT_ABSOLUTE       equ $BBEA
CPC_GRA_PLOT_RELATIVE       equ $BBED
CPC_GRA_TEST_ABSOLUTE       equ $BBF0
CPC_GRA_TEST_RELATIVE       equ $BBF3
CPC_GRA_LINE_ABSOLUTE       equ $BBF6
CPC_GRA_LINE_RELATIVE       equ $BBF9
CPC_GRA_WR_CHAR             equ $BBFC

CPC_SCR_INITIALISE          equ $BBFF
CPC_SCR_RESET               equ $BC02
CPC_SCR_SET_OFFSET          equ $BC05
CPC_SCR_SET_BASE            equ $BC08
CPC_SCR_GET_LOCATION        equ $BC0B
CPC_SCR_SET_MODE            equ $BC0E
CPC_SCR_GET_MODE            equ $BC11
CPC_SCR_CLEAR               equ $BC14
CPC_SCR_CHAR_LIMITS         equ $BC17
CPC_SCR_CHAR_POSITION       equ $BC1A
CPC_SCR_DOT_POSITION        equ $BC1D
CPC_SCR_NEXT_BYTE           equ $BC20
CPC_SCR_PREV_BYTE           equ $BC23
CPC_SCR_NEXT_LINE           equ $BC26
CPC_SCR_PREV_LINE           equ $BC29
CPC_SCR_INK_ENCODE          equ $BC2C
CPC_SCR_INK_DECODE          equ $BC2F
CPC_SCR_SET_INK             equ $BC32
CPC_SCR_GET_INK             equ $BC35
CPC_SCR_SET_BORDER          equ $BC38
CPC_SCR_GET_BORDER          equ $BC3B
CPC_SCR_SET_FLASHING        equ $BC3E
CPC_SCR_GET_FLASHING        equ $BC41
CPC_SCR_FILL_BOX            equ $BC44
CPC_SCR_FLOOD_BOX           equ $BC47
CPC_SCR_CHAR_INVERT         equ $BC4A
CPC_SCR_HW_ROLL             equ $BC4D
CPC_SCR_SW_ROLL             equ $BC50
CPC_SCR_UNPACK              equ $BC53
CPC_SCR_REPACK              equ $BC56
CPC_SCR_ACCESS              equ $BC59
CPC_SCR_PIXELS              equ $BC5C
CPC_SCR_HORIZONTAL          equ $BC5F
CPC_SCR_VERTICAL            equ $BC62

CPC_CAS_INITIALISE          equ $BC65
CPC_CAS_SET_SPEED           equ $BC68
CPC_CAS_NOISY               equ $BC6B
CPC_CAS_START_MOTOR         equ $BC6E
CPC_CAS_STOP_MOTOR          equ $BC71
CPC_CAS_RESTORE_MOTOR       equ $BC74
CPC_CAS_IN_OPEN             equ $BC77
CPC_CAS_IN_CLOSE            equ $BC7A
CPC_CAS_IN_ABANDON          equ $BC7D
CPC_CAS_IN_CHAR             equ $BC80
CPC_CAS_IN_DIRECT           equ $BC83
CPC_CAS_RETURN              equ $BC86
CPC_CAS_TEST_EOF            equ $BC89
CPC_CAS_OUT_OPEN            equ $BC8C
CPC_CAS_OUT_CLOSE           equ $BC8F
CPC_CAS_OUT_ABANDON         equ $BC92
CPC_CAS_OUT_CHAR            equ $BC95
CPC_CAS_OUT_DIRECT          equ $BC98
CPC_CAS_CATALOG             equ $BC9B
CPC_CAS_WRITE               equ $BC9E
CPC_CAS_READ                equ $BCA1
CPC_CAS_CHECK               equ $BCA4

CPC_SOUND_RESET             equ $BCA7
CPC_SOUND_QUEUE             equ $BCAA
CPC_SOUND_CHECK             equ $BCAD
CPC_SOUND_ARM_EVENT         equ $BCB0
CPC_SOUND_RELEASE           equ $BCB3
CPC_SOUND_HOLD              equ $BCB6
CPC_SOUND_CONTINUE          equ $BCB9
CPC_SOUND_AMPL_ENVELOPE     equ $BCBC
CPC_SOUND_TONE_ENVELOPE     equ $BCBF
CPC_SOUND_A_ADDRESS         equ $BCC2
CPC_SOUND_T_ADDRESS         equ $BCC5

CPC_KL_CHOKE_OFF            equ $BCC8
CPC_KL_ROM_WALK             equ $BCCB
CPC_KL_INIT_BACK            equ $BCCE
CPC_KL_LOG_EXT              equ $BCD1
CPC_KL_FIND_COMMAND         equ $BCD4
CPC_KL_NEW_FRAME_FLY        equ $BCD7
CPC_KL_ADD_FRAME_FLY        equ $BCDA
CPC_KL_DEL_FRAME_FLY        equ $BCDD
CPC_KL_NEW_FAST_TICKER      equ $BCE0
CPC_KL_ADD_FAST_TICKER      equ $BCE3
CPC_KL_DEL_FAST_TICKER      equ $BCE6
CPC_KL_ADD_TICKER           equ $BCE9
CPC_KL_DEL_TICKER           equ $BCEC
CPC_KL_INIT_EVENT           equ $BCEF
CPC_KL_EVENT                equ $BCF2
CPC_KL_SYNC_RESET           equ $BCF5
CPC_KL_DEL_SYNCHRONOUS      equ $BCF8
CPC_KL_NEXT_SYNC            equ $BCFB
CPC_KL_DO_SYNC              equ $BCFE
CPC_KL_DONE_SYNC            equ $BD01
CPC_KL_EVENT_DISABLE        equ $BD04
CPC_KL_EVENT_ENABLE         equ $BD07
CPC_KL_DISARM_EVENT         equ $BD0A
CPC_KL_TIME_PLEASE          equ $BD0D
CPC_KL_TIME_SET             equ $BD10

CPC_MC_BOOT_PROGRAM         equ $BD13
CPC_MC_START_PROGRAM        equ $BD16
CPC_MC_WAIT_FLYBACK         equ $BD19
CPC_MC_SET_MODE             equ $BD1C
CPC_MC_SCREEN_OFFSET        equ $BD1F
CPC_MC_CLEAR_INKS           equ $BD22
CPC_MC_SET_INKS             equ $BD25
CPC_MC_RESET_PRINTER        equ $BD28
CPC_MC_PRINT_CHAR           equ $BD2B
CPC_MC_BUSY_PRINTER         equ $BD2E
CPC_MC_SEND_PRINTER         equ $BD31
CPC_MC_SOUND_REGISTER       equ $BD34
CPC_JUMP_RESTORE            equ $BD37

; The 464 lacks these.
CPC_KM_SET_LOCKS            equ $BD3A
CPC_KM_FLUSH                equ $BD3D
CPC_TXT_ASK_STATE           equ $BD40
CPC_GRA_DEFAULT             equ $BD43
CPC_GRA_SET_BACK            equ $BD46
CPC_GRA_SET_FIRST           equ $BD49
CPC_GRA_SET_LINE_MASK       equ $BD4C
CPC_GRA_FROM_USER           equ $BD4F
CPC_GRA_FILL                equ $BD52
CPC_SCR_SET_POSITION        equ $BD55
CPC_MC_PRINT_TRANSLATION    equ $BD58
CPC_KL_BANK_SWITCH          equ $BD5B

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

; Sets a pen or CPC_BORDER to one of the firmware's colours, from 0 to 26, as BASIC's INK does.
; Clobbers: bc
; Cost:     13 NOPs
        macro cpc_ink_number pen?, number?
        cpc_ink pen?, _CPC_INKS[number?]
        endm

; The gate array's value for each of the firmware's colours. CPIR in it gives the number of a value.
; Size:     27 bytes
        macro cpc_ink_table
.number = 0
        dup 27
        db _CPC_INKS[.number]
.number = .number+1
        edup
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
