        device @DEVICE@
        include <takt80/plus.asm>
        include <takt80/stack.asm>

BALL    equ 0                   ; the number of its hardware sprite
WIDTH   equ 640

; The ASIC's registers will hide $4000 to $7FFF.
        org $1000
start:  di
        ld sp,start
        cpc_mode 1
        cpc_bare_interrupts
        ld de,0
        stack_fill CPC_SCREEN, $4000
        plus_unlock
        plus_show_registers
        ld hl,(sky)
        ld (PLUS_PALETTE),hl
        ld (PLUS_BORDER),hl
        ld hl,ball_colours
        ld de,PLUS_SPRITE_PALETTE
        ld bc,ball_colours.end-ball_colours
        ldir
        ld hl,ball
        ld a,BALL
        plus_sprite_upload
        ld a,PLUS_WIDE_4 | PLUS_TALL_2
        ld (PLUS_SPRITE_ZOOM+BALL*8),a
        ld a,200                ; one interrupt in each frame, below the picture
        ld (PLUS_INTERRUPT_LINE),a
        ei
        halt                    ; an interrupt may be pending from before

frame:  halt                    ;@ every 1 frame; spare >= @MARGIN@
        call draw               ;@ beam behind
        call update
        jr frame

; Space stops the ball.
update: cpc_key CPC_KEY_SPACE
        ret z
        ld hl,(ball_x)
        inc hl
        inc hl
        ld (ball_x),hl
        ld de,-WIDTH
        add hl,de
        ret nc
        ld (ball_x),hl
        ret

draw:   ld hl,(ball_x)
        ld de,84
        plus_sprite_move BALL
        ret

ball_x: dw 0

sky:    plus_colour $025
ball_colours:
        plus_colour $FE8
        plus_colour $FB3
        plus_colour $E71
        plus_colour $B40
.end:

; 16 by 16 pixels. The ink grows with the distance from the middle, and ink 0 is transparent.
ball:   dup 16, y
        dup 16, x
.ring = ((2*x-15)*(2*x-15)+(2*y-15)*(2*y-15))/64
        db (.ring+1) & (.ring < 4)
        edup
        edup
