        device @DEVICE@
        include <takt80/cpc.asm>
        include <takt80/stack.asm>

        org $8000
start:  di
        ld sp,start
        cpc_mode 1
        cpc_ink CPC_BORDER, CPC_BLACK
        cpc_ink 0, CPC_BLACK
        cpc_ink 3, CPC_BRIGHT_YELLOW
        ld de,0
        stack_fill CPC_SCREEN, $4000

frame:  cpc_wait_vsync          ;@ sync; every 1 frame; spare >= @MARGIN@
        call draw               ;@ beam ahead
        call update
        jr frame

; Space stops the block.
update: cpc_key CPC_KEY_SPACE
        ret z
        ld a,(column)
        inc a
        cp 80
        jr c,.store
        xor a
.store: ld (column),a
        ret

; Rubs the block out, and draws it in its new column.
draw:   ld c,0
        call .paint
        ld a,(column)
        ld (drawn),a
        ld c,$FF
.paint: ld a,96
        cpc_line_address CPC_SCREEN
        ld de,(drawn)
        add hl,de
        ld b,8
.line:  ld (hl),c
        cpc_line_down 80
        djnz .line
        ret

column: db 0
drawn:  dw 0
