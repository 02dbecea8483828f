        device @DEVICE@
        include <takt80/ondra.asm>
        include <takt80/stack.asm>

LINES   equ @LINES@                 ; each line less gives the CPU 128 T more in a frame

        org $1000
start:  di
        ld de,0
        stack_fill ONDRA_SCREEN, $10000-ONDRA_SCREEN
        ondra_bare_interrupts
        ondra_lines LINES

frame:  ei
        halt                    ;@ every 1 frame; spare >= @MARGIN@
        call draw               ;@ beam ahead
        call update
        jr frame

; Space stops the block.
update: ondra_key ONDRA_KEY_SPACE
        ret z
        ld hl,clock
        inc (hl)
        ret

; Rubs the block out, and draws it in its new column.
draw:   ld c,0
        call .paint
        ld a,(clock)
        rra : rra
        and 31
        ld (drawn),a
        ld c,$FF
.paint: ld de,(drawn)
        ondra_address LINES
        ld b,8
.line:  ld (hl),c
        ondra_line_down
        djnz .line
        ret

clock:  db 0
drawn:  db 0,LINES/2            ; its column and line
